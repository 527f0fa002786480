//! The reports of `ravelin check` that programs read.

use compatibility::fixtures::ravelin;
use compatibility::recording::{assert_as_recorded, differences, items, keyed, recording, text};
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
    // The results that were corrected or added since have tests of their own.
    let is_of_warn_level = |it: &Value| text(&it["message"]["text"]).contains("would violate");
    let is_unchanged = |it: &Value| it["level"] != "note" && !is_of_warn_level(it);
    let [recorded, sarif] = [recording("check-sarif"), sarif].map(|mut log| {
        let results = &mut log["runs"][0]["results"];
        assert!(items(results).iter().any(is_of_warn_level));
        *results = items(results).iter().filter(|it| is_unchanged(it)).cloned().collect();
        log
    });
    assert_eq!(differences("check-sarif", &recorded, &sarif), [""; 0]);
}

#[test]
fn junit_has_the_same_cases() {
    // As a map may have new keys, an element may have new attributes and its output new lines.
    let added =
        r#" (time|skipped)="[0-9.]+"|passes only by .*\n|<system-out>is exempt [^<]*</system-out>"#;
    let report = report("junit");
    let report = regex::Regex::new(added).unwrap().replace_all(&report, "");
    assert_as_recorded("check-junit", &json!({"lines": Vec::from_iter(report.lines())}));
}
