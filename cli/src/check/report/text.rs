//! The report for people.

use std::io::{self, Write};

use super::findings::{FailureLevel, Outcome, Report, Severity};
use crate::output::{BAD, CAUTION, FAINT, GOOD, PLAIN, Page, STRONG, count};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut page = Page::new();
    for outcome in &report.results {
        if outcome.failure_level().is_some() || !outcome.excuses().is_empty() {
            workload(&mut page, outcome, report.source(&outcome.file, outcome.line));
            page.drain_into(out)?;
        }
    }
    for problem in &report.problems {
        let label = match problem.severity {
            Severity::Error => (BAD, "error: "),
            Severity::Warning => (CAUTION, "warning: "),
        };
        page.line(&[(STRONG, &problem.place()), (PLAIN, ": "), label, (PLAIN, &problem.message)]);
        page.drain_into(out)?;
    }
    for note in &report.notes {
        page.line(&[(FAINT, "note: "), (PLAIN, note)]);
    }

    let has_failed = report.results.iter().any(|outcome| report.fails(outcome))
        || report.failing_problems().next().is_some();
    page.line(&[(if has_failed { BAD } else { GOOD }, &summary(report))]);
    page.drain_into(out)
}

fn summary(report: &Report) -> String {
    let without_violation = |is_counted: fn(&Outcome) -> bool| {
        report.results.iter().filter(|it| it.violations.is_empty() && is_counted(it)).count()
    };
    let mut summary = format!(
        "{} checked: {} allowed, {} refused",
        count(report.results.len(), report.noun()),
        without_violation(|it| !it.is_undecided()),
        report.count(FailureLevel::Refusal),
    );
    for (separator, number, what) in [
        (',', report.count(FailureLevel::WouldBeRefusal), "would be refused without warnOnly"),
        (',', without_violation(Outcome::is_undecided), "not judged in full"),
        (';', without_violation(|it| it.needs_exception), "with an exception"),
        (';', without_violation(|it| it.needs_fix), "with the fix"),
        (';', without_violation(|it| it.exempt), "exempt"),
    ] {
        summary.extend((number > 0).then(|| format!("{separator} {number} {what}")));
    }
    summary.extend(report.skipped_summary().map(|it| format!("; {it}")));
    summary
}

fn workload(page: &mut Page, outcome: &Outcome, source: Option<&str>) {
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
    if let Some(source) = source {
        page.line(&[(FAINT, "  from "), (PLAIN, source)]);
    }
    for violation in &outcome.violations {
        page.line(&[
            (PLAIN, &format!("  {}:{}: ", outcome.file, violation.line)),
            (BAD, &violation.reason),
            (PLAIN, &format!(" ({}) ", violation.detail)),
            (FAINT, &format!("[{}]", violation.check)),
        ]);
        page.line(&[(GOOD, "    remedy: "), (PLAIN, &violation.remedy)]);
    }
    for (_, excuse) in outcome.excuses() {
        page.line(&[(CAUTION, "  note: "), (PLAIN, "it "), (PLAIN, &excuse)]);
    }
    for caution in outcome.cautions() {
        page.line(&[(CAUTION, "  warning: "), (PLAIN, &caution)]);
    }
    page.line(&[]);
}
