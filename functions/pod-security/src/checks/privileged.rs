//! Privileged containers: there may be none.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, container_contexts};
use super::wording::{Wording, containers};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "privileged",
    level: Level::Baseline,
    replaces: None,
    revisions: &[since(0, find)],
    surely,
    word,
};

const FIELD: &str = "securityContext.privileged";

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    container_contexts(pod)
        .filter(|(_, context)| context.privileged)
        .map(|(subject, _)| subject.sets(FIELD, "true"))
        .collect()
}

fn surely() -> Vec<Clause> {
    let is_false = Cel::term("context.privileged == false");
    vec![Clause::ContainerContext(Cel::if_set("context.privileged", is_false))]
}

fn word(findings: &[Finding]) -> Wording {
    Wording {
        reason: "privileged",
        detail: format!("{} must not set {FIELD}=true", containers(findings)),
    }
}
