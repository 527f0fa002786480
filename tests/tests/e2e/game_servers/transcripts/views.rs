//! The parts of a namespace's objects that a transcript records.

use std::collections::BTreeMap;

use harness::api::{Api, plural};
use harness::game::{STATUS, collection};
use serde_json::{Value, json};

use crate::support::text;

/// Services come first, because other objects have their ports in their names.
pub const KINDS: &[&str] =
    &["Service", "Pod", "Ingress", "TargetGroup", "TargetGroupBinding", "NLB", "EIP"];

/// The view of each object of these kinds, by `Kind/name`.
pub fn of(api: &Api, namespace: &str, kinds: &[&str]) -> BTreeMap<String, Value> {
    let mut views = BTreeMap::new();
    for &kind in kinds {
        for object in api.list(&collection(namespace, &plural(kind))) {
            let name = format!("{kind}/{}", text(&object["metadata"]["name"]));
            views.insert(name, if kind == "Pod" { pod(object) } else { other(kind, object) });
        }
    }
    views
}

fn pod(mut pod: Value) -> Value {
    let status = pod["metadata"]["annotations"][STATUS].as_str().unwrap_or("null");
    let network: Value = serde_json::from_str(status).unwrap();
    let own =
        ["type", "conf", "trigger-time", "status"].map(|it| format!("game.kruise.io/network-{it}"));
    keep(&mut pod["metadata"]["annotations"], |key, _| !own.iter().any(|it| it == key));
    let mut gates: Vec<_> =
        items(&mut pod["spec"]["readinessGates"]).map(|it| it["conditionType"].take()).collect();
    gates.sort_by_key(Value::to_string);
    for container in items(&mut pod["spec"]["containers"]) {
        keep(container, |key, it| {
            ["name", "image", "ports", "resources"].contains(&key) && *it != json!({})
        });
    }
    let metadata = &pod["metadata"];
    json!({
        "labels": or(&metadata["labels"], json!({})),
        "annotations": or(&metadata["annotations"], json!({})),
        "network": network,
        "finalizers": or(&metadata["finalizers"], json!([])),
        "readinessGates": gates,
        "containers": pod["spec"]["containers"],
    })
}

fn other(kind: &str, mut object: Value) -> Value {
    const ASSIGNED: &str = "clusterIP clusterIPs ipFamilies ipFamilyPolicy internalTrafficPolicy \
                            sessionAffinity healthCheckNodePort";
    let spec = &mut object["spec"];
    if kind == "Service" {
        keep(spec, |key, _| ASSIGNED.split(' ').all(|it| it != key));
        if spec["type"] != "NodePort" {
            items(&mut spec["ports"]).for_each(|port| keep(port, |key, _| key != "nodePort"));
        }
    }
    items(&mut object["metadata"]["ownerReferences"])
        .for_each(|it| keep(it, |key, _| key != "uid"));
    let metadata = &object["metadata"];
    json!({
        "labels": or(&metadata["labels"], json!({})),
        "annotations": or(&metadata["annotations"], json!({})),
        "spec": object["spec"],
        "owners": or(&metadata["ownerReferences"], json!([])),
    })
}

fn keep(object: &mut Value, is_kept: impl Fn(&str, &Value) -> bool) {
    object.as_object_mut().into_iter().for_each(|it| it.retain(|key, value| is_kept(key, value)));
}

fn items(list: &mut Value) -> impl Iterator<Item = &mut Value> {
    list.as_array_mut().into_iter().flatten()
}

fn or(value: &Value, default: Value) -> Value {
    if value.is_null() { default } else { value.clone() }
}
