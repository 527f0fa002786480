//! The checks of `image-policy`, each with its line and its remedy.

use std::collections::BTreeMap;

use images::{Checker, Pod, Unjudged};
use serde_json::Value;
use shared::quote::Quoted;

use super::lines::Lines;
use super::manifest::Workload;
use super::report::{Outcome, Violation};
use crate::online::{self, Online};

pub struct ImageChecks {
    pub checker: Checker,
    pub online: Online,
}

impl ImageChecks {
    /// Adds to `outcome` what is wrong with the images of `pod`, as the mutators have left it.
    pub async fn judge(&self, workload: &Workload, pod: &Value, outcome: &mut Outcome) {
        let namespace = &workload.manifest.namespace;
        let Ok(pod) = <Pod as serde::Deserialize>::deserialize(pod) else {
            let is_allowed = outcome.allowed && self.checker.only_warns();
            if !self.checker.exempts(namespace) {
                outcome.refuse_by("image", "its images cannot be read".to_owned());
                outcome.allowed = is_allowed;
            }
            return;
        };
        let judgement = self.checker.judge(namespace, &pod.images(), self.online.lookups()).await;
        let lines = Lines::of(workload);
        outcome.allowed &= judgement.violations.is_empty() || self.checker.only_warns();
        outcome.violations.extend(judgement.violations.into_iter().map(|it| {
            Violation {
                check: it.check.as_str().into(),
                reason: it.check.as_str().into(),
                detail: format!("{} {}", it.subject, it.problem),
                line: lines
                    .item(it.subject.list, it.subject.name)
                    .map_or(outcome.line, |item| item.nearest(["image", "reference"]).line()),
                is_of_standards: false,
                remedy: it.remedy,
            }
        }));
        outcome.warnings.extend(judgement.warnings.iter().map(ToString::to_string));
        outcome.warnings.extend(judgement.notices);
        outcome.needs_exception |= !judgement.exceptions.is_empty();
        outcome.exceptions.extend(judgement.exceptions.iter().map(|it| format!("images.{it}")));
        outcome.has_failed_lookup |= judgement.unjudged.iter().any(|it| it.failure.is_some());
        outcome.not_judged.extend(not_judged(&judgement.unjudged));
    }
}

/// One entry for each image and reason.
fn not_judged(unjudged: &[Unjudged]) -> impl Iterator<Item = String> {
    let mut checks = BTreeMap::<_, Vec<_>>::new();
    for it in unjudged {
        let names = checks.entry((it.subject.image, online::reason(it))).or_default();
        if !names.contains(&it.check.as_str()) {
            names.push(it.check.as_str());
        }
    }
    checks.into_iter().map(|((image, reason), names)| {
        format!("image-policy: {} of {}: {reason}", names.join(", "), Quoted(image))
    })
}
