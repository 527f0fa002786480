//! Host namespaces: `hostNetwork`, `hostPID` and `hostIPC` may not be true.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, Subject};
use super::wording::{Wording, joined};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "hostNamespaces",
    level: Level::Baseline,
    replaces: None,
    revisions: &[since(0, find)],
    surely,
    word,
};

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    let spec = &pod.spec;
    [("hostNetwork", spec.host_network), ("hostPID", spec.host_pid), ("hostIPC", spec.host_ipc)]
        .into_iter()
        .filter(|&(_, is_shared)| is_shared)
        .map(|(field, _)| Subject::Pod.sets(field, "true"))
        .collect()
}

fn surely() -> Vec<Clause> {
    let fields = ["spec.hostNetwork", "spec.hostPID", "spec.hostIPC"];
    fields.map(|field| Clause::Spec(!Cel::has(field))).into()
}

fn word(findings: &[Finding]) -> Wording {
    let settings = findings.iter().map(|finding| format!("{}=true", finding.field));
    Wording { reason: "host namespaces", detail: joined(settings, ", ") }
}
