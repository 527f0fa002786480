//! Hosts without a cluster, and a denial that needs none.

use std::path::PathBuf;

use harness::Review;
use harness::fault::dead_address;
pub use harness::support::common::*;
use serde_json::{Value, json};

/// A kubeconfig whose apiserver refuses connections.
pub fn no_cluster() -> PathBuf {
    kubeconfig_for(&dead_address())
}

/// The creation of a namespace with an invalid level, which is denied without a lookup.
pub fn mislabelled() -> Review {
    let metadata = json!({"name": "shop", "labels": {ENFORCE: "strict"}});
    Review::create("shop", json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
}

/// Asserts that `verdict` denies [`mislabelled`].
#[track_caller]
pub fn assert_mislabelled(verdict: &Value) {
    let field = format!("metadata.labels[{ENFORCE}]");
    let problem = r#"Invalid value: "strict": must be one of privileged, baseline, restricted"#;
    let cause = json!({"field": field, "message": problem, "reason": "FieldValueInvalid"});
    let status = json!({
        "metadata": {},
        "status": "Failure",
        "code": 422,
        "reason": "Invalid",
        "message": format!(r#"Namespace "shop" is invalid: {field}: {problem}"#),
        "details": {"name": "shop", "kind": "Namespace", "causes": [cause]},
    });
    assert_eq!((&verdict["allowed"], &verdict["status"]), (&json!(false), &status), "{verdict}");
}
