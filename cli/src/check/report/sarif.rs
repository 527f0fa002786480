//! The report as SARIF 2.1.0, for code scanning.

use std::collections::{BTreeMap, HashMap};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use shared::callers::Digest;

use super::findings::{Outcome, Problem, Report, Severity, Violation};
use crate::check::files::STDIN;

const STANDARDS: &str = "https://kubernetes.io/docs/concepts/security/pod-security-standards/";
const ENCODED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

#[derive(Serialize)]
pub struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    tool: Value,
    invocations: Value,
    #[serde(serialize_with = "results")]
    results: &'a Report,
}

/// One of SARIF's results.
struct Entry<'a> {
    rule: &'a str,
    /// What the rule is about, and what to do about it.
    about: &'a str,
    help: &'a str,
    has_link: bool,
    level: &'static str,
    text: String,
    /// With the file and the rule, this tells the result from others, wherever its line moves.
    subject: String,
    file: &'a str,
    line: usize,
}

pub fn log(report: &Report) -> Log<'_> {
    let mut rules = BTreeMap::new();
    for Entry { rule, about, help, has_link, .. } in entries(report) {
        rules.entry(rule).or_insert_with(|| {
            let (about, help) = (message(about), message(help));
            let mut rule =
                json!({"id": rule, "shortDescription": about, "fullDescription": about, "help": help});
            if has_link {
                rule["helpUri"] = STANDARDS.into();
            }
            rule
        });
    }
    let rules = Vec::from_iter(rules.into_values());
    let notes = report.notes.iter().cloned().chain(report.skipped_summary());
    let notes = notes.map(|note| json!({"level": "note", "message": message(&note)}));
    let run = Run {
        tool: json!({"driver": {"name": "ravelin", "version": env!("CARGO_PKG_VERSION"), "rules": rules}}),
        invocations: json!([{
            "executionSuccessful": report.errors().next().is_none(),
            "toolExecutionNotifications": Vec::from_iter(notes),
        }]),
        results: report,
    };
    Log { schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] }
}

fn results<S: Serializer>(report: &&Report, out: S) -> Result<S::Ok, S::Error> {
    let mut occurrences = HashMap::<String, usize>::new();
    out.collect_seq(entries(report).map(
        |Entry { rule, level, text, subject, file, line, .. }| {
            // A line of helm's output is none of its template's.
            let (file, line) = report.source(file, line).map_or((file, line), |source| (source, 1));
            let digest = Digest::of(format!("{file}\n{rule}\n{subject}")).to_string();
            let hash = &digest[digest.len() - 16..];
            let occurrence = occurrences.entry(hash.to_owned()).or_default();
            *occurrence += 1;
            json!({
                "ruleId": rule,
                "level": level,
                "message": message(&text),
                "locations": [location(file, line)],
                // GitHub reads no other key.
                "partialFingerprints": {"primaryLocationLineHash": format!("{hash}:{occurrence}")},
            })
        },
    ))
}

fn entries(report: &Report) -> impl Iterator<Item = Entry<'_>> {
    report
        .results
        .iter()
        .flat_map(|it| of_outcome(it, report.fails(it)))
        .chain(report.problems.iter().map(of_problem))
}

fn of_outcome<'a>(outcome: &'a Outcome, fails: bool) -> Vec<Entry<'a>> {
    let title = outcome.title();
    let general = |rule, level, about, text: &str| Entry {
        rule,
        about,
        help: "The message gives the details.",
        has_link: true,
        level,
        text: format!("{title}: {text}"),
        subject: format!("{title}: {text}"),
        file: &outcome.file,
        line: outcome.line,
    };
    let violation = |it: &'a Violation, level, verdict: &str| Entry {
        help: &it.remedy,
        has_link: it.is_of_standards,
        text: format!("{title} {verdict}: {} ({}). Remedy: {}.", it.reason, it.detail, it.remedy),
        line: it.line,
        ..general(&it.check, level, &it.reason, "")
    };

    let (level, verdict) = (if fails { "error" } else { "warning" }, outcome.verdict());
    let mut entries: Vec<_> =
        outcome.violations.iter().map(|it| violation(it, level, &verdict)).collect();
    if let Some(warned) = &outcome.warned {
        let verdict = format!("would violate {}", warned.policy);
        entries.extend(warned.violations.iter().map(|it| violation(it, "warning", &verdict)));
    }
    let summary = outcome.warned.as_ref().map(|warned| warned.summary());
    for warning in outcome.warnings_and_not_run().filter(|it| Some(it) != summary.as_ref()) {
        entries.push(general("warning", "warning", "a warning about a workload", &warning));
    }
    for gap in outcome.gaps() {
        let about = "a check that could not be made offline";
        entries.push(Entry { has_link: false, ..general("not-judged", "warning", about, &gap) });
    }
    let about = "a workload that the configuration lets pass";
    entries.extend(outcome.excuses().iter().map(|(rule, it)| general(rule, "note", about, it)));
    entries
}

fn of_problem(problem: &Problem) -> Entry<'_> {
    Entry {
        rule: "input",
        about: "a mistake in a manifest",
        help: "Correct the manifest. A cluster would refuse it, or ignore a part of it.",
        has_link: false,
        level: if problem.severity == Severity::Error { "error" } else { "warning" },
        text: problem.message.clone(),
        subject: problem.message.clone(),
        file: &problem.file,
        line: problem.line.unwrap_or(1),
    }
}

/// Even in plain text, a viewer takes `[a](b)` for a link.
fn message(text: &str) -> Value {
    let has_link = text.contains("](");
    let escape = |text: &str| text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({"text": if has_link { escape(text) } else { text.to_owned() }})
}

fn location(file: &str, line: usize) -> Value {
    let file = if file == STDIN { "stdin" } else { file };
    let scheme = if file.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(file, ENCODED_IN_PATH));
    let region = json!({"startLine": line});
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}})
}
