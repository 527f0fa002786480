//! The images of a scan, for people.

use std::collections::BTreeMap;

use super::rows::{Problem, Row};
use crate::output::{BAD, CAUTION, FAINT, GOOD, PLAIN, Page, STRONG, count};

/// How many workloads or namespaces of one image are shown. The JSON has them all.
const MAX_NAMES: usize = 5;

pub fn text(rows: &[Row]) -> String {
    let mut page = Page::new();
    for row in rows {
        page.line(&[]);
        details(&mut page, row);
    }
    let refused = rows.iter().filter(|row| row.is_refused()).count();
    let unjudged =
        rows.iter().filter(|row| !row.is_refused() && !row.not_judged.is_empty()).count();
    let passed = rows.len() - refused - unjudged;
    let images = count(rows.len(), "image");
    page.line(&[]);
    page.line(&[(
        STRONG,
        &format!("{images}: {passed} passed, {refused} failed, {unjudged} not judged in full"),
    )]);
    page.text
}

fn details(page: &mut Page, row: &Row) {
    page.line(&[(STRONG, &row.image)]);
    page.line(&[(FAINT, "  used by  "), (PLAIN, &names(row.workloads.iter().map(String::as_str)))]);
    for (label, problems) in
        [((BAD, "  problem  "), &row.violations), ((CAUTION, "  warning  "), &row.warnings)]
    {
        for Problem { check, problem, remedy, namespaces, .. } in problems {
            let place = format!("[{check}, in {}]", names(namespaces.iter().map(String::as_str)));
            page.line(&[label, (PLAIN, &format!("it {problem} ")), (FAINT, &place)]);
            page.line(&[(GOOD, "  remedy   "), (PLAIN, remedy)]);
        }
    }
    for exception in &row.exceptions {
        page.line(&[(CAUTION, "  excused  "), (PLAIN, exception)]);
    }
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    row.not_judged
        .iter()
        .for_each(|(check, reason)| by_reason.entry(reason).or_default().push(*check));
    for (reason, checks) in by_reason {
        page.line(&[
            (CAUTION, "  not judged: "),
            (PLAIN, &format!("{}: {reason}", checks.join(", "))),
        ]);
    }
}

fn names<'a>(all: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = all.len().saturating_sub(MAX_NAMES);
    let shown = Vec::from_iter(all.take(MAX_NAMES)).join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
