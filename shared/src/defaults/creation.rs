//! What an apiserver sets on a new object, between the mutating webhooks and the validating ones.

use k8s_openapi::Resource;
use k8s_openapi::api::batch::v1::CronJob;
use serde_json::{Value, json};

use super::fields::{Fields, FieldsExt, type_of};
use crate::quantity::Quantity;
use crate::workload;

const CLUSTER_SCOPED: [&str; 4] =
    ["ClusterRole", "ClusterRoleBinding", "Namespace", "StorageClass"];

pub(super) fn prepare(object: &mut Value) {
    let (_, kind) = type_of(object);
    let status = initial_status(&kind, object);
    let Some(object) = object.as_object_mut() else { return };
    object.extend(status.map(|status| ("status".to_owned(), status)));
    object.ensure("metadata", &mut |metadata| {
        if CLUSTER_SCOPED.contains(&&*kind) {
            metadata.remove("namespace");
        }
        if workload::KINDS.iter().any(|workload| workload.name == kind) {
            metadata.insert("generation".to_owned(), 1.into());
        }
        if kind == "DaemonSet" {
            let key = "deprecated.daemonset.template.generation";
            metadata.ensure("annotations", &mut |annotations| annotations.fill(key, "1"));
        }
    });
    match &*kind {
        "Namespace" => object.ensure("spec", &mut add_finalizer),
        "PersistentVolumeClaim" => object.each("spec", &mut copy_data_source),
        "Service" => object.each("spec", &mut drop_unused_affinity),
        _ => {}
    }
}

/// The status that replaces the manifest's.
fn initial_status(kind: &str, object: &Value) -> Option<Value> {
    Some(match kind {
        CronJob::KIND | "Deployment" | "Job" | "PersistentVolumeClaim" => json!({}),
        "DaemonSet" => json!({
            "currentNumberScheduled": 0,
            "desiredNumberScheduled": 0,
            "numberMisscheduled": 0,
            "numberReady": 0,
        }),
        "Namespace" => json!({"phase": "Active"}),
        "Pod" => json!({"phase": "Pending", "qosClass": qos_class(&object["spec"])}),
        "ReplicaSet" | "ReplicationController" => json!({"replicas": 0}),
        "Service" => json!({"loadBalancer": {}}),
        "StatefulSet" => json!({"availableReplicas": 0, "replicas": 0}),
        _ => return None,
    })
}

fn qos_class(spec: &Value) -> &'static str {
    let amount = |amount: &Value| Quantity::parse(amount.as_str()?)?.nanos().filter(|it| *it > 0);
    let containers = ["containers", "initContainers"].map(|list| spec[list].as_array());
    let mut amounts = Vec::new();
    for container in containers.into_iter().flatten().flatten() {
        let [requests, limits] = ["requests", "limits"].map(|it| &container["resources"][it]);
        amounts.extend(["cpu", "memory"].map(|it| (amount(&requests[it]), amount(&limits[it]))));
    }
    if amounts.iter().all(|amounts| *amounts == (None, None)) {
        "BestEffort"
    } else if amounts.iter().all(|(request, limit)| limit.is_some() && request == limit) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}

fn add_finalizer(spec: &mut Fields) {
    spec.fill("finalizers", json!([]));
    if let Some(Value::Array(finalizers)) = spec.get_mut("finalizers")
        && !finalizers.iter().any(|name| name == "kubernetes")
    {
        finalizers.push("kubernetes".into());
    }
}

/// Each of the two fields is filled from the other, unless it names another namespace.
fn copy_data_source(spec: &mut Fields) {
    let keys = ["dataSource", "dataSourceRef"];
    keys.iter()
        .for_each(|key| spec.each(key, &mut |it| _ = it.entry("apiGroup").or_insert(Value::Null)));
    let source = keys.iter().find_map(|key| spec.get(*key));
    if let Some(source) = source.filter(|source| source.get("namespace").is_none()).cloned() {
        keys.iter().for_each(|key| spec.fill(key, source.clone()));
    }
}

fn drop_unused_affinity(spec: &mut Fields) {
    if spec.text("sessionAffinity") == "None" {
        spec.remove("sessionAffinityConfig");
    }
}
