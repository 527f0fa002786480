//! The report as SARIF 2.1.0, for code scanning.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::findings::{Report, Severity};

const STANDARDS: &str = "https://kubernetes.io/docs/concepts/security/pod-security-standards/";
const ENCODED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

pub fn log(report: &Report) -> Value {
    let mut rules = BTreeMap::new();
    let mut results = Vec::new();
    let mut add = |rule: &str, about: &str, level, text: String, location| {
        rules.entry(rule.to_owned()).or_insert_with(
            || json!({"id": rule, "shortDescription": {"text": about}, "helpUri": STANDARDS}),
        );
        let message = message(&text);
        results.push(
            json!({"ruleId": rule, "level": level, "message": message, "locations": [location]}),
        );
    };
    for outcome in &report.results {
        let (title, file) = (outcome.title(), &outcome.file);
        let level = if outcome.allowed { Severity::Warning } else { Severity::Error };
        for it in &outcome.violations {
            let (verdict, reason, detail) = (outcome.verdict(), &it.reason, &it.detail);
            let text = format!("{title} {verdict}: {reason} ({detail}). Remedy: {}.", it.remedy);
            add(&it.check, reason, level, text, location(file, Some(it.line)));
        }
        for caution in outcome.cautions() {
            let (text, place) = (format!("{title}: {caution}"), location(file, Some(outcome.line)));
            add("warning", "a warning about a workload", Severity::Warning, text, place);
        }
    }
    for problem in &report.problems {
        let place = location(&problem.file, problem.line);
        add("input", "a mistake in a manifest", problem.severity, problem.message.clone(), place);
    }
    let notes = report.notes.iter().map(|note| json!({"level": "note", "message": message(note)}));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "ravelin",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_values().collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": report.errors().next().is_none(),
                "toolExecutionNotifications": notes.collect::<Vec<_>>(),
            }],
            "results": results,
        }],
    })
}

/// Even in plain text, a viewer takes `[a](b)` for a link.
fn message(text: &str) -> Value {
    let has_link = text.contains("](");
    let escape = |text: &str| text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({"text": if has_link { escape(text) } else { text.to_owned() }})
}

fn location(file: &str, line: Option<usize>) -> Value {
    let scheme = if file.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(file, ENCODED_IN_PATH));
    let region = json!({"startLine": line.unwrap_or(1)});
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}})
}
