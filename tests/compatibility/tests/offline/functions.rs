//! What Lambda, its gateways and CloudWatch see of a function.

use compatibility::fixtures::*;
use compatibility::recording::{answer, assert_as_recorded, entries, keyed};
use harness::endpoint::Request;
use harness::event::{self, Encoding, Gateway};
use harness::{Endpoint, Environment, process, programs, scratch, wait};
use serde_json::{Value, json};

#[test]
fn each_gateway_gets_a_result_that_it_accepts() {
    let function = function("pod-security", &Environment::new());
    let request = Request::review("/pod-security", &mislabelled_namespace());
    let expected = function.send(&request).body;
    assert!(expected.contains(r#""allowed":false"#), "{expected}");

    for gateway in Gateway::ALL {
        for encoding in [Encoding::Plain, Encoding::Base64] {
            let result = function.invoke(&gateway.event(&request, encoding)).success();
            let essentials = ["statusCode", "isBase64Encoded", "body"].map(|key| &result[key]);
            assert_eq!(essentials, [&json!(200), &json!(false), &json!(expected)], "{gateway:?}");

            // A REST API reads headers from either map, and refuses a key that it does not know.
            if gateway == Gateway::RestApi {
                let known =
                    ["statusCode", "isBase64Encoded", "body", "headers", "multiValueHeaders"];
                assert!(entries(&result).all(|(key, _)| known.contains(&&**key)), "{result}");
                let response = event::response(&result);
                assert_eq!(response.header("content-type"), Some("application/json"));
            } else {
                assert_eq!(result["headers"]["content-type"], "application/json", "{gateway:?}");
            }
        }
    }
}

#[test]
fn the_sample_events_get_the_same_answers() {
    let function = function("pod-security", &Environment::new().set("RAVELIN_EXPOSURE", "private"));
    let send = |name: &str| {
        let event = scratch::read(&programs::repository().join(format!("events/{name}.json")));
        event::response(&function.invoke(&serde_json::from_str(&event).unwrap()).success())
    };
    let observed = ["compliant-pod", "mislabelled-namespace"].map(|it| (it, answer(&send(it))));
    assert_as_recorded("events", &observed.into_iter().collect());
    // It needs a lookup, and there is no cluster.
    assert_eq!(send("privileged-pod").json()["response"]["status"]["code"], 500);
}

#[test]
fn ravelin_exposure_decides_who_is_answered() {
    let status = |exposure| {
        let environment = Environment::new().set("RAVELIN_EXPOSURE", exposure);
        let request = Request::review("/pod-security", &mislabelled_namespace());
        function("pod-security", &environment).send(&request).status
    };
    assert_eq!(["", "private", "network", "internet"].map(status), [200, 200, 200, 403]);
}

#[test]
fn logs_and_cloudwatch_metrics_keep_their_keys() {
    let environment = Environment::new().set("RAVELIN_METRICS_NAMESPACE", "Ravelin/stack");
    let function = function("pod-security", &environment);
    function.review("/pod-security", &mislabelled_namespace());
    function.send(&Request::new("/elsewhere", "{}"));
    let line_with = |key: &str, value: Value| {
        wait::for_value(&format!("a line has {key}"), || {
            let lines = process::json_lines(&function.process().stdout());
            lines.into_iter().find(|line| line[key] == value)
        })
    };
    let mut observed = json!({
        "decision": line_with("message", json!("decision")),
        "rejected": line_with("message", json!("rejected")),
        "reviews": line_with("ravelin_reviews_total", json!(1.0)),
        "rejections": line_with("ravelin_rejected_requests_total", json!(1.0)),
    });
    for line in observed.as_object_mut().unwrap().values_mut() {
        let times = ["/timestamp", "/durationMs", "/_aws/Timestamp"];
        for pointer in times.into_iter().chain(["/ravelin_review_duration_seconds"]) {
            if let Some(time) = line.pointer_mut(pointer) {
                *time = json!(if time.is_number() { "a number" } else { "text" });
            }
        }
        if let Some(metrics) = line.pointer_mut("/_aws/CloudWatchMetrics/0/Metrics") {
            *metrics = keyed(metrics, "/Name");
        }
    }
    assert_as_recorded("log-lines", &observed);
}
