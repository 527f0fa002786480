//! The requests that the endpoints are registered for.

use shared::description::Hook;
use shared::review::Operation::{Create, Update};
use shared::workload;

use crate::settings::Settings;

const PODS: &str = "pods";
const TIMEOUT_SECONDS: u8 = 10;

pub(super) fn for_pods(settings: &Settings) -> Hook {
    let mut hook =
        Hook::new(PODS).on(&[Create, Update], "v1", &["pods", "pods/ephemeralcontainers"]);
    hook.timeout_seconds = TIMEOUT_SECONDS;
    hook.except_namespaces(settings.exempt_namespaces.clone())
}

/// The entry for workloads only warns, so it fails open.
pub(super) fn for_workloads(settings: &Settings) -> Hook {
    let mut hook = workload::on_templates(Hook::new("workloads"));
    hook.fail_closed = false;
    hook.except_namespaces(settings.exempt_namespaces.clone())
}

/// Spares the call for an update that changes no image, such as that of a label or a finalizer.
pub(super) fn prefiltered(hooks: &[Hook]) -> Vec<Hook> {
    let narrowed = |hook: &Hook| {
        let may_differ =
            if hook.name == PODS { images_differ() } else { TEMPLATES_DIFFER.to_owned() };
        hook.clone()
            .only_if("may-change-images", format!("request.operation != 'UPDATE' || {may_differ}"))
    };
    hooks.iter().map(narrowed).collect()
}

/// The templates of a CronJob and a PodTemplate are elsewhere, and always cost a call.
const TEMPLATES_DIFFER: &str = "!has(object.spec) || !has(object.spec.template) || \
    !has(oldObject.spec.template) || object.spec.template != oldObject.spec.template";

fn images_differ() -> String {
    let images = |object: &str, list: &str| {
        let list = format!("{object}.spec.{list}");
        format!(
            "(has({list}) ? {list}.filter(it, has(it.image)).map(it, [it.name, it.image]) : [])"
        )
    };
    let lists = ["containers", "initContainers", "ephemeralContainers", "volumes"];
    lists
        .map(|list| format!("{} != {}", images("object", list), images("oldObject", list)))
        .join(" || ")
}
