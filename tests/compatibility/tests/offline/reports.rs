//! The reports of `ravelin check` that programs read.

use compatibility::fixtures::ravelin;
use compatibility::recording::{assert_as_recorded, keyed};
use serde_json::{Value, json};

fn report(format: &str) -> String {
    let flags = "--config everything.yaml --cluster prod";
    let output = ravelin(&format!("check --output {format} {flags} manifests.yaml"));
    assert_eq!(output.code, Some(1), "{}", output.stderr);
    output.stdout
}

#[test]
fn json_has_the_same_results() {
    assert_as_recorded("check-json", &serde_json::from_str(&report("json")).unwrap());
}

#[test]
fn sarif_has_the_same_results_and_rules() {
    let mut sarif: Value = serde_json::from_str(&report("sarif")).unwrap();
    let driver = &mut sarif["runs"][0]["tool"]["driver"];
    driver["version"] = json!(driver["version"].is_string());
    driver["rules"] = keyed(&driver["rules"], "/id");
    assert_as_recorded("check-sarif", &sarif);
}

#[test]
fn junit_has_the_same_cases() {
    assert_as_recorded("check-junit", &json!({"lines": Vec::from_iter(report("junit").lines())}));
}
