//! The report as JUnit XML: a test case for each workload, and for each error in the input.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::Duration;

use super::findings::{FailureLevel, Outcome, Report, Severity};
use crate::output::one_line;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (failing, passing): (Vec<_>, Vec<_>) =
        report.results.iter().partition(|it| report.fails(it));
    let (failures, errors) = (failing.len(), report.failing_problems().count());
    let skipped = passing.into_iter().filter(|it| is_skipped(it)).count();
    let time: Duration = report.results.iter().map(|it| it.time).sum();
    let counts = format!(
        r#"name="ravelin" tests="{}" failures="{failures}" errors="{errors}" skipped="{skipped}" time="{:.3}""#,
        report.results.len() + errors,
        time.as_secs_f64(),
    );
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, "<testsuites {counts}>\n  <testsuite {counts}>")?;

    let mut cases = Cases { out, uses: HashMap::new() };
    for outcome in &report.results {
        let file = report.source(&outcome.file, outcome.line).unwrap_or(&outcome.file);
        cases.write(
            file,
            &outcome.title(),
            outcome.time,
            &content(outcome, report.fails(outcome)),
        )?;
    }
    for problem in report.failing_problems() {
        let error = format!(r#"<error type="input" message="{}"/>"#, escape(&problem.message));
        cases.write(&problem.file, &problem.place(), Duration::ZERO, &error)?;
    }
    let warnings = report.problems.iter().filter(|problem| problem.severity == Severity::Warning);
    let warnings = warnings.map(|problem| format!("{}: {}", problem.place(), problem.message));
    let notes = warnings.chain(report.notes.iter().cloned()).chain(report.skipped_summary());
    writeln!(out, "    {}\n  </testsuite>\n</testsuites>", system_out(notes))
}

struct Cases<'a> {
    out: &'a mut dyn Write,
    /// How often each name was asked for.
    uses: HashMap<String, usize>,
}

impl Cases<'_> {
    /// GitLab keeps one case of each name, and Buildkite needs a time.
    fn write(&mut self, file: &str, title: &str, time: Duration, content: &str) -> io::Result<()> {
        let mut name = escape(title);
        loop {
            let uses = self.uses.entry(name.clone()).or_default();
            *uses += 1;
            if *uses == 1 {
                break;
            }
            name += &format!(" #{uses}");
        }
        let (file, time) = (escape(file), time.as_secs_f64());
        let attributes = format!(r#"classname="{file}" name="{name}" time="{time:.3}""#);
        writeln!(self.out, "    <testcase {attributes}>{content}</testcase>")
    }
}

/// What does not fail, and is no pass either.
fn is_skipped(outcome: &Outcome) -> bool {
    outcome.is_undecided() || outcome.failure_level() == Some(FailureLevel::WouldBeRefusal)
}

fn content(outcome: &Outcome, fails: bool) -> String {
    let violations = outcome.violations.iter().map(|it| {
        format!(
            "{}:{}: {} ({}); remedy: {}",
            outcome.file, it.line, it.reason, it.detail, it.remedy
        )
    });
    let excuses = outcome.excuses().into_iter().map(|(_, excuse)| excuse);
    let lines = violations.chain(excuses).chain(outcome.cautions());
    let (kind, message) = match outcome.failure_level() {
        Some(FailureLevel::Refusal | FailureLevel::WouldBeRefusal) => {
            ("refused", outcome.verdict())
        }
        _ if outcome.is_undecided() => {
            ("not-judged", format!("not judged by {}", outcome.not_judged.join("; ")))
        }
        _ => ("warning", outcome.cautions().next().unwrap_or_default()),
    };
    let message = escape(&message);
    if fails {
        format!(r#"<failure type="{kind}" message="{message}">{}</failure>"#, text(lines))
    } else if is_skipped(outcome) {
        format!(r#"<skipped message="{message}"/>{}"#, system_out(lines))
    } else {
        system_out(lines)
    }
}

fn system_out(lines: impl Iterator<Item = String>) -> String {
    let text = text(lines);
    if text.is_empty() { text } else { format!("<system-out>{text}</system-out>") }
}

fn text(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| escape(&line)).collect::<Vec<_>>().join("\n")
}

/// XML cannot hold most control characters even as references, so they are spelt out.
fn escape(text: &str) -> String {
    let text = one_line(text).replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
