//! The phrases that the text and the page have in common.

use serde::Serialize;

use super::enforcement::Enforcement;
use super::namespace::Excuse;
use super::report::{ClusterReport, Row};
use crate::output::count;

/// Something wrong with a namespace today, and what to do about it.
#[derive(Serialize)]
pub struct Problem<'a> {
    pub problem: &'a str,
    pub remedy: Option<&'a str>,
}

/// The result of a cluster whose scan exits 0.
pub fn no_problem(report: &ClusterReport) -> String {
    format!("no problem in {}{}", count(report.namespaces.len(), "namespace"), doubt(report))
}

/// Empty if the cluster is known to enforce its levels.
pub fn doubt(report: &ClusterReport) -> &'static str {
    let has = |enforcement| report.namespaces.iter().any(|row| row.enforcement == enforcement);
    match (has(Enforcement::Suspended), has(Enforcement::Assumed)) {
        (true, _) => ", but it is suspended",
        (_, true) => ", at levels that are assumed",
        _ => "",
    }
}

/// The level, where it comes from, and whether it is known to hold.
pub fn in_force(row: &Row) -> String {
    let is_exempt = row.passes.is_none();
    let mode = if row.warn_only && !is_exempt { ", warnOnly" } else { "" };
    let doubt = match row.enforcement {
        Enforcement::Assumed => ", assumed",
        Enforcement::Suspended => ", suspended",
        Enforcement::LeftOut if !is_exempt => ", left out",
        Enforcement::Registered | Enforcement::LeftOut => "",
    };
    format!("{} ({}{mode}{doubt})", row.enforced, row.enforced_by)
}

/// The strictest level that the namespace passes, and each reservation about that.
pub fn passes(row: &Row) -> String {
    let Some(level) = row.passes else { return "not judged".to_owned() };
    let any = |has: fn(&Excuse) -> bool| row.passes_only_by.iter().any(|it| has(&it.excuse));
    let reservations = [
        (!row.complete, "incomplete"),
        (any(|it| !it.exceptions.is_empty()), "by exception"),
        (any(|it| it.fix), "by the fix"),
        (any(|it| it.exemption), "by exemption"),
        (!row.judged_in_part.is_empty(), "judged in part"),
    ];
    let words: Vec<_> = reservations.iter().filter(|it| it.0).map(|it| it.1).collect();
    if words.is_empty() { level.to_owned() } else { format!("{level} ({})", words.join(", ")) }
}

/// What lets an owner pass.
pub fn excuse(excuse: &Excuse) -> String {
    let others = [(excuse.fix, "pod-security-fix"), (excuse.exemption, "its exempt runtime class")];
    let others = others.iter().filter(|it| it.0).map(|it| it.1);
    Vec::from_iter(excuse.exceptions.iter().map(String::as_str).chain(others)).join(" and ")
}

pub fn problems(row: &Row) -> Vec<Problem<'_>> {
    let failure = match row.enforcement {
        _ if row.warn_only => {
            "some workloads fail the level, so their next pods would be refused without warnOnly"
        }
        Enforcement::Registered | Enforcement::LeftOut => {
            "some workloads fail the level in force, so their next pods are refused"
        }
        Enforcement::Assumed | Enforcement::Suspended => {
            "some workloads fail the level, so their next pods are refused once it is in force"
        }
    };
    let mut problems = Vec::new();
    problems.extend(row.fails_enforced.then_some(Problem { problem: failure, remedy: None }));
    problems.extend(row.fails_builtin.then_some(Problem {
        problem: "some workloads, as written, fail the namespace's enforce label, which the \
                  built-in plugin enforces despite warnOnly",
        remedy: Some("change those workloads, or replace the label by a floor"),
    }));
    problems.extend(row.fails_by_debugging.then_some(Problem {
        problem: "a debugging container fails the level, and has not ended",
        remedy: Some("end it, or delete its pod"),
    }));
    let overruled = row.overruled_exceptions.iter();
    problems.extend(overruled.map(|it| Problem { problem: &it.problem, remedy: Some(&it.remedy) }));
    problems
}
