//! Downstream webhooks that misbehave.

use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use harness::endpoint::{Request, verdict};
use harness::support::dispatch::*;
use harness::tls::Certificates;
use harness::webhooks::{Answer, Call, Webhooks, ca_bundle};
use harness::{Endpoint, Review, fault, scratch};
use serde_json::{Value, json};

use crate::support::{assert_allowed, assert_mentions, text};

const SECRET: &str = "s3cr3t";

fn misbehave(call: &Call) -> Answer {
    let http = |code, headers: &str, body: &str| Answer::Http(code, headers.into(), body.into());
    match call.path.split('/').next().unwrap() {
        "hangs" => Answer::Hang,
        "resets" => Answer::Reset,
        "endless" => Answer::Endless,
        "redirects" => http(307, "location: /fine\r\n", ""),
        "lost" => http(404, "", &format!("no route for /{}", call.path)),
        "garbage" => http(200, "", &json!({"response": call.path}).to_string()),
        "empty" => http(200, "", "{}"),
        "wrong-uid" => call.respond(json!({"allowed": true, "uid": call.path})),
        "wrong-version" => {
            let mut call = call.clone();
            call.review["apiVersion"] = json!("admission.k8s.io/v1beta1");
            call.allow()
        }
        "half-patch" => call.respond(json!({"allowed": true, "patch": "W10="})),
        "patches" => call.patch(&json!([{"op": "add", "path": "/data/b", "value": "2"}])),
        _ => call.allow(),
    }
}

#[test]
fn each_follows_its_own_failure_policy_and_no_url_gets_out() {
    let webhooks = Webhooks::start(misbehave);
    let cases = [
        ("hangs", "failed to call webhook: context deadline exceeded"),
        ("resets", "failed to call webhook: the connection broke"),
        ("endless", "failed to call webhook: the response is too large"),
        ("redirects", "failed to call webhook: the server answered HTTP 307"),
        ("lost", "failed to call webhook: the server answered HTTP 404"),
        ("garbage", "failed to call webhook: the response is not an AdmissionReview"),
        ("empty", "received invalid webhook response: webhook response was absent"),
        ("wrong-uid", "received invalid webhook response: expected response.uid="),
        ("wrong-version", "received invalid webhook response: expected webhook response of"),
        ("half-patch", "received invalid webhook response: "),
        ("dead", "failed to call webhook: connection refused"),
        ("stranger", "failed to call webhook: its certificate is not trusted"),
    ];
    let entry = |case: &str, policy: &str| {
        let mut target = webhooks.client_config(&format!("{case}/{SECRET}"));
        match case {
            "dead" => target["url"] = json!(format!("https://{}/{SECRET}", fault::dead_address())),
            "stranger" => target["caBundle"] = json!(ca_bundle(&Certificates::generate().ca_file)),
            _ => {}
        }
        let name = format!("{case}-{}", policy.to_lowercase());
        with(
            webhooks.entry(&name),
            json!({
                "clientConfig": target,
                "failurePolicy": policy,
                "timeoutSeconds": if case == "hangs" { 1 } else { 30 },
                "objectSelector": {"matchLabels": {case: policy}},
            }),
        )
    };
    let entries = cases.map(|(case, _)| [entry(case, "Fail"), entry(case, "Ignore")]).concat();
    let server = serve(&section(&entries, &entries));

    for (stage, path) in STAGES {
        for (case, cause) in cases {
            let review = |policy: &str| {
                let mut object = config_map("settings");
                object["metadata"]["labels"] = json!({case: policy});
                let verdict = server.review(path, &Review::create("shop", object));
                assert_no_url(&verdict.to_string());
                verdict
            };
            let status = &review("Fail")["status"];
            let start = format!(
                r#"Internal error occurred: failed calling webhook "{case}-fail.example.com": {cause}"#
            );
            assert!(text(&status["message"]).starts_with(&start), "{stage}: {status}");
            assert_eq!(
                (&status["code"], &status["reason"]),
                (&json!(500), &json!("InternalError"))
            );

            let ignored = review("Ignore");
            assert_allowed(&ignored);
            let mut annotations = ignored["auditAnnotations"].as_object().unwrap().iter();
            let (_, hook) = annotations.find(|(key, _)| key.starts_with("failed-open.")).unwrap();
            assert_eq!(text(hook), format!("{case}-ignore.example.com"));
        }
    }
    assert!(webhooks.take_calls().iter().all(|call| call.path != "fine"), "it was redirected");
    assert_eq!(server.process().logged("a hook failed").len(), cases.len() * 4);
    for line in server.process().stdout().lines().filter(|line| !line.contains("listening")) {
        assert_no_url(line);
    }
    let metrics = server.get("/metrics").body;
    assert_no_url(&metrics);
    for series in [
        r#"fail_open_count{name="dead-ignore.example.com",type="admit"} 1"#,
        r#"request_total{code="404",name="lost-ignore.example.com",operation="CREATE",rejected="false",type="validating"} 1"#,
        r#"rejection_count{error_type="calling_webhook_error",name="dead-fail.example.com",operation="CREATE",rejection_code="503",type="validating"} 1"#,
    ] {
        assert_mentions(&metrics, &format!("apiserver_admission_webhook_{series}"));
    }
}

