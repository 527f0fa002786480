//! What CI systems need of JUnit and SARIF, and what every format must say.

use harness::support::check::*;
use harness::{generate, process, programs, scratch};
use serde_json::{Value, json};

use crate::support::*;

fn results(sarif: &str) -> Vec<Value> {
    list(&serde_json::from_str::<Value>(sarif).expect("SARIF is JSON")["runs"][0]["results"])
        .to_vec()
}

/// Runs a shell command in which `$0` is `ravelin` and `$1` a file with `input`.
fn in_shell(script: &str, input: &str) -> process::Output {
    let mut bash = programs::command("bash");
    bash.args(["-c", script]).arg(harness::cli::command().get_program());
    process::run(bash.arg(scratch::file("in.yaml", input)))
}

#[test]
fn each_junit_case_has_a_name_of_its_own_and_a_time() {
    let pods = ["web", "web", "web #2", "web"].map(generate::baseline_pod);
    let report = check(documents(&pods), &["--level", "baseline", "-o", "junit"]).success();
    for name in ["web", "web #2", "web #2 #2", "web #3"] {
        assert_eq!(
            report.matches(&format!(r#"name="Pod default/{name}" time="0."#)).count(),
            1,
            "{report}"
        );
    }
}

#[test]
fn a_result_from_helm_is_placed_in_the_chart() {
    let pod = privileged_if("true");
    let input = format!("---\n# Source: shop/templates/pod.yaml\n{pod}---\n{pod}");
    let report = |format| {
        in_shell(&format!(r#""$0" check --level baseline -o {format} - <"$1""#), &input).stdout
    };
    let place = |it: &Value| {
        let place = &it["locations"][0]["physicalLocation"];
        json!([place["artifactLocation"]["uri"], place["region"]["startLine"]])
    };
    let places = Value::from_iter(results(&report("sarif")).iter().map(place));
    assert_eq!(places, json!([["shop/templates/pod.yaml", 1], ["stdin", 19]]));
    assert_mentions(&report("junit"), r#"classname="shop/templates/pod.yaml""#);
    assert_mentions(&report("text"), "  from shop/templates/pod.yaml\n");
}

#[test]
fn a_warn_violation_is_a_result_like_a_refusal() {
    let config = pod_security_config(json!({"defaults": {"warn": "baseline"}}));
    let flags = ["--config", scratch::text(&config), "-o", "sarif"];
    let [result] = &results(&check(privileged_if("true"), &flags).success())[..] else { panic!() };
    assert_eq!([&result["ruleId"], &result["level"]], ["privileged", "warning"]);
    assert_mentions(text(&result["message"]["text"]), r#"(container "app" must not set"#);
    assert_mentions(text(&result["message"]["text"]), "Remedy: remove securityContext.privileged");
}

#[test]
fn fingerprints_differ_between_results_and_outlast_a_move() {
    let fingerprints = |before: &str| {
        let input = format!("{before}{POD}---\n{POD}");
        let results = results(&check(input, &["-o", "sarif"]).stdout);
        let of =
            |it: &Value| text(&it["partialFingerprints"]["primaryLocationLineHash"]).to_owned();
        results.iter().map(of).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(fingerprints("").len(), 8);
    assert_eq!(fingerprints(""), fingerprints("# A comment moves every line.\n"));
}

#[test]
fn every_format_says_what_passes_only_with_help_and_what_was_skipped() {
    let config = pod_security_config(json!({
        "defaults": {"enforce": "restricted"},
        "exemptions": {"namespaces": ["system"]},
        "fix": {"namespaces": ["fixed"], "runAsNonRoot": true},
        "exceptions": [{"namespaces": ["excused"], "check": "hostNamespaces", "reason": "agent"}],
    }));
    let within = |namespace, pod| merged(pod, json!({"metadata": {"namespace": namespace}}));
    let input = documents(&[
        within(
            "excused",
            merged(generate::restricted_pod("a"), json!({"spec": {"hostPID": true}})),
        ),
        within("fixed", generate::baseline_pod("b")),
        within("system", generate::privileged_pod("c")),
        within("fixed", generate::restricted_pod("d")),
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "e"}}),
    ]);
    let flags = ["--config", scratch::text(&config)];
    for format in ["text", "junit", "sarif"] {
        let report = check(&input, &[&flags[..], &["-o", format]].concat()).success();
        for words in [
            "passes only by exceptions[0] (hostNamespaces: agent)",
            "passes only by pod-security-fix",
            "is exempt from Pod Security",
            "1 other object skipped (1 ConfigMap)",
        ] {
            assert_eq!(report.matches(words).count(), 1, "{words}: {report}");
        }
    }
    let marks =
        |it: &Value| ["needsException", "needsFix", "exempt"].map(|key| u8::from(it[key] == true));
    let marks: Vec<_> = list(&check_json(&input, &flags).1["results"]).iter().map(marks).collect();
    assert_eq!(marks, [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]]);
}

#[test]
fn a_report_far_larger_than_its_input_is_streamed() {
    let list = |item: &str| format!("{{kind: List, items: [{}]}}", [item; 20].join(","));
    let pod = "{apiVersion: v1, kind: Pod, spec: {containers: [{name: a}]}}";
    let input = format!(
        "kind: List\nx:\n- &p {pod}\n- &a {}\n- &b {}\nitems: [{}]",
        list("*p"),
        list("*a"),
        list("*b"),
    );
    // A tree of these 32,000 results takes twice this limit.
    let script =
        r#"ulimit -d 120000; RAYON_NUM_THREADS=2 "$0" check -o sarif "$1" | grep -c ruleId"#;
    assert_eq!(in_shell(script, &input).success(), "32000\n");
}
