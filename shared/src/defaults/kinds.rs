//! The defaults of each kind, apart from those of its pods.

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::Resource;
use k8s_openapi::api::batch::v1::CronJob;
use serde_json::{Value, json};

use super::fields::{Fields, FieldsExt, type_of};
use super::pod;
use crate::selector::NAME_LABEL;

const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// False for an unknown kind.
pub(super) fn add_defaults(object: &mut Value) -> bool {
    let (api_version, kind) = type_of(object);
    let defaults: fn(&mut Fields) = match (&*api_version, &*kind) {
        ("v1", "ConfigMap") => |_| {},
        ("v1", "Namespace") => namespace,
        ("v1", "PersistentVolumeClaim") => pod::claim,
        ("v1", "Pod") => pod::pod,
        ("v1", "PodTemplate") => |it| it.ensure("template", &mut pod::template),
        ("v1", "ReplicationController") => replication_controller,
        ("v1", "Secret") => secret,
        ("v1", "Service") => |it| it.ensure("spec", &mut service),
        ("apps/v1", "DaemonSet") => |it| it.ensure("spec", &mut daemon_set),
        ("apps/v1", "Deployment") => |it| it.ensure("spec", &mut deployment),
        ("apps/v1", "ReplicaSet") => |it| it.ensure("spec", &mut replica_set),
        ("apps/v1", "StatefulSet") => |it| it.ensure("spec", &mut stateful_set),
        ("batch/v1", CronJob::KIND) => |it| it.ensure("spec", &mut cron_job),
        ("batch/v1", "Job") => job,
        (RBAC, "ClusterRole" | "Role") => |role| role.fill("rules", Value::Null),
        (RBAC, "ClusterRoleBinding" | "RoleBinding") => role_binding,
        ("storage.k8s.io/v1", "StorageClass") => storage_class,
        _ => return false,
    };
    object.as_object_mut().map(defaults).is_some()
}

fn replica_set(spec: &mut Fields) {
    spec.fill("replicas", 1);
    spec.ensure("template", &mut pod::template);
}

fn replication_controller(controller: &mut Fields) {
    controller.ensure("spec", &mut replica_set);
    if let Some(labels) = take_labels_from_template(controller) {
        controller.each("spec", &mut |spec| spec.fill("selector", labels.clone()));
    }
}

/// Gives an object without labels those of its pods, and returns the pods' labels.
fn take_labels_from_template(object: &mut Fields) -> Option<Value> {
    let labels = object.get("spec")?.pointer("/template/metadata/labels")?.clone();
    object.ensure("metadata", &mut |metadata| metadata.fill("labels", labels.clone()));
    Some(labels)
}

fn deployment(spec: &mut Fields) {
    replica_set(spec);
    spec.fill("progressDeadlineSeconds", 600);
    spec.fill("revisionHistoryLimit", 10);
    spec.ensure("strategy", &mut |it| rolling_update(it, "25%".into(), "25%".into()));
}

fn daemon_set(spec: &mut Fields) {
    spec.fill("revisionHistoryLimit", 10);
    spec.ensure("template", &mut pod::template);
    spec.ensure("updateStrategy", &mut |it| rolling_update(it, 0.into(), 1.into()));
}

fn rolling_update(strategy: &mut Fields, max_surge: Value, max_unavailable: Value) {
    strategy.fill("type", "RollingUpdate");
    if strategy.text("type") == "RollingUpdate" {
        strategy.ensure("rollingUpdate", &mut |update| {
            update.fill("maxSurge", max_surge.clone());
            update.fill("maxUnavailable", max_unavailable.clone());
        });
    }
}

fn stateful_set(spec: &mut Fields) {
    replica_set(spec);
    spec.fill("podManagementPolicy", "OrderedReady");
    spec.fill("revisionHistoryLimit", 10);
    spec.fill("serviceName", "");
    spec.each("ordinals", &mut |ordinals| ordinals.fill("start", 0));
    spec.ensure("persistentVolumeClaimRetentionPolicy", &mut |policy| {
        policy.fill("whenDeleted", "Retain");
        policy.fill("whenScaled", "Retain");
    });
    spec.ensure("updateStrategy", &mut |strategy| {
        // A strategy that names its type gets no `rollingUpdate`.
        if strategy.lacks("type") {
            strategy.fill("type", "RollingUpdate");
            strategy.fill("rollingUpdate", json!({}));
        }
        strategy.each("rollingUpdate", &mut |update| update.fill("partition", 0));
    });
    spec.each("volumeClaimTemplates", &mut |claim| {
        pod::claim(claim);
        claim.fill("apiVersion", "v1");
        claim.fill("kind", "PersistentVolumeClaim");
        claim.ensure("status", &mut |status| status.fill("phase", "Pending"));
    });
}

