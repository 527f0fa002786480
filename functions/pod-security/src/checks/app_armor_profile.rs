//! AppArmor: a pod may not opt out of its profile.
//!
//! `securityContext.appArmorProfile.type`, of the pod or a container, may be `RuntimeDefault` or
//! `Localhost`. The annotations that came before it may be empty, `runtime/default` or `localhost/*`.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, Subject, all_contexts};
use super::wording::{Wording, annotations, plural, quoted, values, who};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "appArmorProfile",
    level: Level::Baseline,
    replaces: None,
    revisions: &[since(0, find)],
    surely,
    word,
};

const FIELD: &str = "securityContext.appArmorProfile.type";
const ANNOTATION_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";
const PROFILES: [&str; 2] = ["", "runtime/default"];

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    let fields = all_contexts(pod).filter_map(|(subject, context)| {
        let profile = context.app_armor_profile.as_ref().filter(|profile| !profile.confines())?;
        Some(subject.sets(FIELD, &profile.r#type))
    });
    let annotations = pod
        .metadata
        .annotations
        .iter()
        .filter(|(key, value)| key.starts_with(ANNOTATION_PREFIX) && !confines(value))
        .map(|(key, value)| Subject::Annotation(key).sets("", value));
    fields.chain(annotations).collect()
}

fn confines(profile: &str) -> bool {
    PROFILES.contains(&profile) || profile.starts_with("localhost/")
}

fn surely() -> Vec<Clause> {
    let is_meant = Cel::term(format!("key.startsWith('{ANNOTATION_PREFIX}')"));
    vec![Clause::confines("appArmorProfile"), Clause::profile_annotations(is_meant, &PROFILES)]
}

fn word(findings: &[Finding]) -> Wording {
    let types = values(findings.iter().filter(|finding| finding.field == FIELD));
    let profiles: Vec<_> =
        types.into_iter().map(str::to_owned).chain(annotations(findings)).collect();
    Wording {
        reason: plural(profiles.len(), "forbidden AppArmor profile", "forbidden AppArmor profiles"),
        detail: format!(
            "{} must not set AppArmor profile type to {}",
            who(findings),
            quoted(profiles)
        ),
    }
}
