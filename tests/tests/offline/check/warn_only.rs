//! What `ravelin check` says under `warnOnly`.

use harness::support::check::*;
use harness::{generate, scratch};
use serde_json::{Value, json};

use crate::support::*;

/// The exit code and the one result, where the floor is `restricted` and the fix is on.
fn result(objects: &[Value], flags: &[&str]) -> (i32, Value) {
    let config = pod_security_config(json!({
        "warnOnly": true,
        "floors": [{"namespaces": ["*"], "enforce": "restricted"}],
        "fix": {"namespaces": ["*"], "runAsNonRoot": true},
    }));
    let flags = [&["--config", scratch::text(&config)], flags].concat();
    let (code, mut report) = check_json(documents(objects), &flags);
    (code, report["results"][0].take())
}

#[test]
fn what_the_fix_would_repair_is_no_violation() {
    let deployment = generate::workload("Deployment", &generate::baseline_pod("web"));
    for flags in [&[][..], &["--level", "restricted"]] {
        let (code, result) = result(std::slice::from_ref(&deployment), flags);
        assert_eq!((code, &result["violations"]), (0, &json!([])), "{result}");
        let warnings = list(&result["warnings"]);
        let is_of_the_fix =
            |it| text(it).starts_with("without warnOnly, pod-security-fix would set");
        assert!(warnings.len() == 4 && warnings.iter().all(is_of_the_fix), "{result}");
    }
}

#[test]
fn what_the_fix_would_leave_is_a_violation_and_allowed() {
    let mut pod = generate::baseline_pod("web");
    pod["spec"]["hostPID"] = json!(true);
    let (code, result) = result(&[pod], &[]);
    assert_eq!((code, &result["allowed"]), (0, &json!(true)));
    assert_eq!(details(&result), "host namespaces (hostPID=true)");
}

#[test]
fn the_built_in_plugin_sees_the_pod_as_written() {
    let labelled = namespace_object("default", json!({ENFORCE: "restricted"}));
    let (_, result) = result(&[labelled, generate::baseline_pod("web")], &[]);
    assert_mentions(&result["warnings"].to_string(), "makes the built-in plugin refuse this");
}

#[test]
fn a_pod_that_cannot_be_read_is_allowed() {
    let mut pod = generate::baseline_pod("web");
    pod["spec"]["volumes"] = (0..10_001).map(|n| json!({"name": format!("v{n}")})).collect();
    let (code, result) = result(&[pod], &[]);
    assert_eq!((code, &result["allowed"]), (0, &json!(true)));
    assert_mentions(&details(&result), "more than 10000 items");
}
