//! Running as non-root: `runAsNonRoot` is nowhere false, and true for the pod or each container.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, Subject, all_contexts};
use super::wording::{Wording, containers, set_and_missing, who};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "runAsNonRoot",
    level: Level::Restricted,
    replaces: None,
    revisions: &[since(0, find), since(35, find).unless(Pod::has_user_namespace)],
    surely,
    word,
};

const FIELD: &str = "securityContext.runAsNonRoot";

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    let is_inherited = pod.spec.security_context.run_as_non_root.is_some();
    all_contexts(pod)
        .filter_map(|(subject, context)| match (subject, context.run_as_non_root) {
            (_, Some(false)) => Some(subject.sets(FIELD, "false")),
            (Subject::Container(_), None) if !is_inherited => Some(subject.lacks(FIELD)),
            _ => None,
        })
        .collect()
}

fn surely() -> Vec<Clause> {
    let is_true = Cel::if_set("context.runAsNonRoot", Cel::term("context.runAsNonRoot == true"));
    vec![Clause::required_or_inherited("runAsNonRoot"), Clause::AnyContext(is_true)]
}

fn word(findings: &[Finding]) -> Wording {
    let (set_to_false, unset) = set_and_missing(findings);
    let detail = if set_to_false.is_empty() {
        format!("pod or {} must set {FIELD}=true", containers(&unset))
    } else {
        format!("{} must not set {FIELD}=false", who(&set_to_false))
    };
    Wording { reason: "runAsNonRoot != true", detail }
}
