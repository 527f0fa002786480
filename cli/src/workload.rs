//! What an apiserver changes in a new pod, beside what webhooks do.

use serde_json::{Value, json};
pub use shared::workload::{KINDS, Kind};

/// Those of an apiserver's defaults that a check can tell. It sets them again after each patch.
pub fn set_defaults(pod: &mut Value) {
    let Some(spec) = pod.get_mut("spec") else { return };
    for volume in objects(spec, "volumes") {
        if volume.as_object().is_some_and(|fields| !fields.values().any(Value::is_object)) {
            volume["emptyDir"] = json!({});
        }
    }
    if spec["hostNetwork"] != true {
        return;
    }
    for list in ["initContainers", "containers"] {
        for port in objects(spec, list).flat_map(|container| objects(container, "ports")) {
            if port["hostPort"].is_null() || port["hostPort"] == 0 {
                port["hostPort"] = port["containerPort"].clone();
            }
        }
    }
}

/// What an apiserver does to a new pod between the mutating and the validating webhooks.
pub fn prepare_for_validation(pod: &mut Value) {
    let unconfined = json!({"type": "Unconfined"});
    let (annotations, spec) = (&pod["metadata"]["annotations"], &pod["spec"]);
    if annotations.is_null()
        || spec["os"]["name"] == "windows"
        || spec["securityContext"]["appArmorProfile"] == unconfined
    {
        return;
    }
    // It copies AppArmor's annotations into their fields. No other value than this one is refused.
    let annotations = annotations.clone();
    for list in ["initContainers", "containers"] {
        for container in objects(&mut pod["spec"], list) {
            let name = container["name"].as_str().unwrap_or_default();
            let key = format!("container.apparmor.security.beta.kubernetes.io/{name}");
            let context = &container["securityContext"];
            let is_open = context.is_null() || context.is_object();
            if annotations[key] == "unconfined" && is_open && context["appArmorProfile"].is_null() {
                container["securityContext"]["appArmorProfile"] = unconfined.clone();
            }
        }
    }
}

/// The maps in the list under `key`.
pub fn objects<'a>(
    parent: &'a mut Value,
    key: &str,
) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    let list = parent.get_mut(key).and_then(Value::as_array_mut);
    list.into_iter().flatten().filter(|item| item.is_object())
}
