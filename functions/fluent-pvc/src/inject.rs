//! What a FluentPVC adds to a pod.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use shared::patch::{Edit, WrongShape, text};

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
    merge(pod.list_at(VOLUMES)?, volumes, invocation);
    merge(pod.list_at(CONTAINERS)?, [&template.sidecar_container_template], invocation);

    let claim_mount = json!({"name": volume, "mountPath": template.pvc_volume_mount_path});
    let others = template.common_volume_mounts.iter().filter(|mount| mount["name"] != *volume);
    let mounts = Mounts::of(others.chain([&claim_mount]));
    for container in pod.list_at(CONTAINERS)? {
        mounts.merge_into(container.list_at(&["volumeMounts"])?, invocation);
        if !template.common_envs.is_empty() {
            add_variables(container.list_at(&["env"])?, &template.common_envs);
        }
    }
    Ok(())
}

/// A container's own variable wins. The common one goes in front of it only if it builds on that.
fn add_variables(env: &mut Vec<Value>, common: &[Value]) {
    if env.iter().any(builds_on_earlier) {
        let mut by_name: BTreeMap<_, _> =
            common.iter().rev().map(|it| (text(&it["name"]), it)).collect();
        for own in std::mem::take(env) {
            let base = by_name.remove(text(&own["name"]));
            env.extend(base.filter(|base| **base != own && builds_on_earlier(&own)).cloned());
            env.push(own);
        }
    }
    merge(env, common, Invocation::Repeated);
}

/// Whether a kubelet expands, or may fall back to, an earlier variable of this one's name.
fn builds_on_earlier(variable: &Value) -> bool {
    let (name, value) = (text(&variable["name"]), text(&variable["value"]));
    let mut references = value.split("$(").skip(1).filter_map(|rest| rest.split_once(')'));
    let mut sources = variable["valueFrom"].as_object().into_iter().flat_map(|it| it.values());
    references.any(|(referred, _)| referred == name) || sources.any(|it| it["optional"] == true)
}

/// Adds each of `wanted` to the end of `list`, unless an item there has its name. On the first
/// invocation it replaces that item.
fn merge<'a>(
    list: &mut Vec<Value>,
    wanted: impl IntoIterator<Item = &'a Value, IntoIter: Clone>,
    invocation: Invocation,
) {
    let wanted = wanted.into_iter();
    let mut places = BTreeMap::new();
    places.extend(wanted.clone().map(|item| (text(&item["name"]), None)));
    for (index, item) in list.iter().enumerate() {
        if let Some(place) = places.get_mut(text(&item["name"])) {
            place.get_or_insert(index);
        }
    }
    for item in wanted {
        match places.entry(text(&item["name"])).or_default() {
            Some(index) if invocation == Invocation::First => list[*index] = item.clone(),
            Some(_) => {}
            place => {
                *place = Some(list.len());
                list.push(item.clone());
            }
        }
    }
}

/// The mounts that every container gets.
#[derive(Default)]
struct Mounts<'a> {
    /// The mounts of each volume, in the order in which the volumes are first named.
    groups: Vec<Vec<&'a Value>>,
    group_of_volume: BTreeMap<&'a str, usize>,
}

impl<'a> Mounts<'a> {
    fn of(mounts: impl Iterator<Item = &'a Value>) -> Self {
        let mut all = Self::default();
        for mount in mounts {
            let group = *all.group_of_volume.entry(text(&mount["name"])).or_insert_with(|| {
                all.groups.push(Vec::new());
                all.groups.len() - 1
            });
            all.groups[group].push(mount);
        }
        all
    }

    /// A volume's mounts go to the end of `list`, unless it mounts that volume. On the first
    /// invocation they replace its mounts of that volume, where the first one was.
    fn merge_into(&self, list: &mut Vec<Value>, invocation: Invocation) {
        let mut missing: Vec<_> = self.groups.iter().map(Some).collect();
        for own in std::mem::take(list) {
            let group = self.group_of_volume.get(text(&own["name"]));
            match group.map(|&group| missing[group].take()) {
                Some(ours) if invocation == Invocation::First => {
                    list.extend(ours.into_iter().flatten().copied().cloned());
                }
                _ => list.push(own),
            }
        }
        list.extend(missing.into_iter().flatten().flatten().copied().cloned());
    }
}