#[track_caller]
fn assert_no_url(output: &str) {
    assert!(!output.contains(SECRET) && !output.contains("127.0.0.1"), "{output}");
}

#[test]
fn a_hook_that_would_outlast_the_review_is_cut_short_and_leaves_time_for_the_next() {
    let webhooks = Webhooks::start(misbehave);
    let hangs = ignoring(with(webhooks.entry("hangs"), json!({"timeoutSeconds": 30})));
    let validating = [hangs.clone(), webhooks.entry("fine")];
    let server = serve(&section(&validating, &[hangs, webhooks.entry("patches")]));
    let ask = |path| {
        let review = creation();
        verdict(&review, &server.send(&Request::review(path, &review).timeout("8s")))
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let verdict = ask(VALIDATE);
            let annotation = json!({"failed-open.validating.round_0_index_0": "hangs.example.com"});
            assert_eq!(
                (&verdict["allowed"], &verdict["auditAnnotations"]),
                (&json!(true), &annotation)
            );
        });
        assert_eq!(patch_of(&ask(MUTATE)), json!([{"op": "add", "path": "/data/b", "value": "2"}]));
    });
}

#[test]
fn a_patch_that_does_not_apply_refuses_whatever_the_policy_and_garbage_does_not() {
    let webhooks = Webhooks::start(|call| match call.path.as_str() {
        "garbage" => call.patch(&json!({"op": "add"})),
        _ => call.patch(&json!([{"op": "remove", "path": "/data/absent"}])),
    });
    let hooks = ["garbage", "misfit", "unreached"].map(|name| ignoring(webhooks.entry(name)));
    let verdict = serve(&section(&[], &hooks)).review(MUTATE, &creation());
    let message = "Internal error occurred: the patch of webhook \"misfit.example.com\" does not \
        apply: operation 0: path is invalid";
    assert_eq!(verdict["status"]["message"], message);
    assert_eq!(webhooks.take_calls().len(), 2);
}

#[test]
fn a_patch_that_does_not_apply_after_another_is_told_that_it_may_lack_a_default() {
    let webhooks = Webhooks::start(|call| match call.path.as_str() {
        "first" => call.patch(&json!([{"op": "add", "path": "/spec", "value": {}}])),
        _ => call.patch(&json!([{"op": "add", "path": "/spec/limits/cpu", "value": "1"}])),
    });
    let hooks = ["first", "second"].map(|name| webhooks.entry(name));
    let verdict = serve(&section(&[], &hooks)).review(MUTATE, &creation());
    let message = text(&verdict["status"]["message"]);
    assert_mentions(message, "\"second.example.com\" does not apply: operation 0: path is invalid");
    assert_mentions(message, "only some of an apiserver's defaults: if this hook needs another");
}

