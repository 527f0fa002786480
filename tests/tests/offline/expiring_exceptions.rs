//! The registrar's scheduled count of exceptions that are about to expire.

use harness::environment::config_file;
use harness::process::{self, json_lines};
use harness::{Emulator, Endpoint, Environment, programs};
use serde_json::{Value, json};

use crate::support::*;

fn run(sections: Value, task: Value) -> (Value, Emulator) {
    let environment = Environment::new().config(&config_file(sections));
    let environment = environment.set("RAVELIN_METRICS_NAMESPACE", "Ravelin/test");
    let registrar = Emulator::start(&programs::binary("registrar"), &environment);
    (registrar.invoke(&json!({"Task": task})).json(), registrar)
}

fn count(sections: Value) -> (Value, Emulator) {
    run(sections, json!("CountExpiringExceptions"))
}

fn metric_lines(registrar: &Emulator) -> Vec<Value> {
    let mut lines = json_lines(&registrar.process().stdout());
    lines.retain(|line| line.get("_aws").is_some());
    lines
}

fn in_days(days: i32) -> String {
    let arguments = ["--utc", "--iso-8601", "--date", &format!("{days} days")];
    process::run(programs::command("date").args(arguments)).success().trim().to_owned()
}

fn exception(reason: &str, expires: &str) -> Value {
    json!({"namespaces": ["shop"], "check": "privileged", "reason": reason, "expires": expires})
}

#[test]
fn those_that_end_soon_or_have_ended_are_logged_and_counted_for_each_cluster() {
    let (soon, later, past) = (in_days(10), in_days(20), in_days(-30));
    let permanent = json!({"namespaces": ["shop"], "check": "hostPorts", "reason": "for ever"});
    let (answer, registrar) = count(json!({
        "podSecurity": {
            "fix": {"namespaces": ["*"]},
            "exceptions": [permanent, exception("old", &soon), exception("renewal", &later)],
        },
        "clusters": {"a": {}, "b": {}, "c": {"podSecurity": {"exceptions": [exception("gone", &past)]}}},
    }));
    assert_eq!(answer, Value::Null);

    let fields = ["cluster", "section", "exception", "expires", "expired"];
    let lines = registrar.process().logged("expiring exception");
    let lines: Value = lines.iter().map(|line| json!(fields.map(|field| &line[field]))).collect();
    let expected = json!([
        ["a", "podSecurity", "exceptions[1] (privileged: old)", soon, false],
        ["b", "podSecurity", "exceptions[1] (privileged: old)", soon, false],
        ["c", "podSecurity", "exceptions[0] (privileged: gone)", past, true],
    ]);
    assert_eq!(lines, expected);
    assert_eq!(metric_lines(&registrar)[0]["ravelin_expiring_exceptions"], 3.0);
}

#[test]
fn none_is_published_as_zero_without_dimensions() {
    let exceptions = [exception("in no cluster", "2020-01-01")];
    let (_, registrar) = count(json!({"podSecurity": {"exceptions": exceptions}, "clusters": {}}));
    let [line] = &metric_lines(&registrar)[..] else { panic!("there is not one line") };
    let directive = json!({
        "Namespace": "Ravelin/test",
        "Dimensions": [[]],
        "Metrics": [{"Name": "ravelin_expiring_exceptions", "Unit": "Count"}],
    });
    assert_eq!(line["_aws"]["CloudWatchMetrics"], json!([directive]));
    assert_eq!(line["ravelin_expiring_exceptions"], 0.0);
}

#[test]
fn a_bad_configuration_or_task_fails_the_invocation_and_publishes_no_zero() {
    let bad_date = json!({"podSecurity": {"exceptions": [exception("typo", "soon")]}});
    for ((answer, registrar), cause) in [
        (count(bad_date), "exceptions[0].expires: must be a date"),
        (run(json!({}), json!("Count")), "expected `CountExpiringExceptions`"),
    ] {
        assert_mentions(text(&answer["errorMessage"]), cause);
        assert_eq!(metric_lines(&registrar), [] as [Value; 0]);
    }
}
