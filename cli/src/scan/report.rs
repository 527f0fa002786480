//! A scan's result, by namespace.

use pod_security::OverruledExceptions;
use pod_security::policy::{Level, Policy};
use serde::Serialize;

use super::survey::{Blocker, Namespace, Survey};
use crate::output::{BAD, CAUTION, GOOD, PLAIN, Page, STRONG, count};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    name: &'a str,
    pods: usize,
    enforced: String,
    /// `label`, `default`, `floor` or `exemption`.
    enforced_by: &'static str,
    fails_enforced: bool,
    /// Whether Ravelin only warns of what fails `enforced`.
    warn_only: bool,
    /// Whether, despite `warn_only`, something fails the label that the built-in plugin enforces.
    fails_builtin: bool,
    passes: &'static str,
    /// The level that `blockers` stand in the way of.
    next: Option<&'static str>,
    blockers: Vec<Owner<'a>>,
    #[serde(rename = "voidExceptions")]
    overruled_exceptions: Option<Overruled>,
}

#[derive(Serialize)]
struct Owner<'a> {
    owner: &'a str,
    pods: usize,
    #[serde(serialize_with = "texts")]
    violations: &'a [std::rc::Rc<str>],
}

fn texts<S: serde::Serializer>(texts: &[std::rc::Rc<str>], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(texts.iter().map(|text| &**text))
}

#[derive(Serialize)]
struct Overruled {
    problem: String,
    remedy: String,
}

impl Row<'_> {
    pub fn is_at_risk(&self) -> bool {
        self.fails_enforced || self.fails_builtin || self.overruled_exceptions.is_some()
    }

    /// The level, and where it comes from.
    fn in_force(&self) -> String {
        let mode =
            if self.warn_only && self.enforced_by != "exemption" { ", warnOnly" } else { "" };
        format!("{} ({}{mode})", self.enforced, self.enforced_by)
    }
}

pub fn rows<'a>(survey: &'a Survey, level: Option<Level>) -> Vec<Row<'a>> {
    let row = |(name, namespace): (&'a String, &'a Namespace)| {
        let (enforced, enforced_by) = in_force(survey, name, namespace);
        let goal = namespace.goal(level);
        let owners = goal.into_iter().flat_map(|(_, obstacles)| &obstacles.owners);
        let overruled = survey.settings.overruled_exceptions(name, &namespace.labels, survey.now);
        Row {
            name,
            pods: namespace.pods,
            enforced: enforced.to_string(),
            enforced_by,
            fails_enforced: namespace.fails_today,
            warn_only: survey.settings.only_warns(),
            fails_builtin: namespace.fails_builtin,
            passes: namespace.passes().as_str(),
            next: goal.map(|(level, _)| level.as_str()),
            blockers: owners
                .map(|(owner, Blocker { pods, violations, .. })| Owner {
                    owner,
                    pods: *pods,
                    violations,
                })
                .collect(),
            overruled_exceptions: overruled
                .map(|OverruledExceptions { problem, remedy, .. }| Overruled { problem, remedy }),
        }
    };
    survey.namespaces.iter().map(row).collect()
}

fn in_force(survey: &Survey, name: &str, namespace: &Namespace) -> (Policy, &'static str) {
    if survey.settings.exempts_namespace(name) {
        return (Policy::default(), "exemption");
    }
    let has_label = namespace.labels.contains_key("pod-security.kubernetes.io/enforce");
    let own = survey.settings.modes(&namespace.labels).enforce;
    let own = (own, if has_label { "label" } else { "default" });
    let floors = survey.settings.floors(name).map(|floor| (floor, "floor"));
    floors.fold(own, |strictest, it| if it.0.level >= strictest.0.level { it } else { strictest })
}

/// How many owners of one namespace are shown. The JSON has them all.
const MAX_OWNERS: usize = 50;

pub fn text(rows: &[Row]) -> String {
    let mut page = Page::new();
    let width = rows.iter().map(|row| row.name.len()).fold("NAMESPACE".len(), usize::max);
    let level_width = rows.iter().map(|row| row.in_force().len()).fold(30, usize::max);
    let columns = |name: &str, pods: &str, enforced: &str| {
        format!("{name:width$}  {pods:>5}  {enforced:level_width$}  ")
    };
    page.line(&[(STRONG, &columns("NAMESPACE", "PODS", "IN FORCE")), (STRONG, "PASSES")]);
    for row in rows {
        let passes = match row.enforced_by {
            "exemption" => (PLAIN, "-"),
            _ if row.fails_enforced => (BAD, row.passes),
            _ if row.passes == Level::Restricted.as_str() => (GOOD, row.passes),
            _ => (CAUTION, row.passes),
        };
        page.line(&[(PLAIN, &columns(row.name, &row.pods.to_string(), &row.in_force())), passes]);
    }
    for row in rows.iter().filter(|row| row.next.is_some() || row.is_at_risk()) {
        page.line(&[]);
        details(&mut page, row);
    }
    page.text
}

fn details(page: &mut Page, row: &Row) {
    let goal = row.next.map(|level| format!(" is kept from {level} by")).unwrap_or_default();
    page.line(&[(STRONG, row.name), (PLAIN, &goal)]);
    for Owner { owner, pods, violations } in row.blockers.iter().take(MAX_OWNERS) {
        page.line(&[
            (STRONG, &format!("  {owner}")),
            (PLAIN, &format!(" ({})", count(*pods, "pod"))),
        ]);
        for violation in *violations {
            page.line(&[(PLAIN, "    "), (PLAIN, violation)]);
        }
    }
    if let Some(more @ 1..) = row.blockers.len().checked_sub(MAX_OWNERS) {
        page.line(&[(PLAIN, &format!("  and {more} more, which --output json lists"))]);
    }
    if row.fails_enforced {
        let problem = if row.warn_only {
            "some workloads fail the level, so their next pods would be refused without warnOnly"
        } else {
            "some workloads fail the level in force, so their next pods are refused"
        };
        page.line(&[(BAD, "  problem  "), (PLAIN, problem)]);
    }
    if row.fails_builtin {
        let problem = "some workloads, as written, fail the namespace's enforce label, which the \
                       built-in plugin enforces despite warnOnly";
        let remedy = "change those workloads, or replace the label by a floor";
        page.line(&[(BAD, "  problem  "), (PLAIN, problem)]);
        page.line(&[(GOOD, "  remedy   "), (PLAIN, remedy)]);
    }
    if let Some(Overruled { problem, remedy }) = &row.overruled_exceptions {
        page.line(&[(BAD, "  problem  "), (PLAIN, problem)]);
        page.line(&[(GOOD, "  remedy   "), (PLAIN, remedy)]);
    }
}
