//! Revision rollout: during a canary, a recreated StatefulSet pod stays on its old revision.

use std::collections::HashSet;

use futures_util::future::join;
use serde_json::{Value, json};
use shared::Context;
use shared::cluster::Resource;
use shared::patch::{Edit, WrongShape, items, strategic};
use shared::view::{Metadata, Strings};

use crate::refusal::Refusal;

pub(crate) const STATEFUL_SETS: Resource = Resource::new("apps", "v1", "statefulsets");
pub(crate) const REVISIONS: Resource = Resource::new("apps", "v1", "controllerrevisions");

const ROLL_EXPECTED: &str = "ctrlmesh.kusionstack.io/roll-expected";
const REVISION_LABEL: &str = "controller-revision-hash";

/// Each field that names a class, with the fields that an apiserver's plugins fill in from that
/// class. The plugins run again after a webhook's change, and refuse a pod that has the
/// values of another class.
const FIELDS_FROM_CLASS: [(&str, &[&str]); 2] =
    [("priorityClassName", &["priority", "preemptionPolicy"]), ("runtimeClassName", &["overhead"])];

shared::view! {
    struct StatefulSet {
        metadata: Metadata,
        spec: SetSpec,
    }

    struct SetSpec {
        update_strategy: Strategy,
        volume_claim_templates: Vec<ClaimTemplate>,
    }

    struct Strategy {
        r#type: String,
    }

    struct ClaimTemplate {
        metadata: Metadata,
    }

    struct Plan {
        update_revision: String,
        pod_revision: Strings,
    }

    struct Revision {
        data: Value,
    }
}

/// A StatefulSet's annotation cannot be read. Its pod stays on the new revision, with a warning.
#[derive(Debug, thiserror::Error)]
#[error("annotation {ROLL_EXPECTED} of StatefulSet {stateful_set} is ignored: it is malformed")]
pub(crate) struct MalformedPlan {
    stateful_set: String,
    source: serde_json::Error,
}

/// Moves `pod` to the revision that its StatefulSet expects, if any.
pub(crate) async fn restore(
    context: &Context<'_>,
    namespace: &str,
    metadata: &mut Metadata,
    pod: &mut Value,
) -> Result<Option<MalformedPlan>, Refusal> {
    let Some(owner) = stateful_set_of(metadata) else { return Ok(None) };
    let set: StatefulSet = context
        .get(STATEFUL_SETS, Some(namespace), owner)
        .await
        .map_err(|e| Refusal::of_call(format!("cannot get StatefulSet {namespace}/{owner}:"), e))?;
    let plan = set.metadata.annotations.get(ROLL_EXPECTED);
    let Some(plan) = plan.filter(|_| set.spec.update_strategy.r#type == "OnDelete") else {
        return Ok(None);
    };
    let plan: Plan = match serde_json::from_str(plan) {
        Ok(plan) => plan,
        Err(source) => return Ok(Some(MalformedPlan { stateful_set: owner.to_owned(), source })),
    };
    let current = metadata.label(REVISION_LABEL);
    let expected = plan.pod_revision.get(&metadata.name).map_or("", String::as_str);
    if plan.update_revision.is_empty() || expected.is_empty() || expected == current {
        return Ok(None);
    }

    let get = |name| context.get::<Revision>(REVISIONS, Some(namespace), name);
    let (to, from) = join(get(expected), get(current)).await;
    let to = to.map_err(|error| {
        Refusal::of_call(format!("cannot find old ControllerRevision {expected}:"), error)
    })?;
    let from = from.map_err(|error| {
        let pod = format!("{namespace}/{}", metadata.name);
        Refusal::of_call(format!("cannot find ControllerRevision {current} by pod {pod}:"), error)
    })?;
    let (from, to) = (template(current, &from, &set)?, template(expected, &to, &set)?);
    for (class, derived) in FIELDS_FROM_CLASS {
        if from["spec"][class] != to["spec"][class] {
            pod.map_at(&["spec"])?.retain(|field, _| !derived.contains(&field.as_str()));
        }
    }
    strategic::rebase(pod, &from, &to).map_err(|error| Refusal::Rollout {
        revision: expected.to_owned(),
        source: error.into(),
    })?;

    pod.set_label(REVISION_LABEL, expected)?;
    metadata.labels.0.insert(REVISION_LABEL.to_owned(), expected.to_owned());
    Ok(None)
}

/// The name of the pod's StatefulSet. Other groups than `apps` have that kind too, but their
/// revisions differ.
fn stateful_set_of(metadata: &Metadata) -> Option<&str> {
    let owner = metadata.controller()?;
    (owner.kind() == "StatefulSet" && owner.api_version().starts_with("apps/"))
        .then_some(owner.name())
}

/// A revision's pod spec, without the volumes in whose place the StatefulSet puts its claims.
fn template(name: &str, revision: &Revision, set: &StatefulSet) -> Result<Value, Refusal> {
    let mut spec = revision.data["spec"]["template"]["spec"].clone();
    if items(&spec["containers"]).is_empty() {
        return Err(Refusal::new(format!("ControllerRevision {name} holds no pod template")));
    }
    if let Some(Value::Array(volumes)) = spec.get_mut("volumes") {
        let claims = set.spec.volume_claim_templates.iter();
        let claims: HashSet<_> = claims.map(|claim| Some(&*claim.metadata.name)).collect();
        volumes.retain(|volume| !claims.contains(&volume["name"].as_str()));
    }
    for list in ["containers", "initContainers"] {
        if let Some(Value::Array(containers)) = spec.get_mut(list) {
            containers.iter_mut().try_for_each(default_requests)?;
        }
    }
    Ok(json!({"spec": spec}))
}

/// An apiserver takes a missing request from its limit, in a pod but not in a template. Unless the
/// patch moves those too, the pod could request more than its restored limit.
fn default_requests(container: &mut Value) -> Result<(), WrongShape> {
    let limits = container["resources"]["limits"].as_object().cloned();
    for (resource, limit) in limits.unwrap_or_default() {
        container.map_at(&["resources", "requests"])?.entry(resource).or_insert(limit);
    }
    Ok(())
}
