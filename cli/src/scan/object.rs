//! What a scan needs to know of a stored object beside its pods.

use std::collections::HashSet;
use std::fmt::Display;

use serde::Deserialize;
use serde_json::Value;

/// An object's name, which can be read even where the rest cannot.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub namespace: String,
    pub name: String,
}

impl Identity {
    pub fn of(json: &str) -> Self {
        #[derive(Deserialize)]
        struct Object {
            metadata: Identity,
        }
        serde_json::from_str::<Object>(json).map(|it| it.metadata).unwrap_or_default()
    }

    /// The line that names the object as unread.
    pub fn unread(&self, kind: &str, cause: impl Display) -> String {
        let place = if self.namespace.is_empty() { "" } else { " in " };
        format!("cannot read {kind}/{}{place}{}: {cause}", self.name, self.namespace)
    }
}

/// Whether a built-in object will never start a container again.
pub fn has_finished(kind: &str, status: &Value) -> bool {
    let is_final = |condition: &Value| {
        matches!(condition["type"].as_str(), Some("Complete" | "Failed"))
            && condition["status"] == "True"
    };
    match kind {
        "Pod" => matches!(status["phase"].as_str(), Some("Succeeded" | "Failed")),
        "Job" => status["conditions"].as_array().is_some_and(|all| all.iter().any(is_final)),
        _ => false,
    }
}

/// Whether a ReplicaSet is only its controller's record of an earlier template.
pub fn is_earlier_revision(kind: &str, object: &Value) -> bool {
    kind == "ReplicaSet" && object["spec"]["replicas"] == 0 && controller_of(object).is_some()
}

/// As `Kind/name`.
pub fn controller_of(object: &Value) -> Option<String> {
    let mut owners = object["metadata"]["ownerReferences"].as_array()?.iter();
    let controller = owners.find(|owner| owner["controller"] == true)?;
    Some(format!("{}/{}", controller["kind"].as_str()?, controller["name"].as_str()?))
}

/// Takes a pod's debugging containers out of it, and returns those that have not ended.
pub fn take_debuggers(pod: &mut Value, status: &Value) -> Vec<Value> {
    let statuses = status["ephemeralContainerStatuses"].as_array().into_iter().flatten();
    let ended = statuses.filter(|it| it["state"]["terminated"].is_object());
    let ended: HashSet<_> = ended.map(|it| &it["name"]).collect();
    let Value::Array(mut all) = pod["spec"]["ephemeralContainers"].take() else {
        return Vec::new();
    };
    all.retain(|container| !ended.contains(&container["name"]));
    all
}
