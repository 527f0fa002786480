//! `namespaceObject`.

use ravelin_cel::Value;
use serde_json::{Map, Value as Json, json};
use shared::Context;
use shared::cluster::{ClusterError, Resource};

/// The metadata that an apiserver shows to expressions.
const METADATA: [&str; 11] = [
    "name",
    "generateName",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "labels",
    "annotations",
    "finalizers",
];

shared::view! {
    struct Namespace {
        metadata: Map<String, Json>,
        spec: Map<String, Json>,
        status: Map<String, Json>,
    }
}

pub(crate) async fn look_up(name: &str, context: &Context<'_>) -> Result<Value, ClusterError> {
    let Namespace { mut metadata, spec, status } =
        context.get(Resource::NAMESPACES, None, name).await?;
    // Any other JSON would pass for a namespace without labels.
    if !metadata.contains_key("name") {
        return Err(ClusterError::Malformed(Resource::NAMESPACES.plural));
    }
    metadata.retain(|key, _| METADATA.contains(&key.as_str()));
    Ok((&json!({"metadata": metadata, "spec": spec, "status": status})).into())
}
