//! Applies a rule's thresholds to the scans of an image.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::ecr::{Finding, Scan, Severity};
use crate::judgement::{Check, Violation, list};
use crate::pod::ImageUse;
use crate::settings::{Action, Thresholds, UNSCANNED};

const MAX_IDS_SHOWN: usize = 5;

/// At most one violation for the findings that deny, one for those that warn, and one for what is
/// not scanned.
pub(super) fn judge<'a>(
    subject: ImageUse<'a>,
    scans: &[Scan],
    thresholds: &Thresholds,
    mut is_excused: impl FnMut(&str) -> bool,
) -> Vec<(Action, Violation<'a>)> {
    // The most severe come first, each with the platforms that have it.
    let mut found = BTreeMap::<_, BTreeSet<&str>>::new();
    for scan in scans {
        shared::work::count(scan.findings.len());
        for Finding { id, severity } in &scan.findings {
            if thresholds.for_finding(*severity).is_some() {
                found.entry((Reverse(*severity), &**id)).or_default().insert(&scan.platform);
            }
        }
    }
    found.retain(|(_, id), _| !is_excused(id));

    let mut violations = Vec::new();
    for action in [Action::Deny, Action::Warn] {
        let chosen =
            found.iter().filter(|((it, _), _)| thresholds.for_finding(it.0) == Some(action));
        let (values, words): (Vec<_>, Vec<_>) = chosen
            .map(|((severity, id), platforms)| {
                let severity = severity.0.map_or("UNTRIAGED", Severity::as_str);
                let platforms = Vec::from_iter(platforms.iter().copied()).join(" and ");
                ((*id).to_owned(), format!("{id} {severity}{}", on(&platforms)))
            })
            .unzip();
        if !values.is_empty() {
            let problem = format!("has findings ({})", list(&words, ", ", MAX_IDS_SHOWN));
            let remedy = "rebuild it with fixed packages, or add an exception";
            let violation = Violation::new(subject, Check::Findings, problem, remedy);
            violations.push((action, Violation { values, ..violation }));
        }
    }

    let why = |scan: &Scan| Some(format!("{}{}", scan.unscanned.as_ref()?, on(&scan.platform)));
    let reasons: Vec<_> = scans.iter().filter_map(why).collect();
    if !reasons.is_empty() && !is_excused(UNSCANNED) {
        let problem = format!("is not scanned ({})", list(&reasons, ", ", MAX_IDS_SHOWN));
        let remedy = "wait for its scan, or turn on scanning for its repository";
        let violation = Violation::new(subject, Check::Findings, problem, remedy);
        let values = vec![UNSCANNED.to_owned()];
        violations.push((thresholds.for_unscanned(), Violation { values, ..violation }));
    }
    violations
}

fn on(platforms: &str) -> String {
    if platforms.is_empty() { String::new() } else { format!(" on {platforms}") }
}
