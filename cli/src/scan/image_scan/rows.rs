//! The result for each distinct image.

use std::collections::{BTreeMap, BTreeSet};

use images::{Check, Checker, ImageUse, Violation};
use serde::Serialize;

use super::inventory::{Inventory, Use};
use crate::online::{self, Online};
use crate::output::count;

/// So many containers share one deadline, and are looked up at once.
const BATCH: usize = 16;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    pub(super) image: &'a str,
    /// As `namespace/Kind/name`.
    pub(super) workloads: BTreeSet<String>,
    pub(super) violations: Vec<Problem<'a>>,
    pub(super) warnings: Vec<Problem<'a>>,
    pub(super) exceptions: BTreeSet<String>,
    /// Why each check gave no result.
    pub(super) not_judged: BTreeMap<&'static str, String>,
    #[serde(skip)]
    has_failed_lookup: bool,
}

/// Rules and exceptions differ by namespace, so a problem says where it holds.
#[derive(Serialize)]
pub(super) struct Problem<'a> {
    pub check: &'static str,
    pub problem: String,
    pub remedy: String,
    pub namespaces: BTreeSet<&'a str>,
    /// The `values` of an exception for it, or `None` if only a rule can allow it.
    #[serde(skip)]
    pub excuse: Option<Vec<String>>,
    #[serde(skip)]
    pub written: BTreeSet<&'a str>,
}

impl Row<'_> {
    pub fn is_refused(&self) -> bool {
        !self.violations.is_empty()
    }
}

pub async fn judge<'a>(
    checker: &Checker,
    inventory: &'a Inventory,
    online: Online,
) -> Vec<Row<'a>> {
    let mut rows = BTreeMap::<&str, Row>::new();
    for (namespace, uses) in inventory.namespaces().filter(|(it, _)| !checker.exempts(it)) {
        for batch in uses.chunks(BATCH) {
            let judged = batch.iter().map(|it| async move {
                let subject = [ImageUse::container(it.container, it.image)];
                (it, checker.judge(namespace, &subject, online.lookups()).await)
            });
            for (used, judgement) in futures_util::future::join_all(judged).await {
                let image = used.image;
                let row = rows.entry(image).or_insert_with(|| Row { image, ..Row::default() });
                row.workloads.extend(used.owners.iter().map(|it| format!("{namespace}/{it}")));
                add(&mut row.violations, judgement.violations, namespace, used);
                add(&mut row.warnings, judgement.warnings, namespace, used);
                row.exceptions.extend(judgement.exceptions);
                for it in &judgement.unjudged {
                    row.not_judged.insert(it.check.as_str(), online::reason(it).to_owned());
                    row.has_failed_lookup |= it.failure.is_some();
                }
            }
        }
    }
    rows.into_values().collect()
}

/// A scan that was asked to look something up, and could not, does not pass.
pub fn ensure_looked_up(rows: &[Row]) -> anyhow::Result<()> {
    let failed = rows.iter().filter(|row| row.has_failed_lookup).count();
    anyhow::ensure!(failed == 0, "a lookup failed for {}", count(failed, "image"));
    Ok(())
}

fn add<'a>(
    known: &mut Vec<Problem<'a>>,
    found: Vec<Violation>,
    namespace: &'a str,
    used: &Use<'a>,
) {
    for Violation { check, problem, remedy, values, .. } in found {
        let excuse = matches!(check, Check::Signature | Check::Findings).then_some(values);
        let place = known.iter().position(|it| it.problem == problem && it.excuse == excuse);
        let problem = match place {
            Some(place) => &mut known[place],
            None => {
                let (namespaces, written) = Default::default();
                known.push_mut(Problem {
                    check: check.as_str(),
                    problem,
                    remedy,
                    namespaces,
                    excuse,
                    written,
                })
            }
        };
        problem.namespaces.insert(namespace);
        problem.written.insert(used.written);
    }
}
