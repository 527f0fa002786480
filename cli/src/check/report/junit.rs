//! The report as JUnit XML: a test case for each workload, and for each error in the input.

use super::findings::{Outcome, Report, Severity};
use crate::output::one_line;

pub fn render(report: &Report) -> String {
    let (failures, errors) = (report.refused(), report.errors().count());
    let tests = report.results.len() + errors;
    let counts =
        format!(r#"name="ravelin" tests="{tests}" failures="{failures}" errors="{errors}""#);
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(),
        format!("<testsuites {counts}>"),
        format!("  <testsuite {counts}>"),
    ];
    lines.extend(report.results.iter().map(workload));
    lines.extend(report.errors().map(|problem| {
        let error = format!(r#"<error type="input" message="{}"/>"#, escape(&problem.message));
        case(&problem.file, &problem.place(), &error)
    }));
    let warnings = report.problems.iter().filter(|problem| problem.severity == Severity::Warning);
    let warnings = warnings.map(|problem| format!("{}: {}", problem.place(), problem.message));
    lines.push(format!("    {}", system_out(warnings.chain(report.notes.iter().cloned()))));
    lines.push("  </testsuite>\n</testsuites>\n".to_owned());
    lines.join("\n")
}

fn workload(outcome: &Outcome) -> String {
    let violations = outcome.violations.iter().map(|it| {
        format!(
            "{}:{}: {} ({}); remedy: {}",
            outcome.file, it.line, it.reason, it.detail, it.remedy
        )
    });
    let content = if outcome.is_undecided() {
        let message = escape(&format!("not judged by {}", outcome.not_judged.join("; ")));
        format!(
            r#"<skipped message="{message}"/>{}"#,
            system_out(violations.chain(outcome.cautions()))
        )
    } else if outcome.allowed {
        system_out(violations.chain(outcome.cautions()))
    } else {
        let (message, body) =
            (escape(&outcome.verdict()), text(violations.chain(outcome.cautions())));
        format!(r#"<failure type="refused" message="{message}">{body}</failure>"#)
    };
    case(&outcome.file, &outcome.title(), &content)
}

fn case(file: &str, name: &str, content: &str) -> String {
    let (file, name) = (escape(file), escape(name));
    format!(r#"    <testcase classname="{file}" name="{name}">{content}</testcase>"#)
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
