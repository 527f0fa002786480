//! Finds the pod templates in a custom resource by their shape.

use serde_json::Value;

use super::template::{PodTemplate, Shape, has_container_context};

/// The API groups whose objects hold patterns of pods, or patches for them, and make none.
const PATTERN_GROUPS: [&str; 3] = ["kyverno.io", "gatekeeper.sh", "kustomize.config.k8s.io"];
const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];

/// An outer template comes before those within it.
pub fn find(group: &str, object: &Value, namespace: &str) -> Vec<PodTemplate> {
    let mut search = Search { namespace, path: Vec::new(), found: Vec::new() };
    let fields = object.as_object().filter(|_| !holds_patterns(group)).into_iter().flatten();
    for (key, value) in fields.filter(|(key, _)| *key != "metadata" && *key != "status") {
        search.enter(key.clone(), value);
    }
    search.found
}

pub fn holds_patterns(group: &str) -> bool {
    let is_within = |rest: &str| rest.is_empty() || rest.ends_with('.');
    PATTERN_GROUPS.iter().any(|known| group.strip_suffix(known).is_some_and(is_within))
}

struct Search<'a> {
    namespace: &'a str,
    path: Vec<String>,
    found: Vec<PodTemplate>,
}

impl Search<'_> {
    /// The parsers bound the depth of `value`, and so that of this recursion.
    fn enter(&mut self, step: String, value: &Value) {
        self.path.push(step);
        match value {
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(at, item)| self.enter(at.to_string(), item));
            }
            Value::Object(fields) if !self.is_for_another_namespace(value) => {
                let shape = self.shape(value);
                self.found
                    .extend(shape.map(|shape| PodTemplate { spec: self.path.clone(), shape }));
                let is_pod = matches!(shape, Some(Shape::Whole | Shape::Partial));
                let rest = fields
                    .iter()
                    .filter(|(key, _)| !(is_pod && CONTAINER_LISTS.contains(&key.as_str())));
                rest.for_each(|(key, value)| self.enter(key.clone(), value));
            }
            _ => {}
        }
        self.path.pop();
    }

    /// A manifest that is wrapped to be applied elsewhere says nothing about this namespace.
    fn is_for_another_namespace(&self, map: &Value) -> bool {
        let named = if map["kind"].is_string() {
            &map["metadata"]["namespace"]
        } else {
            &map["targetNamespace"]
        };
        named.as_str().is_some_and(|name| !name.is_empty() && name != self.namespace)
    }

    fn shape(&self, map: &Value) -> Option<Shape> {
        let containers = || CONTAINER_LISTS.iter().flat_map(|list| items(&map[list]));
        let is_spec = matches!(&self.path[..], [_, .., last] if last == "spec");
        let is_patch =
            self.path.iter().any(|step| step.starts_with("values") || step.starts_with("patch"));
        let has_images =
            map["containers"].get(0).is_some() && containers().all(|it| it["image"].is_string());
        if is_spec && has_images && !is_patch {
            return Some(Shape::Whole);
        }
        let uses_the_node =
            ["hostNetwork", "hostPID", "hostIPC"].iter().any(|key| map[key] == true)
                || items(&map["volumes"]).iter().any(|volume| volume["hostPath"].is_object());
        let context = &map["securityContext"];
        if uses_the_node
            || is_spec && (map["containers"].is_array() || context.is_object())
            || containers().any(|it| it["image"].is_string() || it["securityContext"].is_object())
        {
            return Some(Shape::Partial);
        }
        (has_container_context(map) || context.is_object() && map["image"].is_string())
            .then_some(Shape::Container)
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
