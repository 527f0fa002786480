//! The defaults of a pod, and of the template of one.

use serde_json::{Value, json};

use super::fields::{Fields, FieldsExt};

const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];
/// 0644.
const FILE_MODE: u32 = 420;

pub(super) fn template(template: &mut Fields) {
    template.fill("metadata", json!({}));
    template.ensure("spec", &mut spec);
}

/// A pod gets some defaults that a template does not.
pub(super) fn pod(pod: &mut Fields) {
    template(pod);
    pod.each("spec", &mut |spec| {
        spec.fill("enableServiceLinks", true);
        let is_on_host_network = spec.get("hostNetwork") == Some(&Value::Bool(true));
        for list in ["containers", "initContainers"] {
            spec.each(list, &mut |container| {
                container.each("resources", &mut request_the_limits);
                if is_on_host_network {
                    container.each("ports", &mut use_the_same_host_port);
                }
            });
        }
    });
}

/// The defaults of a PersistentVolumeClaim, and of the template of one.
pub(super) fn claim(claim: &mut Fields) {
    claim.fill("metadata", json!({}));
    claim.ensure("spec", &mut |spec| {
        spec.fill("resources", json!({}));
        spec.fill("volumeMode", "Filesystem");
    });
}

fn spec(spec: &mut Fields) {
    spec.fill("dnsPolicy", "ClusterFirst");
    spec.fill("restartPolicy", "Always");
    spec.fill("schedulerName", "default-scheduler");
    spec.fill("securityContext", json!({}));
    spec.fill("terminationGracePeriodSeconds", 30);
    // `serviceAccount` is the old name of the same field, and the new name wins.
    let names = ["serviceAccountName", "serviceAccount"];
    if let Some(account) = names.iter().find(|key| !spec.lacks(key)).map(|key| spec[*key].clone()) {
        spec.extend(names.map(|key| (key.to_owned(), account.clone())));
    }
    CONTAINER_LISTS.iter().for_each(|list| spec.each(list, &mut container));
    spec.each("volumes", &mut volume);
}

fn container(container: &mut Fields) {
    container.fill("imagePullPolicy", pull_policy(container.text("image")));
    container.fill("resources", json!({}));
    container.fill("terminationMessagePath", "/dev/termination-log");
    container.fill("terminationMessagePolicy", "File");
    container.each("ports", &mut |port| port.fill("protocol", "TCP"));
    container.each("env.valueFrom", &mut |source| {
        field_references(source);
        source.each("fileKeyRef", &mut |file| file.fill("optional", false));
    });
    for key in ["livenessProbe", "readinessProbe", "startupProbe"] {
        container.each(key, &mut probe);
    }
    for path in ["lifecycle.postStart.httpGet", "lifecycle.preStop.httpGet"] {
        container.each(path, &mut http_get);
    }
}

/// `Always` for the tag `latest`, which is also that of an image without a tag or a digest.
fn pull_policy(image: &str) -> &'static str {
    let (name, has_digest) = image.split_once('@').map_or((image, false), |(name, _)| (name, true));
    let last_part = name.rsplit('/').next().unwrap_or_default();
    let is_latest = last_part.split_once(':').map_or(!has_digest, |(_, tag)| tag == "latest");
    // An apiserver finds no tag in a name that it cannot parse, such as a placeholder.
    let is_name = !last_part.is_empty()
        && !last_part.contains(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:[]".contains(c));
    if is_latest && is_name { "Always" } else { "IfNotPresent" }
}

fn probe(probe: &mut Fields) {
    probe.fill_zero("failureThreshold", 3);
    probe.fill_zero("periodSeconds", 10);
    probe.fill_zero("successThreshold", 1);
    probe.fill_zero("timeoutSeconds", 1);
    probe.each("grpc", &mut |grpc| grpc.fill("service", ""));
    probe.each("httpGet", &mut http_get);
}

fn http_get(action: &mut Fields) {
    action.fill("path", "/");
    action.fill("scheme", "HTTP");
}

fn field_references(source: &mut Fields) {
    source.each("fieldRef", &mut |field| field.fill("apiVersion", "v1"));
    source.each("resourceFieldRef", &mut |field| field.fill("divisor", "0"));
}

fn volume(volume: &mut Fields) {
    if volume.iter().all(|(key, source)| key == "name" || source.is_null()) {
        volume.fill("emptyDir", json!({}));
    }
    for key in ["configMap", "downwardAPI", "projected", "secret"] {
        volume.each(key, &mut |files| files.fill("defaultMode", FILE_MODE));
    }
    for path in ["downwardAPI.items", "projected.sources.downwardAPI.items"] {
        volume.each(path, &mut field_references);
    }
    volume.each("projected.sources.serviceAccountToken", &mut |token| {
        token.fill("expirationSeconds", 3600);
    });
    volume.each("ephemeral.volumeClaimTemplate", &mut claim);
    volume.each("hostPath", &mut |path| path.fill("type", ""));
    volume
        .each("image", &mut |image| image.fill("pullPolicy", pull_policy(image.text("reference"))));
    volume.each("iscsi", &mut |disk| disk.fill("iscsiInterface", "default"));
    volume.each("azureDisk", &mut |disk| {
        disk.fill("cachingMode", "ReadWrite");
        disk.fill("fsType", "ext4");
        disk.fill("kind", "Shared");
        disk.fill("readOnly", false);
    });
    volume.each("rbd", &mut |disk| {
        disk.fill("keyring", "/etc/ceph/keyring");
        disk.fill("pool", "rbd");
        disk.fill("user", "admin");
    });
    volume.each("scaleIO", &mut |disk| {
        disk.fill("fsType", "xfs");
        disk.fill("storageMode", "ThinProvisioned");
    });
}

fn request_the_limits(resources: &mut Fields) {
    let limits = resources.get("limits").and_then(Value::as_object);
    if let Some(limits) = limits.filter(|limits| !limits.is_empty()).cloned() {
        resources.ensure("requests", &mut |requests| {
            limits.iter().for_each(|(name, amount)| requests.fill(name, amount.clone()));
        });
    }
}

fn use_the_same_host_port(port: &mut Fields) {
    if let Some(number) = port.get("containerPort").cloned() {
        port.fill_zero("hostPort", number);
    }
}
