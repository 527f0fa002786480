//! Privileged containers: there may be none.

use super::check::{Check, since};
use super::finding::{Finding, container_contexts};
use super::wording::{Wording, containers};
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "privileged",
    level: Level::Baseline,
    replaces: None,
    revisions: &[since(0, find)],
    word,
};

const FIELD: &str = "securityContext.privileged";

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    container_contexts(pod)
        .filter(|(_, context)| context.privileged)
        .map(|(subject, _)| subject.sets(FIELD, "true"))
        .collect()
}

fn word(findings: &[Finding]) -> Wording {
    Wording {
        reason: "privileged",
        detail: format!("{} must not set {FIELD}=true", containers(findings)),
    }
}
