//! Whatever a webhook or a body does, the answer is one that an apiserver can act on.

use super::*;

fn internal_error(cause: &str) -> Value {
    json!({"uid": "u", "allowed": false, "status": {
        "metadata": {},
        "status": "Failure",
        "code": 500,
        "reason": "InternalError",
        "message": format!("Internal error occurred: {cause}"),
        "details": {"causes": [{"message": cause}]},
    }})
}

#[tokio::test]
async fn a_panic_or_a_hang_is_a_denial_with_the_uid_and_the_next_request_is_served() {
    let served = serve("puppet: {}", Exposure::Network).unwrap();
    for (name, cause) in [("panic", "puppet panicked"), ("hang", "puppet did not decide in time")] {
        let response = served.review("/puppet", json!({"uid": "u", "name": name})).await;
        assert_eq!(response, internal_error(cause));
        assert_eq!(served.review("/puppet", json!({"uid": "v"})).await["allowed"], true);
    }
    assert_eq!(served.total("ravelin_reviews_total"), 4.0);
    assert_eq!(served.total("ravelin_failures_total"), 2.0);
}

#[tokio::test]
async fn a_dry_run_cannot_write() {
    let served = serve("puppet: {}", Exposure::Network).unwrap();
    let write =
        |dry_run| served.review("/puppet", json!({"uid": "u", "name": "write", "dryRun": dry_run}));
    assert_eq!(write(true).await, internal_error("a dry run may not write pods"));
    let attempted = "no kubeconfig: set RAVELIN_KUBECONFIG_SECRET or KUBECONFIG";
    assert_eq!(write(false).await, internal_error(attempted));
}

#[tokio::test]
async fn depth_is_counted_in_structure_and_not_in_strings() {
    let (served, headers) = (serve("puppet: {}", Exposure::Network).unwrap(), json_headers());
    let send = |object: String| {
        served.send(
            RequestHead::new("/puppet", &headers),
            format!(r#"{{"request": {{"object": {object}}}}}"#),
        )
    };
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(send(nested(126)).await.0, 200);
    assert_eq!(send(format!(r#""\"{}""#, "[".repeat(500))).await.0, 200);
    let (code, status) = send(nested(127)).await;
    assert_eq!(code, 400);
    assert_eq!(
        status["message"],
        "unable to decode the request: JSON is nested deeper than 128 levels"
    );
}

#[tokio::test]
async fn no_damage_to_a_review_gets_anything_but_200_or_400() {
    let (served, headers) = (serve("puppet: {}", Exposure::Network).unwrap(), json_headers());
    let intact = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "u", "operation": "CREATE", "userInfo": {"username": "a"}, "object": {"a": [1, null]},
    }});
    let (mut random, mut codes) = (fastrand::Rng::with_seed(1), std::collections::BTreeSet::new());
    for _ in 0..2000 {
        let mut body = intact.to_string();
        let at = random.usize(..body.len());
        let end = body.len().min(at + random.usize(..4));
        body.replace_range(
            at..end,
            random.choice(["", "\"", "\\", "{", "]", "null", ",", "é"]).unwrap(),
        );
        codes.insert(served.send(RequestHead::new("/puppet", &headers), body).await.0);
    }
    assert_eq!(Vec::from_iter(codes), [200, 400]);
}
