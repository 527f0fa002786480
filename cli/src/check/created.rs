//! An object as a validating policy sees it, once an apiserver and a controller have made it.

use serde_json::{Value, json};

/// Stands for the letters that an apiserver draws for a `generateName`.
const RANDOM_SUFFIX: &str = "xxxxx";
const ANY_UID: &str = "00000000-0000-0000-0000-000000000000";
const ANY_CLUSTER_IP: &str = "10.96.0.2";
const ANY_NODE_PORT: u16 = 31000;

/// The workload whose template an object is made from.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
}

/// Gives `object` its namespace, name, owner and defaults. False if its kind's are not known.
pub fn complete(object: &mut Value, namespace: &str, owner: Option<Owner>) -> bool {
    let is_namespaced = !namespace.is_empty() && object["kind"] != "Namespace";
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        if is_namespaced {
            metadata.insert("namespace".to_owned(), namespace.into());
        } else {
            metadata.remove("namespace");
        }
        if let Some(owner) = owner {
            metadata.remove("name");
            metadata.insert("generateName".to_owned(), format!("{}-", owner.name).into());
            metadata
                .extend(owner.reference().map(|it| ("ownerReferences".to_owned(), json!([it]))));
        }
        if let Some(Value::String(prefix)) = metadata.get("generateName") {
            let generated = format!("{prefix}{RANDOM_SUFFIX}");
            metadata.entry("name").or_insert(generated.into());
        }
        metadata.insert("uid".to_owned(), ANY_UID.into());
    }
    let has_defaults = shared::defaults::apply(object);
    add_assigned(object);
    has_defaults
}

/// Stands in for what a cluster assigns, so that a policy that reads it does not fail for its lack.
fn add_assigned(object: &mut Value) {
    let fill = |map: Option<&mut Value>, key: &str, value: Value| {
        map.and_then(Value::as_object_mut).map(|fields| fields.entry(key).or_insert(value).clone())
    };
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.insert(
            "creationTimestamp".to_owned(),
            format!("{:.0}", jiff::Timestamp::now()).into(),
        );
    }
    let service_type = object["spec"]["type"].clone();
    match (object["apiVersion"].as_str(), object["kind"].as_str()) {
        (Some("v1"), Some("Pod")) => {
            for key in ["serviceAccountName", "serviceAccount"] {
                fill(object.get_mut("spec"), key, "default".into());
            }
        }
        (Some("v1"), Some("Service")) if service_type != "ExternalName" => {
            let address = fill(object.get_mut("spec"), "clusterIP", ANY_CLUSTER_IP.into());
            fill(object.get_mut("spec"), "clusterIPs", json!([address]));
            fill(object.get_mut("spec"), "ipFamilies", json!(["IPv4"]));
            fill(object.get_mut("spec"), "ipFamilyPolicy", "SingleStack".into());
            let has_node_ports = service_type == "NodePort"
                || object["spec"]["allocateLoadBalancerNodePorts"] == true;
            let ports = object.pointer_mut("/spec/ports").and_then(Value::as_array_mut);
            for port in ports.filter(|_| has_node_ports).into_iter().flatten() {
                fill(Some(port), "nodePort", ANY_NODE_PORT.into());
            }
        }
        _ => {}
    }
}

/// The Job of a CronJob, or the ReplicaSet of a Deployment, without its apiVersion and kind.
pub fn intermediate(workload: Value) -> Value {
    let spec = &workload["spec"];
    let (metadata, spec) = match spec.get("jobTemplate") {
        Some(job) => (&job["metadata"], &job["spec"]),
        None => (&spec["template"]["metadata"], spec),
    };
    json!({"metadata": metadata.as_object().cloned().unwrap_or_default(), "spec": spec})
}

impl Owner<'_> {
    /// A PodTemplate owns nothing.
    fn reference(self) -> Option<Value> {
        (self.kind != "PodTemplate").then(|| {
            json!({
                "apiVersion": self.api_version,
                "kind": self.kind,
                "name": self.name,
                "uid": ANY_UID,
                "controller": true,
                "blockOwnerDeletion": true,
            })
        })
    }
}
