//! The formats of `ravelin check`, and text that must stay text in them.

use harness::support::check::*;
use harness::{cli, generate, process, programs, scratch};
use serde_json::{Value, json};

use crate::support::*;

const HOSTILE: &str = "a\u{1b}[2J\u{9b}\u{7f}\u{202e}\r\n::error::]]><b c=\"'&amp;[d](e)";
const SPELT_OUT: &str = r#"a\u001b[2J\u009b\u007f\u202e\u000d\u000a::error::]]><b c="'&amp;[d](e)"#;

fn hostile_report(format: &str, environment: &[(&str, &str)]) -> String {
    let mut pod = generate::privileged_pod(HOSTILE);
    pod["spec"]["containers"][0]["name"] = json!(HOSTILE);
    pod["spec"]["securityContext"] = json!({HOSTILE: 1});
    let objects = [pod, generate::baseline_pod("good"), json!({"kind": HOSTILE})];
    let file = scratch::file("a b\u{1b}#.yaml", documents(&objects));
    let mut command = cli::command();
    command
        .current_dir(file.parent().expect("it is in a folder"))
        .envs(environment.iter().copied());
    let output =
        process::run(command.args(["check", ".", "--level", "baseline", "--output", format]));
    assert_eq!(output.code, Some(2), "{}", output.stderr);
    output.stdout
}

#[test]
fn no_format_passes_a_control_character_on() {
    for format in ["text", "json", "sarif", "junit"] {
        let report = hostile_report(format, &[]);
        let is_raw = |it: char| (it.is_control() && it != '\n') || it == '\u{202e}';
        assert!(!report.contains(is_raw) && !report.contains("\n::error"), "{report:?}");
    }
    let coloured = hostile_report("text", &[("CLICOLOR_FORCE", "1")]);
    assert!(coloured.contains("\u{1b}[31mis refused by baseline:latest\u{1b}[0m"), "{coloured:?}");
    assert!(coloured.contains(SPELT_OUT) && !coloured.contains("\u{1b}[2J"), "{coloured:?}");
}

#[test]
fn json_has_a_result_for_each_workload() {
    let report: Value = serde_json::from_str(&hostile_report("json", &[])).unwrap();
    assert_eq!(report["results"][0]["name"], HOSTILE);
    assert_eq!(report["results"][0]["violations"][0]["check"], "privileged");
    let good = json!({
        "file": "a b\u{1b}#.yaml", "line": 4, "kind": "Pod", "namespace": "default", "name": "good",
        "allowed": true, "violations": [],
    });
    assert_eq!(report["results"][1], good);
}

#[test]
fn sarif_has_a_rule_and_a_place_for_each_result() {
    let log: Value = serde_json::from_str(&hostile_report("sarif", &[])).unwrap();
    let run = &log["runs"][0];
    let ids =
        |list: &[Value], key| list.iter().map(|it| text(&it[key]).to_owned()).collect::<Vec<_>>();
    assert_eq!(log["version"], "2.1.0");
    assert_eq!(ids(list(&run["tool"]["driver"]["rules"]), "id"), ["input", "privileged"]);
    assert_eq!(ids(list(&run["results"]), "ruleId"), ["privileged", "input"]);
    assert_eq!(ids(list(&run["results"]), "level"), ["error", "error"]);
    let place =
        json!({"artifactLocation": {"uri": "a%20b%1B%23.yaml"}, "region": {"startLine": 2}});
    assert_eq!(run["results"][0]["locations"], json!([{"physicalLocation": place}]));
    assert_mentions(text(&run["results"][0]["message"]["text"]), r"&amp;\[d\](e)");
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn junit_is_xml_whose_counts_are_those_of_its_cases() {
    let script = "import json, sys, xml.etree.ElementTree as xml
suite = xml.parse(sys.argv[1]).find('testsuite')
float(suite.attrib.pop('time'))
print(json.dumps([suite.attrib, [[case.get('name'), [it.tag for it in case]] for case in suite.iter('testcase')]]))";
    let file = scratch::file("report.xml", hostile_report("junit", &[]));
    let parsed =
        process::run(programs::command("python3").args(["-c", script]).arg(file)).success();
    let expected = json!([
        {"name": "ravelin", "tests": "3", "failures": "1", "errors": "1", "skipped": "0"},
        [
            [format!("Pod default/{SPELT_OUT}"), ["failure"]],
            ["Pod default/good", []],
            [r"a b\u001b#.yaml:2", ["error"]],
        ],
    ]);
    assert_eq!(serde_json::from_str::<Value>(&parsed).unwrap(), expected);
}

#[test]
fn bash_completes_a_level() {
    let file = scratch::file("ravelin.bash", cli::run(&["completions", "bash"]).success());
    let script = r#"source "$0"; COMP_WORDS=(ravelin check --level r); COMP_CWORD=3
_ravelin ravelin r --level; echo "${COMPREPLY[@]}""#;
    let completed = process::run(programs::command("bash").args(["-c", script]).arg(file));
    assert_eq!(completed.success(), "restricted\n");
}
