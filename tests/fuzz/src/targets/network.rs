//! A GameServerSet as JSON. It is validated, and then one of its pods lives a life.
//!
//! This reaches reserved ids, every plugin's parameters, and network statuses.

use serde_json::{Value, json};
use shared::patch::items;

use crate::pipeline::{self, STORED};

const STATUS: &str = "game.kruise.io/network-status";

pub fn run(input: &[u8]) {
    let Ok(set) = serde_json::from_slice::<Value>(input) else { return };
    if admit("/validate-v1alpha1-gss", "CREATE", &set).is_none() {
        return;
    }
    let address = json!({"type": "ExternalIP", "address": "192.0.2.1"});
    let node = json!({"metadata": {"name": "node"}, "status": {"addresses": [address]}});
    *STORED.lock().unwrap() = json!({"nodes": [node], "gameserversets": [set]});

    let written = pod_of(&set);
    let Some(mut pod) = admit("/mutate-v1-pod", "CREATE", &written) else { return };
    let added = host_ports(&pod).filter(|port| host_ports(&written).all(|own| own != *port));
    for port in added {
        assert!(port.as_u64().is_some_and(|port| (8000..=8015).contains(&port)), "{port}");
    }
    if let Some(again) = admit("/mutate-v1-pod", "CREATE", &pod) {
        assert_eq!(again, pod, "a second pass changes more");
    }

    pod["spec"]["nodeName"] = json!("node");
    pod["status"] = json!({"podIP": "10.0.0.1"});
    for operation in ["UPDATE", "UPDATE", "UPDATE", "DELETE"] {
        STORED.lock().unwrap()["pods"] = json!([pod]);
        pod = admit("/mutate-v1-pod", operation, &pod).unwrap_or(pod);
        if let Some(status) = pod["metadata"]["annotations"][STATUS].as_str() {
            let status: Value = serde_json::from_str(status).unwrap();
            assert!(status["currentNetworkState"].is_string(), "{status}");
        }
    }
}

/// The object as the endpoint leaves it, or `None` if it is refused.
fn admit(path: &str, operation: &str, object: &Value) -> Option<Value> {
    let request = json!({
        "uid": "1",
        "operation": operation,
        "namespace": "games",
        "object": (operation != "DELETE").then_some(object),
        "oldObject": (operation != "CREATE").then_some(object),
    });
    let response = pipeline::send(path, json!({"request": request}).to_string().as_bytes())?;
    (response["allowed"] == true).then(|| pipeline::patched(object, &response))
}

/// What the controller makes.
fn pod_of(set: &Value) -> Value {
    let (network, template) = (&set["spec"]["network"], &set["spec"]["gameServerTemplate"]);
    json!({
        "metadata": {
            "name": "arena-3",
            "uid": "2",
            "labels": {"game.kruise.io/owner-gss": "arena"},
            "annotations": {
                "game.kruise.io/network-type": network["networkType"],
                "game.kruise.io/network-conf": network["networkConf"].to_string(),
            },
        },
        "spec": {"containers": template["spec"]["containers"]},
    })
}

fn host_ports(pod: &Value) -> impl Iterator<Item = &Value> {
    let ports = items(&pod["spec"]["containers"]).iter().flat_map(|it| items(&it["ports"]));
    ports.map(|port| &port["hostPort"])
}
