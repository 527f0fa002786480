//! Requests that no apiserver would send, through the function and through `serve`.

use harness::endpoint::{Request, verdict};
use harness::http::Response;
use harness::{Endpoint, Review, Server, generate};
use serde_json::{Value, json};

use crate::support::*;

#[track_caller]
fn assert_status(answer: &Response, code: u16, cause: &str) {
    assert_eq!(answer.status, code, "{}", answer.body);
    assert_eq!(answer.header("content-type"), Some("application/json"));
    let status = answer.json();
    let identity = [&status["apiVersion"], &status["kind"], &status["status"], &status["code"]];
    assert_eq!(identity, [&json!("v1"), &json!("Status"), &json!("Failure"), &json!(code)]);
    assert_mentions(text(&status["message"]), cause);
}

#[test]
fn what_is_no_review_gets_400_and_the_next_request_is_served() {
    let review = mislabelled();
    let edited = |field: &str, value: Value| {
        let mut body = review.0.clone();
        body[field] = value;
        Request::new(PATH, body.to_string())
    };
    let cases = [
        (Request::new(PATH, ""), "empty"),
        (Request::review(PATH, &review).header("content-type", "text/plain"), "content type"),
        (Request { headers: Vec::new(), ..Request::review(PATH, &review) }, "content type"),
        (Request::new(PATH, &review.0.to_string()[..100]), "EOF"),
        (Request::new(PATH, format!("{} and more", review.0)), "trailing"),
        (Request::new(PATH, b"\xff\xfe{}".as_slice()), "decode"),
        (Request::new(PATH, nested(&review, 129)), "128"),
        (Request::new(PATH, nested(&review, 100_000)), "128"),
        (edited("kind", json!("TokenReview")), "TokenReview"),
        (edited("apiVersion", json!("admission.k8s.io/v2")), "admission.k8s.io/v2"),
        (edited("request", Value::Null), "request"),
        (
            Request::new(PATH, r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"}"#),
            "request",
        ),
    ];

    on_both_hosts(&no_cluster(), json!({}), |endpoint| {
        for (request, cause) in &cases {
            assert_status(&endpoint.send(request), 400, cause);
            assert_mislabelled(&endpoint.review(PATH, &review));
        }
    });
}

/// Lambda refuses such an event itself, so only `serve` can be shown one.
#[test]
fn a_body_over_six_mebibytes_gets_413() {
    let review = mislabelled();
    let server = Server::on(&no_cluster()).start_unready();

    let too_large = Request::new(PATH, padded(&review, 6 * MIB + 1));
    assert_status(&server.send(&too_large), 413, "6291456");
    assert_mislabelled(&verdict(
        &review,
        &server.send(&Request::new(PATH, padded(&review, 6 * MIB))),
    ));
}

#[test]
fn only_the_endpoints_paths_take_reviews() {
    let review = mislabelled();

    on_both_hosts(&no_cluster(), json!({}), |endpoint| {
        for path in ["/pod-security", "/pod-security/default", "/"] {
            assert_mislabelled(&endpoint.review(path, &review));
        }
        for path in ["/pod-securityx", "/default", "/pod/mutate"] {
            let answer = endpoint.send(&Request::review(path, &review));
            assert_eq!(
                (answer.status, &answer.json()["reason"]),
                (404, &json!("NotFound")),
                "{path}"
            );
        }
        // An unlisted cluster is answered like a wrong credential, so that a stranger learns nothing.
        assert_status(
            &endpoint.send(&Request::review("/pod-security/unlisted", &review)),
            403,
            "caller",
        );
    });
}

#[test]
fn a_v1beta1_review_is_answered_as_v1beta1() {
    let mut review = mislabelled();
    review.0["apiVersion"] = json!("admission.k8s.io/v1beta1");

    on_both_hosts(&no_cluster(), json!({}), |endpoint| {
        assert_mislabelled(&endpoint.review(PATH, &review));
    });
}

#[test]
fn a_pod_of_the_wrong_shape_is_denied() {
    let pod = generate::restricted_pod("web");
    let edited = |pointer: &str, value: Value| {
        let mut pod = pod.clone();
        *pod.pointer_mut(pointer).unwrap() = value;
        pod
    };
    let creating = |object| Review::create("shop", pod.clone()).with("object", object);
    let malformed = "failed to decode object";
    let cases = [
        (creating(edited("/spec/containers", json!("app"))), malformed),
        (
            creating(edited("/spec/containers/0/securityContext/runAsNonRoot", json!("true"))),
            malformed,
        ),
        (creating(edited("/spec", json!([]))), malformed),
        (creating(json!(7)), malformed),
        (creating(Value::Null), "failed to decode pod"),
        (creating(json!({"apiVersion": "v1", "kind": "Namespace"})), "failed to decode pod"),
        (Review::update("shop", Value::Null, pod.clone()), "failed to decode old pod"),
        (
            Review::update("shop", edited("/spec", json!(1)), pod.clone()),
            "failed to decode old object",
        ),
    ];

    on_both_hosts(&no_cluster(), json!({}), |endpoint| {
        for (review, message) in &cases {
            let verdict = endpoint.review(PATH, review);
            let status = json!({
                "metadata": {},
                "status": "Failure",
                "code": 400,
                "reason": "BadRequest",
                "message": message,
            });
            assert_eq!(
                (&verdict["allowed"], &verdict["status"]),
                (&json!(false), &status),
                "{review:?}"
            );
            assert!(text(&verdict["auditAnnotations"]["error"]).starts_with(message), "{verdict}");
        }
        assert_mislabelled(&endpoint.review(PATH, &mislabelled()));
    });
}

#[test]
fn a_workload_of_the_wrong_shape_is_allowed_with_the_error() {
    let mut deployment = generate::workload("Deployment", &generate::privileged_pod("web"));
    deployment["spec"]["template"]["spec"]["containers"] = json!("app");
    let review = Review::create("shop", deployment);

    on_both_hosts(&no_cluster(), json!({}), |endpoint| {
        let verdict = endpoint.review(PATH, &review);
        assert_allowed(&verdict);
        let error = text(&verdict["auditAnnotations"]["error"]);
        assert!(error.starts_with("failed to decode object: "), "{error}");
    });
}
