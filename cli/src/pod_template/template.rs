//! One pod template, and the pod that it stands for.

use std::collections::HashSet;
use std::time::SystemTime;

use pod_security::{Evaluator, Refusal, Settings};
use serde_json::{Value, json};
use shared::yaml::Node;

use crate::workload::{self, Kind};

/// What a report says of a partial template.
pub const ONLY_IN_PART: &str =
    "its controller completes this pod template, so only the fields that it sets are judged";

pub struct PodTemplate {
    /// The keys and indices that lead from the object to the pod's spec. Never empty.
    pub spec: Vec<String>,
    pub shape: Shape,
}

#[derive(Clone, Copy)]
pub enum Shape {
    BuiltIn(&'static Kind),
    /// A pod's spec in a custom resource, with an image for each container.
    Whole,
    /// Fields of a pod's spec, which a controller adds to one of its own.
    Partial,
    /// One container, for which a controller writes the pod.
    Container,
}

impl PodTemplate {
    pub fn of(kind: &'static Kind) -> Self {
        let spec = kind.template.iter().chain(&["spec"]).map(|&key| key.to_owned()).collect();
        Self { spec, shape: Shape::BuiltIn(kind) }
    }

    /// `None` in a custom resource.
    pub fn kind(&self) -> Option<&'static Kind> {
        if let Shape::BuiltIn(kind) = self.shape { Some(kind) } else { None }
    }

    pub fn is_partial(&self) -> bool {
        matches!(self.shape, Shape::Partial | Shape::Container)
    }

    /// The path to the map that holds the spec.
    pub fn parent(&self) -> &[String] {
        &self.spec[..self.spec.len() - 1]
    }

    /// Takes the pod out of `object`, as it is before any mutating webhook.
    pub fn take_pod(&self, object: &mut Value) -> Option<Value> {
        let parent =
            self.parent().iter().try_fold(&mut *object, |value, step| child(value, step))?;
        let spec = child(parent, self.spec.last()?).map(Value::take).filter(Value::is_object)?;
        let metadata = child(parent, "metadata").filter(|_| self.has_metadata()).map(Value::take);
        let mut pod = self.pod(spec, metadata);
        if self.kind().is_some_and(|kind| kind.name == "StatefulSet") {
            mount_claims(&mut pod, &object["spec"]["volumeClaimTemplates"]);
        }
        Some(pod)
    }

    /// Copies the pod out of a custom resource, and none of its other templates.
    pub fn copy_pod(&self, object: &Node) -> Value {
        let metadata =
            object.nearest(self.parent()).get("metadata").filter(|_| self.has_metadata());
        self.pod(object.nearest(&self.spec).to_value(), metadata.map(Node::to_value))
    }

    /// Beside a custom resource's own spec stands its own metadata, and not the pod's.
    fn has_metadata(&self) -> bool {
        self.kind().is_some() || matches!(&self.spec[..], [_, .., last] if last == "spec")
    }

    fn pod(&self, spec: Value, metadata: Option<Value>) -> Value {
        let mut pod = json!({"apiVersion": "v1", "kind": "Pod"});
        pod["metadata"] = metadata.filter(Value::is_object).unwrap_or_else(|| json!({}));
        pod["spec"] = match self.shape {
            Shape::Container => json!({"containers": [spec]}),
            // A chart's values may mix a container's fields with its pod's.
            Shape::Partial if has_container_context(&spec) && spec["containers"].is_null() => {
                let (container, mut spec) =
                    (json!({"securityContext": spec["securityContext"]}), spec);
                spec["containers"] = json!([container]);
                spec
            }
            _ => spec,
        };
        // A chart's values often give an image as a map of its parts.
        for list in ["initContainers", "containers"].iter().filter(|_| self.is_partial()) {
            let containers = workload::objects(&mut pod["spec"], list);
            containers
                .filter(|it| !it["image"].is_string())
                .for_each(|it| it["image"] = Value::Null);
        }
        workload::set_defaults(&mut pod);
        pod
    }

    pub fn evaluator<'a>(
        &self,
        settings: &'a Settings,
        namespace: &'a str,
        now: SystemTime,
    ) -> Evaluator<'a> {
        let evaluator = settings.evaluator(namespace, now);
        if self.kind().is_some() { evaluator } else { evaluator.for_template() }
    }

    /// `refusal`, without the fields that a partial template leaves for its controller to set.
    pub fn without_unset<'p>(&self, refusal: Option<Refusal<'p>>) -> Option<Refusal<'p>> {
        refusal?.retain(|finding| !self.is_partial() || finding.value.is_some())
    }
}

/// Keys and indices as one path, such as `spec.jobs[0].template`.
pub fn spell(path: &[String]) -> String {
    let step = |step: &String| match step.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{step}"),
    };
    path.iter().map(step).collect::<String>().trim_start_matches('.').to_owned()
}

/// Whether a map's `securityContext` has fields that only a container's can have.
pub(super) fn has_container_context(map: &Value) -> bool {
    ["privileged", "capabilities"].iter().any(|key| !map["securityContext"][key].is_null())
}

fn child<'a>(value: &'a mut Value, step: &str) -> Option<&'a mut Value> {
    match value {
        Value::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
        _ => value.get_mut(step),
    }
}

/// A StatefulSet's claims take the place of the volumes that have their names.
fn mount_claims(pod: &mut Value, claims: &Value) {
    let claims = claims.as_array().into_iter().flatten();
    let names: HashSet<_> = claims.filter_map(|it| it["metadata"]["name"].as_str()).collect();
    for volume in workload::objects(&mut pod["spec"], "volumes") {
        if let Some(name) = volume["name"].as_str().and_then(|name| names.get(name)) {
            *volume = json!({"name": name, "persistentVolumeClaim": {"claimName": name}});
        }
    }
}
