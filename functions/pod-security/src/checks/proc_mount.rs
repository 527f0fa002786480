//! `/proc` mount type: a container's `procMount` may only be `Default`.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, container_contexts};
use super::wording::{Wording, containers, quoted, values};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "procMount",
    level: Level::Baseline,
    replaces: None,
    revisions: &[since(0, find), since(35, find).unless(Pod::has_user_namespace)],
    surely,
    word,
};

const FIELD: &str = "securityContext.procMount";

pub(super) fn find(pod: &Pod) -> Vec<Finding<'_>> {
    let findings = container_contexts(pod).filter_map(|(subject, context)| {
        let mount = context.proc_mount.as_ref().filter(|&mount| mount != "Default")?;
        Some(subject.sets(FIELD, mount))
    });
    findings.collect()
}

pub(super) fn surely() -> Vec<Clause> {
    let is_default = Cel::term("context.procMount == 'Default'");
    vec![Clause::ContainerContext(Cel::if_set("context.procMount", is_default))]
}

pub(super) fn word(findings: &[Finding]) -> Wording {
    let (containers, mounts) = (containers(findings), quoted(values(findings)));
    Wording {
        reason: "procMount",
        detail: format!("{containers} must not set {FIELD} to {mounts}"),
    }
}
