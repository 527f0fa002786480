//! Secrets Manager is broken, or the secret is.

use std::time::Duration;

use harness::fault::{address_answering, dead_address};

use super::fixture::{Fixture, bind, unbind};
use crate::support::*;

#[test]
fn while_secrets_manager_is_down_a_cold_function_starts_only_compliant_pods() {
    let fixture = Fixture::cold();
    fixture.aws.replace_server(&dead_address());
    fixture.assert_fails_closed("cannot read secret");
    fixture.aws.replace_server(moto().url());
    fixture.assert_works();
}

#[test]
fn while_secrets_manager_is_down_a_warm_function_keeps_its_kubeconfig() {
    let fixture = Fixture::warm();
    fixture.aws.replace_server(&address_answering(400, br#"{"__type": "AccessDeniedException"}"#));
    fixture.assert_works();

    // A refusal makes it try the secret again, which must neither hide the cause nor lose the old one.
    unbind(&fixture.cluster, &fixture.user);
    fixture.assert_fails_closed(r#"cannot get resource "namespaces""#);
    bind(&fixture.cluster, &fixture.user);
    fixture.assert_works();
}

#[test]
fn a_slow_secrets_manager_is_waited_for_but_not_past_the_deadline() {
    let fixture = Fixture::cold();
    fixture.aws.delay_replies(Duration::from_secs(10));
    fixture.assert_fails_closed("timed out");
    fixture.aws.delay_replies(Duration::from_millis(300));
    fixture.assert_works();
}

#[test]
fn an_invalid_reply_from_secrets_manager_is_neither_kept_nor_quoted() {
    let fixture = Fixture::cold();
    let bodies: [&[u8]; 5] =
        [b"<html>s3cret", br#"{"SecretString": ["s3cret"]}"#, b"\xff\x00s3cret", b"{}", b""];
    for body in bodies {
        fixture.aws.replace_server(&address_answering(200, body));
        fixture.assert_fails_closed("cannot read secret");
    }
    fixture.aws.replace_server(moto().url());
    fixture.assert_works();
    fixture.assert_never_quoted("s3cret");
}

#[test]
fn an_invalid_kubeconfig_in_the_secret_is_neither_kept_nor_quoted() {
    let fixture = Fixture::cold();
    let kubeconfig = fixture.kubeconfig(&fixture.cluster, &fixture.user);
    let cut_short = &kubeconfig[..kubeconfig.len() - 20];
    for value in ["s3cret", r#"{"password": "s3cret"}"#, "\n", cut_short] {
        moto().put_secret(&fixture.secret, value);
        fixture.assert_fails_closed(&fixture.secret);
    }
    moto().put_binary_secret(&fixture.secret, b"\xff\x00s3cret");
    fixture.assert_fails_closed("holds no text");

    moto().put_binary_secret(&fixture.secret, kubeconfig.as_bytes());
    fixture.assert_works();
    fixture.assert_never_quoted("s3cret");
    fixture.assert_never_quoted(&fixture.user.token[..100]);
}

#[test]
fn a_missing_secret_is_found_once_it_is_made() {
    let fixture = Fixture::warm();
    fixture.restart_with("made-later");
    fixture.assert_fails_closed("ResourceNotFoundException");
    moto().create_secret("made-later", &fixture.kubeconfig(&fixture.cluster, &fixture.user));
    fixture.assert_works();
}
