//! `RetainNLBOnDelete: false`, by garbage collection.
//!
//! The cloud refuses to delete what is still in use. So an NLB is owned by its Services as well as
//! by the set, and an EIP by its NLB, and each is collected only after those are gone.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use shared::cluster::Resource;
use shared::patch::text;
use shared::view::{Metadata, OwnerReference};

use super::stored::{EIP_POOL, EIPS, NLBS, StoredObjects};
use crate::network::{Admission, PluginError};
use crate::objects::{API_VERSION, SET_KIND, api_version};
use crate::plugins::alibaba::auto_parameters::balancer_name;

/// An owner that is not the controller.
pub(super) fn reference(api_version: &str, kind: &str, name: &str, uid: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": uid})
}

/// Gives each NLB and EIP its owners, or takes them away if it is to be retained.
pub(super) async fn update(
    admission: &Admission<'_>,
    set: &Metadata,
    stored: &StoredObjects,
    is_retained: bool,
) -> Result<(), PluginError> {
    let with_set = |mut others: Vec<Value>| {
        others.insert(0, reference(API_VERSION, SET_KIND, &set.name, &set.uid));
        if is_retained { Vec::new() } else { others }
    };
    let mut services = HashMap::<_, Vec<_>>::new();
    for (name, service) in stored.services.iter().filter(|_| !is_retained) {
        let owner = reference("v1", "Service", name, &service.uid);
        services.entry(service.balancer_id.as_str()).or_default().push(owner);
    }
    for (name, nlb) in &stored.nlbs {
        let services = stored.balancer_id(name).and_then(|id| services.remove(id));
        set_owners(admission, NLBS, &nlb.metadata, with_set(services.unwrap_or_default())).await?;
    }
    for eip in stored.eips.values() {
        let nlb = nlb_of(&eip.metadata, set, stored);
        let nlb = nlb.map(|it| reference(&api_version(NLBS), "NLB", &it.name, &it.uid));
        set_owners(admission, EIPS, &eip.metadata, with_set(Vec::from_iter(nlb))).await?;
    }
    Ok(())
}

fn nlb_of<'a>(eip: &Metadata, set: &Metadata, stored: &'a StoredObjects) -> Option<&'a Metadata> {
    let label = |key| eip.label(&format!("{EIP_POOL}-{key}"));
    let balancer = label("index").split_once('-')?.0.parse().ok()?;
    Some(&stored.nlbs.get(&balancer_name(&set.name, label("eip-isp-type"), balancer))?.metadata)
}

/// Owners of other kinds, and a controller, are someone else's, and stay.
async fn set_owners(
    admission: &Admission<'_>,
    resource: Resource,
    object: &Metadata,
    wanted: Vec<Value>,
) -> Result<(), PluginError> {
    let is_ours =
        |it: &&OwnerReference| !it.controller && [SET_KIND, "Service", "NLB"].contains(&it.kind());
    let (ours, others): (Vec<_>, Vec<_>) = object.owner_references.iter().partition(is_ours);
    let present: HashSet<_> = ours.iter().map(|owner| owner.uid.as_str()).collect();
    let is_done = present == wanted.iter().map(|owner| text(&owner["uid"])).collect();
    if is_done || object.is_terminating() {
        return Ok(());
    }
    let owners: Vec<_> = others.iter().map(|owner| owner.to_value()).chain(wanted).collect();
    admission.patch(resource, object, json!({"metadata": {"ownerReferences": owners}})).await
}
