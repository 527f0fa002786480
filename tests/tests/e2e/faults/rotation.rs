//! The kubeconfig that a warm function holds stops working, and the secret has a newer one.

use std::time::Instant;

use harness::wait;
use serde_json::json;

use super::fixture::{Fixture, bind, reader, unbind};
use crate::support::*;

#[test]
fn a_revoked_token_is_replaced_without_refusing_a_pod() {
    let fixture = Fixture::warm();
    let successor = reader(&fixture.cluster);
    fixture.freeze(|| {
        fixture.store(&fixture.cluster, &successor);
        let account = fixture.user.name.rsplit(':').next().unwrap();
        let path = format!("/api/v1/namespaces/default/serviceaccounts/{account}");
        fixture.cluster.api().delete(&path).success();
        // An apiserver remembers a good token for ten seconds.
        wait::until("the token is refused", || {
            fixture.cluster.api_as(&fixture.user).get("/api").status == 401
        });
        fixture.aws.forget_connections();
    });
    fixture.assert_works();
    fixture.assert_never_quoted(&fixture.user.token);
    fixture.assert_never_quoted(&successor.token);
}

/// A client certificate cannot be revoked, so this is how one is retired.
#[test]
fn an_identity_that_lost_its_role_is_replaced_without_refusing_a_pod() {
    let fixture = Fixture::warm();
    fixture.store(&fixture.cluster, &reader(&fixture.cluster));
    unbind(&fixture.cluster, &fixture.user);
    fixture.assert_works();
}

#[test]
fn a_new_authority_is_trusted_as_soon_as_the_secret_has_it() {
    let rebuilt = shared_cluster();
    let fixture = Fixture::warm();
    let namespace =
        json!({"metadata": {"name": fixture.namespace, "labels": {ENFORCE: "baseline"}}});
    rebuilt.api().post("/api/v1/namespaces", &namespace).success();

    fixture.lookups.replace_server(rebuilt.url());
    fixture.assert_fails_closed("UnknownIssuer");
    fixture.store(rebuilt, &reader(rebuilt));
    fixture.assert_works();
}

#[test]
fn while_the_cluster_keeps_refusing_there_are_pauses_between_reads_of_the_secret() {
    let fixture = Fixture::warm();
    unbind(&fixture.cluster, &fixture.user);
    let (before, start) = (fixture.aws.connections(), Instant::now());
    for _ in 0..20 {
        // Each read then needs a connection of its own.
        fixture.aws.close_connections();
        fixture.assert_fails_closed(r#"cannot get resource "namespaces""#);
    }
    let reads = (fixture.aws.connections() - before) as u64;
    assert!((3..=3 + start.elapsed().as_secs() / 10).contains(&reads), "{reads} reads");

    bind(&fixture.cluster, &fixture.user);
    fixture.assert_works();
}
