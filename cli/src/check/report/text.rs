//! The report for people.

use super::findings::{Outcome, Report, Severity};
use crate::output::{BAD, CAUTION, FAINT, GOOD, PLAIN, Page, STRONG, count};

pub fn render(report: &Report) -> String {
    let mut page = Page::new();
    for outcome in &report.results {
        if !outcome.violations.is_empty() || outcome.cautions().next().is_some() {
            workload(&mut page, outcome);
        }
    }
    for problem in &report.problems {
        let label = match problem.severity {
            Severity::Error => (BAD, "error: "),
            Severity::Warning => (CAUTION, "warning: "),
        };
        page.line(&[(STRONG, &problem.place()), (PLAIN, ": "), label, (PLAIN, &problem.message)]);
    }
    for note in &report.notes {
        page.line(&[(FAINT, "note: "), (PLAIN, note)]);
    }

    let (total, refused) = (report.results.len(), report.refused());
    let undecided = report.results.iter().filter(|it| it.is_undecided()).count();
    let mut summary = format!(
        "{} checked: {} allowed, {refused} refused",
        count(total, report.noun()),
        total - refused - undecided
    );
    if undecided > 0 {
        summary += &format!(", {undecided} not judged in full");
    }
    let excused =
        report.results.iter().filter(|it| it.allowed && !it.exceptions.is_empty()).count();
    if excused > 0 {
        summary += &format!("; {excused} with an exception");
    }
    if !report.skipped.is_empty() {
        let kinds: Vec<_> = report.skipped.iter().map(|(kind, n)| format!("{n} {kind}")).collect();
        let others = count(report.skipped.values().sum(), "other object");
        summary += &format!("; {others} skipped ({})", kinds.join(", "));
    }
    let is_clean = refused == 0 && report.errors().next().is_none();
    page.line(&[(if is_clean { GOOD } else { BAD }, &summary)]);
    page.text
}

fn workload(page: &mut Page, outcome: &Outcome) {
    let verdict = match outcome.allowed {
        true if outcome.violations.is_empty() && outcome.is_undecided() => {
            (CAUTION, "is not judged in full".to_owned())
        }
        true if outcome.violations.is_empty() => (GOOD, "is allowed".to_owned()),
        true => (CAUTION, outcome.verdict()),
        false => (BAD, outcome.verdict()),
    };
    let heading = format!("{}:{}: {} ", outcome.file, outcome.line, outcome.title());
    page.line(&[(STRONG, &heading), (verdict.0, &verdict.1)]);
    for violation in &outcome.violations {
        page.line(&[
            (PLAIN, &format!("  {}:{}: ", outcome.file, violation.line)),
            (BAD, &violation.reason),
            (PLAIN, &format!(" ({}) ", violation.detail)),
            (FAINT, &format!("[{}]", violation.check)),
        ]);
        page.line(&[(GOOD, "    remedy: "), (PLAIN, &violation.remedy)]);
    }
    for caution in outcome.cautions() {
        page.line(&[(CAUTION, "  warning: "), (PLAIN, &caution)]);
    }
    page.line(&[]);
}
