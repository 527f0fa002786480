//! Running as a non-root user: `runAsUser`, of the pod or a container, may not be 0.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, all_contexts};
use super::wording::{Wording, who};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "runAsUser",
    level: Level::Restricted,
    replaces: None,
    revisions: &[since(23, find), since(35, find).unless(Pod::has_user_namespace)],
    surely,
    word,
};

const FIELD: &str = "securityContext.runAsUser";

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    all_contexts(pod)
        .filter(|(_, context)| context.run_as_user == Some(0))
        .map(|(subject, _)| subject.sets(FIELD, "0"))
        .collect()
}

fn surely() -> Vec<Clause> {
    vec![Clause::AnyContext(Cel::if_set("context.runAsUser", Cel::term("context.runAsUser != 0")))]
}

fn word(findings: &[Finding]) -> Wording {
    Wording { reason: "runAsUser=0", detail: format!("{} must not set runAsUser=0", who(findings)) }
}
