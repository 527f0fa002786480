//! HostProcess: neither the pod nor a container may run as a process of a Windows host.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, all_contexts};
use super::wording::{Wording, who};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "windowsHostProcess",
    level: Level::Baseline,
    replaces: None,
    revisions: &[since(0, find)],
    surely,
    word,
};

const FIELD: &str = "securityContext.windowsOptions.hostProcess";

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    all_contexts(pod)
        .filter(|(_, context)| context.windows_options.host_process)
        .map(|(subject, _)| subject.sets(FIELD, "true"))
        .collect()
}

fn surely() -> Vec<Clause> {
    let field = "context.windowsOptions.hostProcess";
    let is_false = Cel::if_set(field, Cel::term(format!("{field} == false")));
    vec![Clause::AnyContext(Cel::if_set("context.windowsOptions", is_false))]
}

fn word(findings: &[Finding]) -> Wording {
    Wording {
        reason: "hostProcess",
        detail: format!("{} must not set {FIELD}=true", who(findings)),
    }
}
