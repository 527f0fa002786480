//! What the page shows, counted and worded.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::scan::report::{ClusterReport, ExceptionRow, Row};
use crate::scan::text;
use crate::scan::wording::{self, Problem};

/// What a namespace can pass, the best first. The page has a colour for each.
const RESULTS: [&str; 5] = ["restricted", "baseline", "privileged", "exempt", "incomplete"];

#[derive(Serialize)]
pub struct Fleet<'a> {
    clusters: Vec<Cluster<'a>>,
    results: Vec<(&'static str, usize)>,
    causes: Vec<Cause>,
    exceptions: Vec<Exception<'a>>,
}

#[derive(Serialize)]
struct Cluster<'a> {
    name: &'a str,
    complete: bool,
    /// Why its scan does not exit 0.
    problem: Option<String>,
    unread: &'a [String],
    notes: &'a [String],
    /// How many namespaces pass each level.
    results: Vec<(&'static str, usize)>,
    namespaces: Vec<Namespace<'a>>,
    policies_and_images: Vec<String>,
}

#[derive(Serialize)]
struct Namespace<'a> {
    row: &'a Row,
    result: &'static str,
    in_force: String,
    passes: String,
    problems: Vec<Problem<'a>>,
    /// Each owner that passes only with help, and that help.
    excuses: Vec<(&'a str, String)>,
    checks: BTreeSet<&'static str>,
}

/// A check that keeps namespaces from their next level.
#[derive(Default, Serialize)]
struct Cause {
    check: &'static str,
    workloads: usize,
    namespaces: usize,
}

/// An exception, in all the clusters that have it.
#[derive(Serialize)]
struct Exception<'a> {
    row: &'a ExceptionRow,
    clusters: Vec<&'a str>,
    workloads: Option<usize>,
}

impl<'a> Fleet<'a> {
    pub fn of(reports: &'a [ClusterReport]) -> Self {
        let clusters: Vec<_> = reports.iter().map(Cluster::of).collect();
        let namespaces = || clusters.iter().flat_map(|cluster| &cluster.namespaces);
        let (results, causes) = (results(namespaces()), causes(namespaces()));
        Self { results, causes, exceptions: exceptions(reports), clusters }
    }
}

impl<'a> Cluster<'a> {
    fn of(report: &'a ClusterReport) -> Self {
        let namespaces: Vec<_> = report.namespaces.iter().map(Namespace::of).collect();
        let others = text::policies_and_images(report);
        let others = anstream::adapter::strip_str(others.trim()).to_string();
        Self {
            name: &report.name,
            complete: report.complete,
            problem: report.conclusion().err().map(|problem| problem.to_string()),
            unread: &report.unread,
            notes: &report.notes,
            results: results(namespaces.iter()),
            namespaces,
            policies_and_images: others.lines().map(str::to_owned).collect(),
        }
    }
}

impl<'a> Namespace<'a> {
    fn of(row: &'a Row) -> Self {
        let excuses = row.passes_only_by.iter();
        Self {
            row,
            result: row
                .passes
                .map_or("exempt", |level| if row.complete { level } else { "incomplete" }),
            in_force: wording::in_force(row),
            passes: wording::passes(row),
            problems: wording::problems(row),
            excuses: excuses.map(|it| (it.owner.as_str(), wording::excuse(&it.excuse))).collect(),
            checks: row.blockers.iter().flat_map(|owner| &owner.checks).copied().collect(),
        }
    }
}

fn results<'a>(
    namespaces: impl Iterator<Item = &'a Namespace<'a>> + Clone,
) -> Vec<(&'static str, usize)> {
    RESULTS
        .map(|result| (result, namespaces.clone().filter(|it| it.result == result).count()))
        .into()
}

/// The commonest first.
fn causes<'a>(namespaces: impl Iterator<Item = &'a Namespace<'a>>) -> Vec<Cause> {
    let mut causes = BTreeMap::new();
    for Namespace { row, checks, .. } in namespaces {
        for &check in checks {
            let cause = causes.entry(check).or_insert(Cause { check, ..Cause::default() });
            cause.namespaces += 1;
            cause.workloads += row.blockers.iter().filter(|it| it.checks.contains(check)).count();
        }
    }
    let mut causes = Vec::from_iter(causes.into_values());
    causes.sort_by_key(|cause| Reverse(cause.workloads));
    causes
}

/// The earliest end first, and those without an end last.
fn exceptions(reports: &[ClusterReport]) -> Vec<Exception<'_>> {
    let mut all = BTreeMap::new();
    for report in reports {
        for row in &report.exceptions {
            let key = (row.expires.is_none(), &row.expires, &row.exception);
            let exception =
                all.entry(key).or_insert(Exception { row, clusters: Vec::new(), workloads: None });
            exception.clusters.push(&report.name);
            exception.workloads = row.workloads.map(|it| it + exception.workloads.unwrap_or(0));
        }
    }
    all.into_values().collect()
}