fn job(job: &mut Fields) {
    job.ensure("spec", &mut |spec| {
        job_template(spec);
        if spec.lacks("parallelism") {
            spec.fill("completions", 1);
            spec.fill("parallelism", 1);
        }
        spec.fill("backoffLimit", if spec.lacks("backoffLimitPerIndex") { 6 } else { i32::MAX });
        spec.fill("completionMode", "NonIndexed");
        spec.fill("manualSelector", false);
        let policy = if spec.lacks("podFailurePolicy") { "TerminatingOrFailed" } else { "Failed" };
        spec.fill("podReplacementPolicy", policy);
        spec.fill("suspend", false);
    });
    take_labels_from_template(job);
}

/// The few defaults that a Job has even inside a CronJob.
fn job_template(spec: &mut Fields) {
    spec.ensure("template", &mut pod::template);
    spec.each("podFailurePolicy.rules.onPodConditions", &mut |it| it.fill("status", "True"));
}

fn cron_job(spec: &mut Fields) {
    spec.fill("concurrencyPolicy", "Allow");
    spec.fill("failedJobsHistoryLimit", 1);
    spec.fill("successfulJobsHistoryLimit", 3);
    spec.fill("suspend", false);
    spec.ensure("jobTemplate", &mut |job| {
        job.fill("metadata", json!({}));
        job.ensure("spec", &mut job_template);
    });
}

fn service(spec: &mut Fields) {
    spec.fill("sessionAffinity", "None");
    spec.fill("type", "ClusterIP");
    spec.each("ports", &mut |port| {
        port.fill("protocol", "TCP");
        if let Some(number) = port.get("port").cloned() {
            port.fill_zero("targetPort", number);
        }
    });
    if spec.text("sessionAffinity") == "ClientIP" {
        spec.ensure("sessionAffinityConfig", &mut |config| {
            config.ensure("clientIP", &mut |client| client.fill("timeoutSeconds", 10_800));
        });
    }
    let kind = spec.text("type").to_owned();
    if kind != "ExternalName" {
        spec.fill("internalTrafficPolicy", "Cluster");
    }
    let has_external_ips = spec.get("externalIPs").is_some_and(|ips| ips.get(0).is_some());
    if matches!(&*kind, "LoadBalancer" | "NodePort") || (kind == "ClusterIP" && has_external_ips) {
        spec.fill("externalTrafficPolicy", "Cluster");
    }
    if kind == "LoadBalancer" {
        spec.fill("allocateLoadBalancerNodePorts", true);
    }
}

fn namespace(namespace: &mut Fields) {
    namespace.each("metadata", &mut |metadata| {
        let name = metadata.text("name").to_owned();
        if !name.is_empty() {
            metadata.ensure("labels", &mut |labels| {
                labels.insert(NAME_LABEL.to_owned(), name.clone().into());
            });
        }
    });
}

fn secret(secret: &mut Fields) {
    secret.fill("type", "Opaque");
    let texts = secret.get("stringData").and_then(Value::as_object).into_iter().flatten();
    let encoded =
        texts.map(|(key, text)| Some((key.clone(), BASE64_STANDARD.encode(text.as_str()?).into())));
    if let Some(mut encoded) = encoded.collect::<Option<Fields>>().filter(|it| !it.is_empty()) {
        secret.remove("stringData");
        secret.ensure("data", &mut |data| data.append(&mut encoded));
    }
}

fn role_binding(binding: &mut Fields) {
    binding.each("roleRef", &mut |role| role.fill("apiGroup", RBAC_GROUP));
    binding.each("subjects", &mut |subject| {
        if matches!(subject.text("kind"), "Group" | "User") {
            subject.fill("apiGroup", RBAC_GROUP);
        }
    });
}

fn storage_class(class: &mut Fields) {
    class.fill("reclaimPolicy", "Delete");
    class.fill("volumeBindingMode", "Immediate");
}