#[test]
fn a_hook_that_asks_to_be_called_again_is() {
    let is_first = AtomicBool::new(true);
    let webhooks = Webhooks::start(move |call| match is_first.swap(false, Ordering::SeqCst) {
        true => Answer::Http(429, "retry-after: 0\r\n".to_owned(), String::new()),
        false => call.allow(),
    });
    assert_allowed(&serve(&section(&[webhooks.entry("busy")], &[])).review(VALIDATE, &creation()));
    assert_eq!(webhooks.take_calls().len(), 2);
}

#[test]
fn a_self_signed_authority_may_serve_but_only_as_itself_in_time_and_under_its_name() {
    let ask = |name: &str, last_year, is_in_bundle: bool| -> Value {
        let mut parameters = rcgen::CertificateParams::new([name.to_owned()]).unwrap();
        parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        parameters.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let key = rcgen::KeyPair::generate().unwrap();
        let cert_file = scratch::file("tls.crt", parameters.self_signed(&key).unwrap().pem());
        let ca_file =
            if is_in_bundle { cert_file.clone() } else { Certificates::generate().ca_file };
        let key_file = scratch::file("tls.key", key.serialize_pem());
        ask_with(&Certificates { ca_file, cert_file, key_file })
    };
    assert_allowed(&ask("127.0.0.1", 2999, true));
    for (verdict, cause) in [
        (ask("127.0.0.1", 2999, false), "its certificate is not trusted"),
        (ask("127.0.0.1", 2001, true), "its certificate has expired"),
        (ask("localhost", 2999, true), "its certificate is for another name"),
    ] {
        assert_mentions(text(&verdict["status"]["message"]), cause);
    }
}

fn ask_with(certificates: &Certificates) -> Value {
    let webhooks = Webhooks::start_with(certificates, Call::allow);
    serve(&section(&[webhooks.entry("own")], &[])).review(VALIDATE, &creation())
}

fn trusting_only_the_leaf(certificates: Certificates) -> Certificates {
    Certificates { ca_file: certificates.cert_file.clone(), ..certificates }
}

#[test]
fn the_bundle_may_hold_the_servers_own_certificate_in_place_of_its_issuer() {
    assert_allowed(&ask_with(&trusting_only_the_leaf(Certificates::generate())));
    let another_leaf = Certificates::generate().cert_file;
    for (certificates, cause) in [
        (trusting_only_the_leaf(Certificates::for_names(&["localhost"])), "is for another name"),
        (Certificates { ca_file: another_leaf, ..Certificates::generate() }, "is not trusted"),
    ] {
        assert_mentions(text(&ask_with(&certificates)["status"]["message"]), cause);
    }
}

#[test]
fn a_signature_that_ring_cannot_verify_is_named_with_a_remedy_that_works() {
    // ring cannot make such a signature either, so ECDSA's SHA-256 is relabelled as SHA-512.
    const SHA_256: [u8; 8] = [0x2a, 0x86, 0x48, 0xce, 0x3d, 0x04, 0x03, 0x02];
    let certificates = Certificates::generate();
    let mut der = certificates.der();
    for at in 0..der.len() {
        if der[at..].starts_with(&SHA_256) {
            der[at + SHA_256.len() - 1] = 0x04;
        }
    }
    let base64 = BASE64_STANDARD.encode(der);
    let pem = format!("-----BEGIN CERTIFICATE-----\n{base64}\n-----END CERTIFICATE-----\n");
    scratch::write(&certificates.cert_file, pem);

    let cause = "such as ECDSA with SHA-512 or P-521: put that certificate itself in caBundle";
    assert_mentions(text(&ask_with(&certificates)["status"]["message"]), cause);
    assert_allowed(&ask_with(&trusting_only_the_leaf(certificates)));
}
