//! Where an object holds pods: a known place in a built-in kind, and any place in a custom one.

use std::collections::HashSet;

use pod_security::Refusal;
use serde_json::{Value, json};
use shared::yaml::Node;

use crate::workload::{self, Kind};

/// What a report says of a partial template.
pub const ONLY_IN_PART: &str =
    "its controller completes this pod template, so only the fields that it sets are judged";

/// The API groups whose objects hold patterns of pods, or patches for them, and make none.
const PATTERN_GROUPS: [&str; 3] = ["kyverno.io", "gatekeeper.sh", "kustomize.config.k8s.io"];

pub struct PodTemplate {
    /// The keys and indices that lead from the object to the pod's spec. Never empty.
    pub spec: Vec<String>,
    /// Whether it only adds to a pod that a controller writes, as a container without an image does.
    pub is_partial: bool,
}

impl PodTemplate {
    pub fn of(kind: &Kind) -> Self {
        let spec = kind.template.iter().chain(&["spec"]).map(|&key| key.to_owned()).collect();
        Self { spec, is_partial: false }
    }

    /// Every map in a custom resource that has the shape of a pod's spec.
    pub fn find(group: &str, object: &Value) -> Vec<Self> {
        let mut found = Vec::new();
        let fields = object.as_object().filter(|_| !holds_patterns(group)).into_iter().flatten();
        for (key, value) in fields.filter(|(key, _)| *key != "metadata" && *key != "status") {
            search(value, &mut vec![key.clone()], &mut found);
        }
        found
    }

    /// The path to the map that holds the spec.
    pub fn parent(&self) -> &[String] {
        &self.spec[..self.spec.len() - 1]
    }

    /// Takes the pod out of `object`, as it is before any mutating webhook.
    pub fn take_pod(&self, kind: &str, object: &mut Value) -> Option<Value> {
        let mut take = |parent: &[String], key: &str| {
            let parent = parent.iter().try_fold(&mut *object, |value, step| child(value, step))?;
            child(parent, key).map(Value::take).filter(Value::is_object)
        };
        let spec = take(self.parent(), self.spec.last()?)?;
        let metadata = self.has_metadata().then(|| take(self.parent(), "metadata")).flatten();
        let mut pod = pod(spec, metadata);
        if kind == "StatefulSet" {
            mount_claims(&mut pod, &object["spec"]["volumeClaimTemplates"]);
        }
        Some(pod)
    }

    /// The same from a custom resource. It copies only this template, of which there may be thousands.
    pub fn pod_in(&self, object: &Node) -> Value {
        let metadata =
            object.nearest(self.parent()).get("metadata").filter(|_| self.has_metadata());
        let metadata = metadata.map(Node::to_value).filter(Value::is_object);
        pod(object.nearest(&self.spec).to_value(), metadata)
    }

    /// Beside a custom resource's own spec stands its own metadata, and not the pod's.
    fn has_metadata(&self) -> bool {
        self.spec.ends_with(&["spec".into()]) && !(self.is_partial && self.parent().is_empty())
    }

    /// What is certain of `refusal`. A controller may set what a partial template leaves unset.
    pub fn certain<'p>(&self, refusal: Option<Refusal<'p>>) -> Option<Refusal<'p>> {
        refusal?.retain(|finding| !self.is_partial || finding.value.is_some())
    }
}

pub fn holds_patterns(group: &str) -> bool {
    let is_within = |rest: &str| rest.is_empty() || rest.ends_with('.');
    PATTERN_GROUPS.iter().any(|known| group.strip_suffix(known).is_some_and(is_within))
}

/// Keys and indices as one path, such as `spec.jobs[0].template`.
pub fn spell(path: &[String]) -> String {
    let step = |step: &String| match step.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{step}"),
    };
    path.iter().map(step).collect::<String>().trim_start_matches('.').to_owned()
}

/// The parsers bound the depth of `value`, and so that of this recursion.
fn search(value: &Value, path: &mut Vec<String>, found: &mut Vec<PodTemplate>) {
    let list = |key| value[key].as_array().map_or(&[][..], Vec::as_slice);
    let containers = || list("containers").iter().chain(list("initContainers"));
    let is_pod = containers()
        .any(|it| it["image"].is_string() || it["securityContext"].is_object())
        || (value["containers"].is_array() && path.len() > 1 && path.ends_with(&["spec".into()]));
    if is_pod {
        let is_whole = path.len() > 1
            && path.ends_with(&["spec".into()])
            && !list("containers").is_empty()
            && containers().all(|it| it["image"].is_string());
        found.push(PodTemplate { spec: path.clone(), is_partial: !is_whole });
    }
    let mut descend = |step: String, child: &Value| {
        path.push(step);
        search(child, path, found);
        path.pop();
    };
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, it)| descend(key.clone(), it)),
        Value::Array(items) => (0..).zip(items).for_each(|(at, it)| descend(format!("{at}"), it)),
        _ => {}
    }
}

fn pod(spec: Value, metadata: Option<Value>) -> Value {
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod"});
    (pod["spec"], pod["metadata"]) = (spec, metadata.unwrap_or_else(|| json!({})));
    workload::set_defaults(&mut pod);
    pod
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
