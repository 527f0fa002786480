//! Capabilities: a container may add only those that runtimes grant by default, less `NET_RAW`.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, container_contexts};
use super::wording::{Wording, containers, quoted, values};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "capabilities_baseline",
    level: Level::Baseline,
    replaces: None,
    revisions: &[since(0, find)],
    surely,
    word,
};

const FIELD: &str = "securityContext.capabilities.add";
pub(super) const ALLOWED: &[&str] = &[
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    added_beyond(pod, ALLOWED).collect()
}

pub(super) fn added_beyond<'a>(
    pod: &'a Pod,
    allowed: &'static [&str],
) -> impl Iterator<Item = Finding<'a>> {
    container_contexts(pod).flat_map(move |(subject, context)| {
        let forbidden = context.capabilities.added().filter(move |name| !allowed.contains(name));
        forbidden.map(move |name| subject.sets(FIELD, name))
    })
}

fn surely() -> Vec<Clause> {
    let adds_allowed = surely_adds_only(ALLOWED);
    vec![Clause::ContainerContext(Cel::if_set("context.capabilities", adds_allowed))]
}

/// For a `context` that has capabilities.
pub(super) fn surely_adds_only(allowed: &[&str]) -> Cel {
    Cel::each("context.capabilities.add", "name", Cel::one_of("name", allowed))
}

pub(super) fn word(findings: &[Finding]) -> Wording {
    let (containers, names) = (containers(findings), quoted(values(findings)));
    Wording {
        reason: "non-default capabilities",
        detail: format!("{containers} must not include {names} in {FIELD}"),
    }
}
