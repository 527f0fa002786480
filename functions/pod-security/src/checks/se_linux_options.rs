//! SELinux: neither the pod nor a container may set a user or a role, or any but a container type.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, all_contexts};
use super::wording::{Wording, joined, plural, quoted, values, who};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "seLinuxOptions",
    level: Level::Baseline,
    replaces: None,
    revisions: &[
        since(0, |pod| find(pod, &[TYPES_1_0])),
        since(31, |pod| find(pod, &[TYPES_1_0, TYPES_1_31])),
    ],
    surely,
    word,
};

const TYPES_1_0: &[&str] = &["container_t", "container_init_t", "container_kvm_t"];
const TYPES_1_31: &[&str] = &["container_engine_t"];

const TYPE: &str = "securityContext.seLinuxOptions.type";
pub(super) const USER: &str = "securityContext.seLinuxOptions.user";
pub(super) const ROLE: &str = "securityContext.seLinuxOptions.role";

fn find<'a>(pod: &'a Pod, types: &[&[&str]]) -> Vec<Finding<'a>> {
    let mut findings = Vec::new();
    for (subject, context) in all_contexts(pod) {
        let options = &context.se_linux_options;
        for (field, value) in
            [(TYPE, &options.r#type), (USER, &options.user), (ROLE, &options.role)]
        {
            let is_listed = || field == TYPE && types.iter().any(|list| list.contains(&&**value));
            if !value.is_empty() && !is_listed() {
                findings.push(subject.sets(field, value));
            }
        }
    }
    findings
}

fn surely() -> Vec<Clause> {
    let r#type = "context.seLinuxOptions.type";
    let holds = Cel::all([
        !Cel::has("context.seLinuxOptions.user"),
        !Cel::has("context.seLinuxOptions.role"),
        Cel::if_set(r#type, Cel::one_of(r#type, TYPES_1_0)),
    ]);
    vec![Clause::AnyContext(Cel::if_set("context.seLinuxOptions", holds))]
}

fn word(findings: &[Finding]) -> Wording {
    let found = |field| values(findings.iter().filter(|finding| finding.field == field));
    let types = found(TYPE);
    let parts = [
        (!types.is_empty())
            .then(|| format!("{} {}", plural(types.len(), "type", "types"), quoted(&types))),
        (!found(USER).is_empty()).then(|| "user may not be set".to_owned()),
        (!found(ROLE).is_empty()).then(|| "role may not be set".to_owned()),
    ];
    let (who, parts) = (who(findings), joined(parts.into_iter().flatten(), "; "));
    Wording {
        reason: "seLinuxOptions",
        detail: format!("{who} set forbidden securityContext.seLinuxOptions: {parts}"),
    }
}
