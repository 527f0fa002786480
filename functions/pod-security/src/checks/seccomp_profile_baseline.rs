//! Seccomp: a pod may not opt out of its profile.
//!
//! `securityContext.seccompProfile.type`, of the pod or a container, may be `RuntimeDefault` or
//! `Localhost`. Before v1.19 annotations count instead, and may be `runtime/default`,
//! `docker/default` or `localhost/*`.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, Subject, all_contexts};
use super::wording::{Wording, annotations, joined, plural, quoted, values, who};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "seccompProfile_baseline",
    level: Level::Baseline,
    replaces: None,
    revisions: &[since(0, find_annotations), since(19, find_fields)],
    surely,
    word,
};

pub(super) const FIELD: &str = "securityContext.seccompProfile.type";
pub(crate) const POD_SECCOMP_ANNOTATION: &str = "seccomp.security.alpha.kubernetes.io/pod";
pub(crate) const CONTAINER_SECCOMP_PREFIX: &str = "container.seccomp.security.alpha.kubernetes.io/";
const PROFILES: [&str; 2] = ["runtime/default", "docker/default"];

fn find_annotations(pod: &Pod) -> Vec<Finding<'_>> {
    let names = LazyCell::new(|| pod.containers().map(|it| &*it.name).collect::<HashSet<_>>());
    let applies = |key: &str| match key.strip_prefix(CONTAINER_SECCOMP_PREFIX) {
        Some(name) => names.contains(name),
        None => key == POD_SECCOMP_ANNOTATION,
    };
    let confines = |profile: &str| PROFILES.contains(&profile) || profile.starts_with("localhost/");
    let found =
        pod.metadata.annotations.iter().filter(|(key, value)| !confines(value) && applies(key));
    found.map(|(key, value)| Subject::Annotation(key).sets("", value)).collect()
}

pub(super) fn find_fields(pod: &Pod) -> Vec<Finding<'_>> {
    let findings = all_contexts(pod).filter_map(|(subject, context)| {
        let profile = context.seccomp_profile.as_ref().filter(|profile| !profile.confines())?;
        Some(subject.sets(FIELD, &profile.r#type))
    });
    findings.collect()
}

fn surely() -> Vec<Clause> {
    let is_meant = Cel::any([
        Cel::one_of("key", &[POD_SECCOMP_ANNOTATION]),
        Cel::term(format!("key.startsWith('{CONTAINER_SECCOMP_PREFIX}')")),
    ]);
    vec![Clause::confines("seccompProfile"), Clause::profile_annotations(is_meant, &PROFILES)]
}

pub(super) fn word(findings: &[Finding]) -> Wording {
    let annotations = annotations(findings);
    let detail = if annotations.is_empty() {
        format!("{} must not set {FIELD} to {}", who(findings), quoted(values(findings)))
    } else {
        let noun = plural(annotations.len(), "annotation", "annotations");
        format!("forbidden {noun} {}", joined(annotations, ", "))
    };
    Wording { reason: "seccompProfile", detail }
}
