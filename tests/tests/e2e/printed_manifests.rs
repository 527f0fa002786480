//! What `register --dry-run` and `rbac` print.

use harness::process::{self, Output};
use harness::support::dispatch::{config, ignoring, section, with};
use harness::webhooks::rule;
use harness::{cli, programs, scratch};
use serde_json::{Value, json};

use crate::support::*;

fn hook(name: &str, rule: Value) -> Value {
    json!({
        "name": format!("{name}.example.com"),
        "clientConfig": {"url": "https://127.0.0.1:1/"},
        "rules": [rule],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    })
}

fn dry_run(validating: &[Value], mutating: &[Value]) -> Output {
    let config = config(&section(validating, mutating));
    let url = "https://127.0.0.1:1";
    cli::run(&["register", "--dry-run", "--url", url, "--config", scratch::text(&config)])
}

/// The objects as kubectl reads them.
fn read_by_kubectl(yaml: &str) -> Vec<Value> {
    assert!(!yaml.contains(|it: char| it.is_control() && it != '\n'), "{yaml:?}");
    let mut kubectl = programs::command(programs::tool("kubectl"));
    kubectl
        .env("KUBECONFIG", kubeconfig_for(&harness::fault::dead_address()))
        .args(["label", "--local", "a=b", "-o", "json", "-f"]);
    let json = process::run(kubectl.arg(scratch::file("objects.yaml", yaml))).success();
    serde_json::Deserializer::from_str(&json).into_iter().map(|it| it.expect("JSON")).collect()
}

#[test]
fn a_tab_in_a_condition_reaches_kubectl() {
    let expression = "has(object.spec) &&\n\thas(object.metadata)";
    let conditions = json!({"matchConditions": [{"name": "a", "expression": expression}]});
    let hook = with(hook("tab", rule(&["CREATE"], "", &["pods"])), conditions);
    let objects = read_by_kubectl(&dry_run(&[hook], &[]).success());
    assert_eq!(objects[0]["webhooks"][0]["matchConditions"][0]["expression"], expression);
}

#[test]
fn any_text_reaches_kubectl_unaltered() {
    let pieces = [
        "\t",
        "\n",
        "\r",
        " ",
        "\u{1b}",
        "\u{7f}",
        "\u{85}",
        "\u{a0}",
        "\u{2028}",
        "\u{feff}",
        "é",
        "🙂",
        "#",
        ": ",
        "- ",
        "---",
        "'",
        "\"",
        "\\",
        "|",
        ">",
        "&",
        "*",
        "!",
        "%",
        "~",
        "=",
        "<<",
        "y",
        "no",
        "null",
        "0",
        "1",
        "0x",
        "0o",
        "0b",
        "_",
        ".",
        "e3",
        ":",
        "+",
        "2001-02-03",
    ];
    let mut random = fastrand::Rng::with_seed(13);
    let mut name =
        |_| -> String { (0..random.usize(1..5)).filter_map(|_| random.choice(pieces)).collect() };
    let mut names: Vec<_> = (0..2000).map(&mut name).collect();
    names.push("long  words ".repeat(20));

    let users = names.iter().map(|name| format!("--user={name}"));
    let yaml = process::run(cli::command().arg("rbac").args(users)).success();
    let subjects = read_by_kubectl(&yaml)[1]["subjects"].take();
    for (index, name) in names.iter().enumerate() {
        assert_eq!(subjects[index]["name"], *name);
    }
}

#[test]
fn register_warns_when_an_outage_would_refuse_more_than_the_hooks_own_would() {
    let on = |name, group, resources: &[&str]| hook(name, rule(&["CREATE"], group, resources));
    let strict = on("strict", "example.com", &["widgets"]);
    let warnings =
        |lax: Value, strict: &Value| dry_run(&[], &[ignoring(lax), strict.clone()]).stderr;

    let wide = on("wide", "*", &["*"]);
    let warning = r#"warning: an outage of Ravelin now refuses every kind of object wherever webhook "wide.example.com" applies"#;
    assert_mentions(&warnings(wide.clone(), &strict), warning);
    assert_mentions(
        &warnings(on("lax", "", &["pods", "secrets"]), &strict),
        "refuses pods, secrets",
    );
    let same = on("lax", "example.com", &["widgets"]);
    let labelled = with(strict.clone(), json!({"objectSelector": {"matchLabels": {"a": "b"}}}));
    assert_mentions(&warnings(same.clone(), &labelled), "refuses widgets.example.com wherever");

    assert_eq!(warnings(same.clone(), &strict), "");
    assert_eq!(warnings(same, &wide), "");
    assert_eq!(warnings(wide.clone(), &ignoring(strict.clone())), "");
    assert_eq!(dry_run(&[ignoring(wide), strict], &[]).stderr, "");
}
