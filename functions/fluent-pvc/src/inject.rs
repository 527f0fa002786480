//! What a FluentPVC adds to a pod.

use serde_json::{Value, json};
use shared::patch::{Edit, WrongShape, named};

use crate::api::{BINDING_LABEL, Template};

const VOLUMES: &[&str] = &["spec", "volumes"];
const CONTAINERS: &[&str] = &["spec", "containers"];

/// Whether this admission has injected the pod before.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Invocation {
    /// The template's volumes, sidecar and mounts replace the pod's of the same names.
    First,
    /// Only what is missing is added: other mutators and defaulting have edited the rest since.
    Repeated,
}

pub(crate) fn inject(
    pod: &mut Value,
    template: &Template,
    claim: &str,
    invocation: Invocation,
) -> Result<(), WrongShape> {
    pod.set_label(BINDING_LABEL, claim)?;

    let volume = &template.pvc_volume_name;
    let claim_volume = json!({"name": volume, "persistentVolumeClaim": {"claimName": claim}});
    let volumes = template.common_volumes.iter().chain([&claim_volume]);
    let sidecar = (CONTAINERS, &template.sidecar_container_template);
    for (list, item) in volumes.map(|volume| (VOLUMES, volume)).chain([sidecar]) {
        match invocation {
            Invocation::First => pod.upsert(list, item.clone())?,
            Invocation::Repeated => pod.add_if_absent(list, item)?,
        }
    }

    let mounts = mounts_by_volume(template);
    for container in pod.list_at(CONTAINERS)? {
        for (volume, mounts) in &mounts {
            if invocation == Invocation::First
                || named(&container["volumeMounts"], volume).is_none()
            {
                container.set_mounts(volume, mounts.clone())?;
            }
        }
        for variable in &template.common_envs {
            container.add_if_absent(&["env"], variable)?;
        }
    }
    Ok(())
}

/// The mounts that every container gets, in the template's order, with the claim's last.
fn mounts_by_volume(template: &Template) -> Vec<(&str, Vec<Value>)> {
    let claim_volume = template.pvc_volume_name.as_str();
    let mut groups = Vec::<(&str, Vec<Value>)>::new();
    for mount in &template.common_volume_mounts {
        let volume = mount["name"].as_str().unwrap_or_default();
        match groups.iter_mut().find(|(known, _)| *known == volume) {
            Some((_, mounts)) => mounts.push(mount.clone()),
            None if volume != claim_volume => groups.push((volume, vec![mount.clone()])),
            None => {}
        }
    }
    let claim_mount = json!({"name": claim_volume, "mountPath": template.pvc_volume_mount_path});
    groups.push((claim_volume, vec![claim_mount]));
    groups
}
