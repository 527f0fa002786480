//! Basic and Bearer sign-in, and ECR's token.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use harness::images::ecr::{ACCOUNT, Ecr};

use super::*;

fn basic(credentials: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(credentials))
}

fn challenge(header: &str) -> Answer {
    Answer::status(401).header("www-authenticate", header)
}

/// The signed section, with a new secret that holds `credentials`, and that secret's name.
fn with_secret(front: &Front, credentials: &str) -> (Value, String) {
    let (mut section, name) = (signed_section(front), scratch::unique("ravelin/registry/own"));
    moto().create_secret(&name, credentials);
    section["registries"][front.host()]["credentialsSecret"] = json!(name);
    (section, name)
}

#[test]
fn basic_credentials_come_from_a_secret_which_may_be_rotated() {
    let password = Arc::new(Mutex::new("robot:first-password"));
    let wanted = Arc::clone(&password);
    let front = front(move |call| {
        let is_right = call.authorization == basic(&wanted.lock().unwrap());
        if is_right { call.forward() } else { challenge(r#"Basic realm="shop""#) }
    });
    let (section, secret) = with_secret(&front, "\u{feff}robot:first-password\r\n");
    let (server, review) = (serve_with_aws(&section), creation(&front.tagged(&LEGACY)));
    let mut verdicts = vec![validate(&server, &front.pinned(&LEGACY)), server.review(PIN, &review)];

    *password.lock().unwrap() = "robot:second-password";
    moto().put_secret(&secret, "robot:second-password");
    verdicts.push(server.review(PIN, &review));
    verdicts.iter().for_each(assert_allowed);

    *password.lock().unwrap() = "robot:third-password";
    verdicts.push(server.review(PIN, &review));
    assert_fails(&verdicts[3], "it answered HTTP 401: check that the repository exists");
    assert_kept_secret(&server, &verdicts, &["-password", &basic("robot:second-password")[6..]]);

    assert_fails(&serve(&signed_section(&front)).review(PIN, &review), "HTTP 401");
    let malformed = serve_with_aws(&with_secret(&front, r#"{"password": "x"}"#).0);
    assert_fails(&malformed.review(PIN, &review), "its credentialsSecret must hold user:password");
    assert_fails(&serve(&section).review(PIN, &review), "its credentialsSecret cannot be read");
}

#[test]
fn a_bearer_token_is_fetched_for_our_own_scope_kept_and_renewed_once() {
    static VALID: AtomicUsize = AtomicUsize::new(1);
    static ISSUED: AtomicUsize = AtomicUsize::new(0);
    let tokens = front(|call| match ISSUED.fetch_add(1, SeqCst) + 1 {
        _ if call.authorization != basic("robot:password") => Answer::status(401),
        1 => Answer::ok(json!({"token": "hidden-1", "expires_in": 300})),
        number => {
            Answer::ok(json!({"access_token": format!("hidden-{number}"), "expires_in": 300}))
        }
    });
    let realm = format!("https://{}/token?tenant=a,b", tokens.host());
    let front = front(move |call| {
        if call.authorization == format!("Bearer hidden-{}", VALID.load(SeqCst)) {
            return call.forward();
        }
        challenge(&format!(
            r#"Bearer scope="repository:other:pull,push",realm="{realm}",service="a b""#
        ))
    });
    let mut section = with_secret(&front, "robot:password").0;
    section["registries"][front.host()]["otherHosts"] = json!([tokens.host()]);
    let (server, name) = (serve_with_aws(&section), front.pinned(&UNSIGNED));

    let mut verdicts = vec![validate(&server, &name), validate(&server, &name)];
    let asked: Vec<_> = tokens.take_calls().into_iter().map(|call| call.target).collect();
    let scope = format!("repository%3A{}%3Apull", UNSIGNED.path.replace('/', "%2F"));
    assert_eq!(asked, [format!("/token?tenant=a,b&service=a+b&scope={scope}")]);
    VALID.store(2, SeqCst);
    verdicts.push(validate(&server, &name));
    verdicts.iter().for_each(|verdict| assert_unsigned(verdict, &name));

    VALID.store(0, SeqCst);
    front.take_calls();
    verdicts.push(server.review(PIN, &creation(&front.tagged(&UNSIGNED))));
    assert_fails(&verdicts[3], "it answered HTTP 401");
    assert_eq!(front.take_calls().len(), 2);
    assert_kept_secret(&server, &verdicts, &["hidden-"]);
}

#[test]
fn a_public_repository_gives_a_token_without_credentials() {
    let front = front(|call| match (call.target.starts_with("/token?"), &*call.authorization) {
        (true, "") => Answer::ok(json!({"token": "anonymous"})),
        (false, "Bearer anonymous") => call.forward(),
        _ => challenge(&format!(r#"Basic realm="x", Bearer realm="https://{}/token""#, call.host)),
    });
    assert_allowed(&validate(&serve(&signed_section(&front)), &front.pinned(&BUNDLED)));
}

#[test]
fn ecrs_token_is_sent_without_a_challenge() {
    let front = front(|call| {
        let is_right = call.authorization == basic(&format!("AWS:{ACCOUNT}-auth-token"));
        if is_right { call.forward() } else { Answer::status(403) }
    });
    let mut section = signed_section(&front);
    section["registries"][front.host()]["ecr"] = Ecr::new(moto(), ACCOUNT).settings();
    let name = front.pinned(&BUNDLED);
    assert_allowed(&validate(&serve_with_aws(&section), &name));
    assert_fails(&validate(&serve(&section), &name), "ECR's GetAuthorizationToken failed");
}
