//! Who is let in.

use shared::callers::Digest;

use super::*;

#[derive(Clone, Copy, Debug)]
struct Caller {
    path: &'static str,
    authorization: Option<&'static str>,
    address: Option<&'static str>,
    certificate: Option<&'static str>,
}

/// 400 shows that the caller got as far as the body, which is no review.
async fn answer(served: &Served, caller: Caller) -> (u16, Value) {
    let mut headers = json_headers();
    headers.insert("x-forwarded-for", "192.0.2.1".parse().unwrap());
    headers.extend(
        caller.authorization.map(|value| (http::header::AUTHORIZATION, value.parse().unwrap())),
    );
    let mut head = RequestHead::new(caller.path, &headers);
    head.peer.address = caller.address.map(|address| address.parse().unwrap());
    head.peer.certificate = caller.certificate.map(Digest::of);
    served.send(head, "garbage".to_owned()).await
}

const ANONYMOUS: Caller =
    Caller { path: "/puppet", authorization: None, address: None, certificate: None };

#[tokio::test]
async fn every_check_must_pass_and_all_strangers_get_the_same_answer() {
    let [path, next, bearer, certificate, other] =
        ["path", "next", "bearer", "der", "other"].map(Digest::of);
    let settings = format!(
        "puppet: {{}}
clusters:
  a:
    callers:
      pathTokens: [{next}, {path}]
      bearerTokens: [{bearer}]
      clientCertificates: [{certificate}]
      sourceAddresses: [192.0.2.0/24, '2001:db8::1']
  b:
    callers: {{pathTokens: [{other}]}}"
    );
    let served = serve(&settings, Exposure::Internet).unwrap();
    let good = Caller {
        path: "/puppet/a/path",
        authorization: Some("Bearer bearer"),
        address: Some("192.0.2.7"),
        certificate: Some("der"),
    };
    for caller in [
        good,
        Caller { path: "/puppet/a/next", authorization: Some("bearer bearer"), ..good },
        Caller { address: Some("::ffff:192.0.2.7"), ..good },
        Caller { address: Some("2001:db8::1"), ..good },
        Caller { path: "/puppet/b/other", ..ANONYMOUS },
    ] {
        assert_eq!(answer(&served, caller).await.0, 400, "{caller:?}");
    }

    let refusal = json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
        "code": 403, "reason": "Forbidden", "message": "Ravelin does not accept this caller",
    });
    let paths = [
        "/puppet",
        "/puppet/a",
        "/puppet/a/",
        "/puppet/a/pat",
        "/puppet/a/other",
        "/puppet/a/bearer",
        "/puppet/b/path",
        "/puppet/c/path",
    ];
    let others = [
        Caller { authorization: None, ..good },
        Caller { authorization: Some("Bearer path"), ..good },
        Caller { authorization: Some("Basic bearer"), ..good },
        Caller { address: Some("198.51.100.7"), ..good },
        Caller { address: None, ..good },
        Caller { certificate: Some("another"), ..good },
        Caller { certificate: None, ..good },
    ];
    for caller in paths.map(|path| Caller { path, ..good }).into_iter().chain(others) {
        assert_eq!(answer(&served, caller).await, (403, refusal.clone()), "{caller:?}");
    }
}

#[tokio::test]
async fn on_the_internet_a_cluster_without_a_check_is_not_answered() {
    for (settings, exposure, code) in [
        ("puppet: {}", Exposure::Internet, 403),
        ("puppet: {writes: true}", Exposure::Internet, 403),
        ("puppet: {}\nclusters:", Exposure::Private, 403),
        ("puppet: {}", Exposure::Network, 400),
        ("puppet: {}\ncallers: {trustNetwork: true}", Exposure::Internet, 400),
    ] {
        assert_eq!(
            answer(&serve(settings, exposure).unwrap(), ANONYMOUS).await.0,
            code,
            "{settings}"
        );
    }
}

#[test]
fn an_endpoint_that_writes_starts_only_behind_a_strong_check() {
    let digest = Digest::of("token");
    let start = |callers: &str, exposure| {
        serve(&format!("puppet: {{writes: true}}\ncallers: {{{callers}}}"), exposure)
    };
    for weak in [String::new(), format!("pathTokens: [{digest}]")] {
        let error = start(&weak, Exposure::Network).err().unwrap().to_string();
        assert!(
            error.starts_with(r#"puppet writes to cluster "default", so its callers need"#),
            "{error}"
        );
        assert!(start(&weak, Exposure::Private).is_ok());
    }
    let tokens = ["bearerTokens", "clientCertificates"].map(|key| format!("{key}: [{digest}]"));
    for strong in [&tokens[0], &tokens[1], "sourceAddresses: [192.0.2.1]", "trustNetwork: true"] {
        assert!(start(strong, Exposure::Internet).is_ok(), "{strong}");
    }
}
