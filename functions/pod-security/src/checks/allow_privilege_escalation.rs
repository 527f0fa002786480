//! Privilege escalation: each container must set `allowPrivilegeEscalation` to false.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, container_contexts};
use super::wording::{Wording, containers};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "allowPrivilegeEscalation",
    level: Level::Restricted,
    replaces: None,
    revisions: &[since(8, find), since(25, find).unless(Pod::is_windows)],
    surely,
    word,
};

const FIELD: &str = "securityContext.allowPrivilegeEscalation";

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    container_contexts(pod)
        .filter_map(|(subject, context)| match context.allow_privilege_escalation {
            Some(false) => None,
            Some(true) => Some(subject.sets(FIELD, "true")),
            None => Some(subject.lacks(FIELD)),
        })
        .collect()
}

fn surely() -> Vec<Clause> {
    let field = "context.allowPrivilegeEscalation";
    let is_false = Cel::all([Cel::has(field), Cel::term(format!("{field} == false"))]);
    vec![Clause::context_required(), Clause::ContainerContext(is_false)]
}

fn word(findings: &[Finding]) -> Wording {
    Wording {
        reason: "allowPrivilegeEscalation != false",
        detail: format!("{} must set {FIELD}=false", containers(findings)),
    }
}
