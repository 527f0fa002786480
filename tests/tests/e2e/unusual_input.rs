//! Requests that are odd but legal get the verdict that their namespace calls for.

use harness::endpoint::{Request, verdict};
use harness::{Review, generate};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn unusual_but_legal_requests_are_decided() {
    let cluster = shared_cluster();
    let review = privileged(&cluster.baseline_namespace());
    let mut requests = vec![
        Request::review(PATH, &review).header("content-type", "application/json; charset=utf-8"),
        Request::new(PATH, nested(&review, 128)),
        Request::new(PATH, padded(&review, 4 * MIB)),
    ];
    for malformed in ["", "soon", "5", "-", "1e999s", "99999999999999999999999h"] {
        requests.push(Request::review(PATH, &review).timeout(malformed));
    }

    on_both_hosts(&cluster.reader, json!({}), |endpoint| {
        for request in &requests {
            println!("timeout {:?}, {} bytes", request.timeout, request.body.len());
            assert_violation(&verdict(&review, &endpoint.send(request)));
        }
    });
}

#[test]
fn null_means_absent() {
    let cluster = shared_cluster();
    let mut pod = generate::privileged_pod("web");
    pod["metadata"]["annotations"] = Value::Null;
    for field in ["securityContext", "initContainers", "volumes", "hostNetwork", "os"] {
        pod["spec"][field] = Value::Null;
    }
    pod["spec"]["containers"][0]["ports"] = Value::Null;
    for field in ["capabilities", "procMount", "seccompProfile", "appArmorProfile"] {
        pod["spec"]["containers"][0]["securityContext"][field] = Value::Null;
    }
    let mut review = Review::create(&cluster.baseline_namespace(), pod);
    for field in ["subResource", "requestSubResource", "dryRun", "options", "userInfo"] {
        review = review.with(field, Value::Null);
    }

    on_both_hosts(&cluster.reader, json!({}), |endpoint| {
        assert_violation(&endpoint.review(PATH, &review));
    });
}
