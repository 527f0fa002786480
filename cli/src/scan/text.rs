//! The report of a scan, for people.

use pod_security::policy::Level;

use super::image_scan;
use super::report::{ClusterReport, Owner, Row};
use super::stored::StoredObjects;
use super::wording::{self, Problem};
use crate::output::{BAD, CAUTION, FAINT, GOOD, PLAIN, Page, STRONG, count};
use crate::pod_template::ONLY_IN_PART;

/// How many owners of one namespace are shown. The JSON has them all.
const MAX_OWNERS: usize = 50;

/// Each cluster under its name, and then a line for each.
pub fn fleet(reports: &[ClusterReport]) -> String {
    let mut page = Page::new();
    for report in reports.iter().filter(|report| report.error.is_none()) {
        page.line(&[(STRONG, &format!("Cluster {}", report.name))]);
        page.text += &cluster(report);
        page.line(&[]);
    }
    let width = reports.iter().map(|it| it.name.len()).fold("CLUSTER".len(), usize::max);
    page.line(&[(STRONG, &format!("{:width$}  RESULT", "CLUSTER"))]);
    for report in reports {
        let (style, result) = match report.conclusion() {
            Ok(()) if wording::doubt(report).is_empty() => (GOOD, wording::no_problem(report)),
            Ok(()) => (CAUTION, wording::no_problem(report)),
            Err(problem) => (BAD, problem.to_string()),
        };
        page.line(&[(PLAIN, &format!("{:width$}  ", report.name)), (style, &result)]);
    }
    page.text
}

pub fn cluster(report: &ClusterReport) -> String {
    let mut page = Page::new();
    table(&mut page, &report.namespaces);
    for row in &report.namespaces {
        blockers(&mut page, row);
        reservations(&mut page, row);
    }
    page.text += &policies_and_images(report);

    let expired = report.exceptions.iter().filter(|it| it.expired);
    let expired =
        expired.filter_map(|it| Some(format!("{} on {}", it.exception, it.expires.as_ref()?)));
    let expired = expired.map(|text| ((CAUTION, "expired: "), text));
    let unread = report.unread.iter().map(|text| ((BAD, "incomplete: "), text.clone()));
    let notes = report.notes.iter().map(|text| ((FAINT, "note: "), text.clone()));
    for (index, (label, text)) in expired.chain(unread).chain(notes).enumerate() {
        if index == 0 {
            page.line(&[]);
        }
        page.line(&[label, (PLAIN, &text)]);
    }
    page.text
}

/// Empty if the configuration has neither.
pub fn policies_and_images(report: &ClusterReport) -> String {
    let objects = report.objects.as_ref().map(StoredObjects::text);
    objects.into_iter().chain(report.images.as_deref().map(image_scan::text)).collect()
}

fn table(page: &mut Page, rows: &[Row]) {
    let width = rows.iter().map(|row| row.name.len()).fold("NAMESPACE".len(), usize::max);
    let level_width = rows.iter().map(|row| wording::in_force(row).len()).fold(30, usize::max);
    let columns = |name: &str, pods: &str, enforced: &str| {
        format!("{name:width$}  {pods:>5}  {enforced:level_width$}  ")
    };
    page.line(&[(STRONG, &columns("NAMESPACE", "PODS", "IN FORCE")), (STRONG, "PASSES")]);
    for row in rows {
        let passes = wording::passes(row);
        let style = match row.passes {
            None => PLAIN,
            _ if row.is_at_risk() => BAD,
            _ if passes == Level::Restricted.as_str() => GOOD,
            _ => CAUTION,
        };
        let start = columns(&row.name, &row.pods.to_string(), &wording::in_force(row));
        page.line(&[(PLAIN, &start), (style, &passes)]);
    }
}

fn blockers(page: &mut Page, row: &Row) {
    if row.next.is_none() && !row.is_at_risk() {
        return;
    }
    let goal = row.next.map(|level| format!(" is kept from {level} by")).unwrap_or_default();
    page.line(&[]);
    page.line(&[(STRONG, &row.name), (PLAIN, &goal)]);
    limited(page, &row.blockers, |page, Owner { owner, pods, violations, .. }| {
        page.line(&[
            (STRONG, &format!("  {owner}")),
            (PLAIN, &format!(" ({})", count(*pods, "pod"))),
        ]);
        violations.iter().for_each(|violation| page.line(&[(PLAIN, "    "), (PLAIN, violation)]));
    });
    for Problem { problem, remedy } in wording::problems(row) {
        page.line(&[(BAD, "  problem  "), (PLAIN, problem)]);
        remedy.iter().for_each(|remedy| page.line(&[(GOOD, "  remedy   "), (PLAIN, remedy)]));
    }
}

fn reservations(page: &mut Page, row: &Row) {
    let Some(level) = row.passes else { return };
    if !row.passes_only_by.is_empty() {
        page.line(&[]);
        page.line(&[(STRONG, &row.name), (PLAIN, &format!(" passes {level} only with help"))]);
        limited(page, &row.passes_only_by, |page, it| {
            let excuse = wording::excuse(&it.excuse);
            page.line(&[(STRONG, &format!("  {}", it.owner)), (PLAIN, ": "), (PLAIN, &excuse)]);
        });
    }
    if !row.judged_in_part.is_empty() {
        page.line(&[]);
        page.line(&[(STRONG, &row.name), (PLAIN, " is judged in part")]);
        limited(page, &row.judged_in_part, |page, owner| {
            page.line(&[(STRONG, &format!("  {owner}")), (PLAIN, ": "), (PLAIN, ONLY_IN_PART)]);
        });
    }
}

fn limited<T>(page: &mut Page, owners: &[T], show: impl Fn(&mut Page, &T)) {
    owners.iter().take(MAX_OWNERS).for_each(|owner| show(page, owner));
    if let Some(more @ 1..) = owners.len().checked_sub(MAX_OWNERS) {
        page.line(&[(PLAIN, &format!("  and {more} more, which --output json lists"))]);
    }
}
