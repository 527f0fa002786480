//! An AdmissionReview, for every endpoint. Its extra key `stored` answers their lookups.
//!
//! This reaches the views of all objects, selectors, quantities, port ledgers and the JSON in annotations.

use serde_json::{Value, json};
use shared::description::Stage;

use crate::pipeline::{self, STORED};

pub fn run(body: &[u8]) {
    let review: Value = serde_json::from_slice(body).unwrap_or_default();
    for endpoint in pipeline::CATALOG.endpoints() {
        *STORED.lock().unwrap() = review["stored"].clone();
        let Some(response) = pipeline::send(endpoint.path, body) else { return };
        let is_allowed = response["allowed"].as_bool().unwrap();
        assert_eq!(is_allowed, response["status"].is_null(), "{response}");
        let may_patch = is_allowed && endpoint.stage == Stage::Mutating;
        assert!(may_patch || response["patch"].is_null(), "{response}");
        // A view skips what a `Value` cannot hold, such as the number 1e999.
        let Some(request) = review.get("request") else { continue };

        assert_eq!(response["uid"], request["uid"].as_str().unwrap_or_default());
        let object = pipeline::patched(&request["object"], &response);
        match endpoint.name {
            "pod-security" if creates_pod(request) => {
                assert!(!(is_allowed && pipeline::is_privileged(&object)), "{response}");
            }
            "pod-security-fix" if is_allowed => {
                let mut again = review.clone();
                again["request"]["object"] = object;
                let second = pipeline::send(endpoint.path, again.to_string().as_bytes()).unwrap();
                assert!(second["patch"].is_null(), "a second pass changes more: {second}");
            }
            _ => {}
        }
    }
}

fn creates_pod(request: &Value) -> bool {
    request["operation"] == "CREATE"
        && request["resource"] == json!({"group": "", "version": "v1", "resource": "pods"})
        && request["requestSubResource"].is_null()
}
