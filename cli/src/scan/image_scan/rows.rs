//! The result for each distinct image.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use images::{Check, Checker, ImageUse, Violation};
use serde::Serialize;

use super::inventory::Inventory;
use crate::online::{self, Online};
use crate::output::count;

/// So many containers share one deadline, and are looked up at once.
const BATCH: usize = 16;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub(super) image: String,
    /// As `namespace/Kind/name`.
    pub(super) workloads: BTreeSet<String>,
    pub(super) violations: Vec<Problem>,
    pub(super) warnings: Vec<Problem>,
    pub(super) exceptions: BTreeSet<String>,
    /// Why each check gave no result.
    pub(super) not_judged: BTreeMap<&'static str, String>,
    #[serde(skip)]
    has_failed_lookup: bool,
}

/// Rules and exceptions differ by namespace, so a problem says where it holds.
#[derive(Serialize)]
pub(super) struct Problem {
    pub check: &'static str,
    pub problem: String,
    pub remedy: String,
    pub namespaces: BTreeSet<String>,
    /// The `values` of an exception for it, or `None` if only a rule can allow it.
    #[serde(skip)]
    pub excuse: Option<Vec<String>>,
    /// The images that have it, each with its digest.
    #[serde(skip)]
    pub builds: BTreeSet<String>,
}

impl Row {
    pub fn is_refused(&self) -> bool {
        !self.violations.is_empty()
    }
}

pub async fn judge(checker: &Checker, inventory: &Inventory, online: Online) -> Vec<Row> {
    let mut rows = BTreeMap::<&str, Row>::new();
    for (namespace, uses) in inventory.namespaces().filter(|(it, _)| !checker.exempts(it)) {
        for batch in uses.chunks(BATCH) {
            // As in a cluster, exceptions see the digest.
            let subjects = batch.iter().map(|it| ImageUse::container(it.container, it.image));
            let pinned =
                join_all(subjects.map(|it| checker.pinned(namespace, it, online.lookups()))).await;
            let judged = batch.iter().zip(&pinned).map(|(it, pinned)| async move {
                let subject = [ImageUse::container(it.container, pinned)];
                (it, checker.judge(namespace, &subject, online.lookups()).await)
            });
            for (used, judgement) in join_all(judged).await {
                let image = used.image;
                let row = rows
                    .entry(image)
                    .or_insert_with(|| Row { image: image.to_owned(), ..Row::default() });
                row.workloads.extend(used.owners.iter().map(|it| format!("{namespace}/{it}")));
                add(&mut row.violations, judgement.violations, namespace);
                add(&mut row.warnings, judgement.warnings, namespace);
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

fn add(known: &mut Vec<Problem>, found: Vec<Violation>, namespace: &str) {
    for Violation { subject, check, problem, remedy, values, .. } in found {
        let excuse = matches!(check, Check::Signature | Check::Findings).then_some(values);
        let place = known.iter().position(|it| it.problem == problem && it.excuse == excuse);
        let problem = match place {
            Some(place) => &mut known[place],
            None => {
                let (namespaces, builds) = Default::default();
                known.push_mut(Problem {
                    check: check.as_str(),
                    problem,
                    remedy,
                    namespaces,
                    excuse,
                    builds,
                })
            }
        };
        problem.namespaces.insert(namespace.to_owned());
        problem.builds.insert(subject.image.to_owned());
    }
}
