//! Seccomp: besides the baseline rule, each container needs a profile, its own or the pod's.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, container_contexts};
use super::seccomp_profile_baseline::{self, FIELD};
use super::wording::{Wording, containers, set_and_missing};
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "seccompProfile_restricted",
    level: Level::Restricted,
    replaces: Some(&seccomp_profile_baseline::CHECK),
    revisions: &[since(19, find), since(25, find).unless(Pod::is_windows)],
    surely,
    word,
};

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    let mut findings = seccomp_profile_baseline::find_fields(pod);
    if pod.spec.security_context.seccomp_profile.is_none() {
        let unset =
            container_contexts(pod).filter(|(_, context)| context.seccomp_profile.is_none());
        findings.extend(unset.map(|(subject, _)| subject.lacks(FIELD)));
    }
    findings
}

fn surely() -> Vec<Clause> {
    vec![Clause::required_or_inherited("seccompProfile"), Clause::confines("seccompProfile")]
}

fn word(findings: &[Finding]) -> Wording {
    let (unconfined, unset) = set_and_missing(findings);
    if !unconfined.is_empty() {
        return seccomp_profile_baseline::word(&unconfined);
    }
    let containers = containers(&unset);
    Wording {
        reason: "seccompProfile",
        detail: format!(
            r#"pod or {containers} must set {FIELD} to "RuntimeDefault" or "Localhost""#
        ),
    }
}
