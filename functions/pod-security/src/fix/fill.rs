//! Which unset fields can be filled in without overriding a choice or making a pod invalid.

use std::collections::HashSet;
use std::time::SystemTime;

use serde_json::{Value, json};
use shared::Status;
use shared::patch::{Edit, WrongShape};

use crate::cel::Cel;
use crate::checks::{CONTAINER_SECCOMP_PREFIX, POD_SECCOMP_ANNOTATION, Subject, surely, wording};
use crate::evaluator::Evaluator;
use crate::pod::{Container, Pod};
use crate::policy::{Level, Policy, Version};
use crate::settings::{FixSettings, Settings};

impl Settings {
    /// Does to a new pod what `pod-security-fix` would without `warnOnly`, and describes each change.
    pub fn fix(&self, namespace: &str, pod: &mut Value) -> Result<Vec<String>, Status> {
        new_containers(self, &Pod::default(), namespace, pod)
    }

    /// The settings of the fix, if it is on in `namespace`.
    pub(super) fn fix_in(&self, namespace: &str) -> Option<&FixSettings> {
        let fix = self.fix.as_ref().filter(|fix| fix.namespaces.contains(namespace));
        fix.filter(|_| !self.exempts_namespace(namespace))
    }
}

/// Fixes the containers that are not in `stored`, since the others can no longer change.
pub(super) fn new_containers(
    settings: &Settings,
    stored: &Pod,
    namespace: &str,
    object: &mut Value,
) -> Result<Vec<String>, Status> {
    let Some(fix) = settings.fix_in(namespace) else { return Ok(Vec::new()) };
    let pod = Pod::deserialize(&*object).map_err(|_| Status::new(400, "failed to decode pod"))?;
    if settings.exempts_pod(&pod) || is_skipped(&pod, object) {
        return Ok(Vec::new());
    }
    let mut evaluator = settings.evaluator(namespace, SystemTime::now());
    Ok(unset_fields(fix, &mut evaluator, &pod, stored, object)?)
}

/// True of an `object` only if there is nothing to fill in. It assumes `runAsNonRoot`, so that it
/// stays true when the registration lags behind that setting.
pub(super) fn surely_changes_nothing() -> Cel {
    surely::passes_controls(|control| safe_default(control, true).is_some(), "object")
}

/// Windows has none of these settings, and a mirror pod only reports what a kubelet already runs.
fn is_skipped(pod: &Pod, object: &Value) -> bool {
    let contexts = pod.containers().map(|container| &container.security_context);
    pod.is_windows()
        || object["spec"]["nodeSelector"]["kubernetes.io/os"] == "windows"
        || contexts.chain([&pod.spec.security_context]).any(|it| it.windows_options.host_process)
        || pod.metadata.annotations.contains_key("kubernetes.io/config.mirror")
}

/// Fills in what `restricted` misses and no exception excuses, and describes each change.
fn unset_fields(
    fix: &FixSettings,
    evaluator: &mut Evaluator,
    pod: &Pod,
    stored: &Pod,
    object: &mut Value,
) -> Result<Vec<String>, WrongShape> {
    let restricted = Policy { level: Level::Restricted, version: Version::Latest };
    let stored: HashSet<_> = stored.containers().map(|container| &container.name).collect();
    let mut changes = Vec::new();
    for violation in evaluator.violations(pod, restricted) {
        let Some(SafeDefault { value, is_safe }) =
            safe_default(violation.control(), fix.run_as_non_root)
        else {
            continue;
        };
        let mut filled = Vec::new();
        for finding in violation.findings.iter().filter(|finding| finding.value.is_none()) {
            let Subject::Container(container) = finding.subject else { continue };
            // A privileged container has asked for everything that the fix would take away.
            if !container.security_context.privileged
                && !stored.contains(&container.name)
                && is_safe(pod, container)
                && let Some((list, index)) = pod.place_of(container)
            {
                let path: Vec<_> = finding.field.split('.').collect();
                let (key, parents) = path.split_last().expect("splitting gives at least one part");
                object["spec"][list][index].map_at(parents)?.insert((*key).into(), value.clone());
                filled.push(finding.clone());
            }
        }
        if let Some(first) = filled.first() {
            changes.push(format!(
                "set {}={value} in {}",
                first.field,
                wording::containers(&filled)
            ));
        }
    }
    Ok(changes)
}

/// The value for an unset field.
struct SafeDefault {
    value: Value,
    /// Whether the container still works, and keeps its author's choices, with the value set.
    is_safe: fn(&Pod, &Container) -> bool,
}

fn safe_default(control: &str, run_as_non_root: bool) -> Option<SafeDefault> {
    Some(match control {
        "allowPrivilegeEscalation" => {
            SafeDefault { value: json!(false), is_safe: may_forbid_escalation }
        }
        "capabilities" => SafeDefault { value: json!(["ALL"]), is_safe: may_drop_all },
        "runAsNonRoot" if run_as_non_root => {
            SafeDefault { value: json!(true), is_safe: may_forbid_root }
        }
        "seccompProfile" => SafeDefault { value: json!("RuntimeDefault"), is_safe: may_confine },
        _ => return None,
    })
}

/// An apiserver refuses `allowPrivilegeEscalation: false` beside `SYS_ADMIN`.
fn may_forbid_escalation(_: &Pod, container: &Container) -> bool {
    !adds(container, "SYS_ADMIN")
}

/// Runtimes add `ALL` before they drop, so dropping it would undo the addition.
fn may_drop_all(_: &Pod, container: &Container) -> bool {
    container.security_context.capabilities.drop.is_empty() && !adds(container, "ALL")
}

fn adds(container: &Container, capability: &str) -> bool {
    let mut added = container.security_context.capabilities.added();
    added.any(|name| name.trim_start_matches("CAP_").eq_ignore_ascii_case(capability))
}

/// A kubelet refuses to start a container that has `runAsNonRoot` and user 0.
fn may_forbid_root(pod: &Pod, container: &Container) -> bool {
    container.security_context.run_as_user.or(pod.spec.security_context.run_as_user) != Some(0)
}

/// The old annotations state a profile too, and an apiserver refuses a field that differs.
fn may_confine(pod: &Pod, container: &Container) -> bool {
    let annotations = &pod.metadata.annotations;
    let own = annotations.get(&format!("{CONTAINER_SECCOMP_PREFIX}{}", container.name));
    let stated = own.or_else(|| annotations.get(POD_SECCOMP_ANNOTATION));
    stated.is_none_or(|profile| matches!(&**profile, "runtime/default" | "docker/default"))
}
