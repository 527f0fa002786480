//! Capabilities: a container must drop `ALL`, and may add back only `NET_BIND_SERVICE`.

use super::capabilities_baseline;
use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, container_contexts};
use super::wording::{Wording, containers, joined, set_and_missing};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "capabilities_restricted",
    level: Level::Restricted,
    replaces: Some(&capabilities_baseline::CHECK),
    revisions: &[since(22, find), since(25, find).unless(Pod::is_windows)],
    surely,
    word,
};

const FIELD: &str = "securityContext.capabilities.drop";
const ALLOWED: &[&str] = &["NET_BIND_SERVICE"];

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    container_contexts(pod)
        .filter(|(_, context)| !context.capabilities.drops_all())
        .map(|(subject, _)| subject.lacks(FIELD))
        .chain(capabilities_baseline::added_beyond(pod, ALLOWED))
        .collect()
}

fn surely() -> Vec<Clause> {
    let holds = Cel::all([
        Cel::has("context.capabilities"),
        Cel::has("context.capabilities.drop"),
        Cel::is_short("context.capabilities.drop"),
        Cel::term("'ALL' in context.capabilities.drop"),
        capabilities_baseline::surely_adds_only(ALLOWED),
    ]);
    vec![Clause::context_required(), Clause::ContainerContext(holds)]
}

fn word(findings: &[Finding]) -> Wording {
    let (added, kept) = set_and_missing(findings);
    let parts = [
        (!kept.is_empty()).then(|| format!("{} must set {FIELD}=[\"ALL\"]", containers(&kept))),
        (!added.is_empty()).then(|| capabilities_baseline::word(&added).detail),
    ];
    Wording {
        reason: "unrestricted capabilities",
        detail: joined(parts.into_iter().flatten(), "; "),
    }
}
