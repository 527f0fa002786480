//! What is lost or respelt when an apiserver reads JSON into its own types and writes it again.

use k8s_openapi::Resource;
use k8s_openapi::api::{apps, batch, core, rbac, storage};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::fields::{Fields, type_of};
use crate::quantity::Quantity;

/// Maps whose keys are the user's own. So is the `selector` of the core group's kinds.
const STRING_MAPS: [&str; 11] = [
    "annotations",
    "binaryData",
    "data",
    "labels",
    "matchLabels",
    "nodeSelector",
    "options",
    "parameters",
    "stringData",
    "userAnnotations",
    "volumeAttributes",
];
const RESOURCE_LISTS: [&str; 3] = ["limits", "overhead", "requests"];
const QUANTITIES: [&str; 2] = ["divisor", "sizeLimit"];

/// Removes unknown fields and zero values, and respells quantities. False for an unknown kind.
pub(super) fn decode(object: &mut Value) -> bool {
    let (api_version, kind) = type_of(object);
    let readers = [
        reader::<apps::v1::DaemonSet>(),
        reader::<apps::v1::Deployment>(),
        reader::<apps::v1::ReplicaSet>(),
        reader::<apps::v1::StatefulSet>(),
        reader::<batch::v1::CronJob>(),
        reader::<batch::v1::Job>(),
        reader::<core::v1::ConfigMap>(),
        reader::<core::v1::Namespace>(),
        reader::<core::v1::PersistentVolumeClaim>(),
        reader::<core::v1::Pod>(),
        reader::<core::v1::PodTemplate>(),
        reader::<core::v1::ReplicationController>(),
        reader::<core::v1::Secret>(),
        reader::<core::v1::Service>(),
        reader::<rbac::v1::ClusterRole>(),
        reader::<rbac::v1::ClusterRoleBinding>(),
        reader::<rbac::v1::Role>(),
        reader::<rbac::v1::RoleBinding>(),
        reader::<storage::v1::StorageClass>(),
    ];
    let Some(reader) = readers.iter().find(|it| it.api_version == api_version && it.kind == kind)
    else {
        return false;
    };
    let has_plain_selector = api_version == "v1" && kind != core::v1::PersistentVolumeClaim::KIND;
    let walk = Walk { has_plain_selector };
    // The first walk replaces the nulls in maps, which k8s-openapi would refuse.
    walk.value("", object, &fill_null_entries);
    if let Some(known) = (reader.known_fields)(object) {
        *object = known;
    }
    walk.value("", object, &respell_and_prune);
    true
}

struct Reader {
    api_version: &'static str,
    kind: &'static str,
    /// `None` if a field has the wrong type.
    known_fields: fn(&Value) -> Option<Value>,
}

fn reader<T: Resource + Serialize + DeserializeOwned>() -> Reader {
    let known_fields = |object: &Value| serde_json::to_value(T::deserialize(object).ok()?).ok();
    Reader { api_version: T::API_VERSION, kind: T::KIND, known_fields }
}

/// One field of one of the API's structs.
struct Field<'a> {
    /// The key of the struct, or of the list that it is in.
    parent: &'a str,
    key: &'a str,
    /// Whether it is a map whose keys are not the API's.
    is_map: bool,
}

struct Walk {
    has_plain_selector: bool,
}

impl Walk {
    /// Visits the fields of every struct, and removes those for which `keep` returns false.
    fn value(&self, parent: &str, value: &mut Value, keep: &dyn Fn(&Field, &mut Value) -> bool) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|it| self.value(parent, it, keep)),
            Value::Object(fields) => fields.retain(|key, value| {
                let is_map = value.is_object() && self.is_map(parent, key, value);
                if !is_map {
                    self.value(key, value, keep);
                }
                keep(&Field { parent, key, is_map }, value)
            }),
            _ => {}
        }
    }

    fn is_map(&self, parent: &str, key: &str, value: &Value) -> bool {
        // A pod's template may hold that of a claim, whose selector is a struct.
        let is_plain = || {
            value
                .as_object()
                .is_some_and(|it| it.values().all(|it| !it.is_object() && !it.is_array()))
        };
        STRING_MAPS.contains(&key)
            || RESOURCE_LISTS.contains(&key)
            || key == "fieldsV1"
            || (self.has_plain_selector && (parent, key) == ("spec", "selector") && is_plain())
    }
}

fn fill_null_entries(field: &Field, value: &mut Value) -> bool {
    let zero = if RESOURCE_LISTS.contains(&field.key) { "0" } else { "" };
    let entries = value.as_object_mut().filter(|_| field.is_map);
    let entries = entries.into_iter().flat_map(Fields::values_mut);
    entries.filter(|entry| entry.is_null()).for_each(|entry| *entry = zero.into());
    true
}

fn respell_and_prune(field: &Field, value: &mut Value) -> bool {
    if QUANTITIES.contains(&field.key) {
        respell(value, |quantity| quantity.canonical());
    } else if let Some(amounts) = value.as_object_mut()
        && RESOURCE_LISTS.contains(&field.key)
    {
        amounts.values_mut().for_each(|it| respell(it, |it| it.canonical_in_millis()));
    }
    !is_left_out(field, value)
}

fn respell(value: &mut Value, spelling: fn(Quantity) -> String) {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    if let Some(quantity) = Quantity::parse(&text) {
        *value = spelling(quantity).into();
    }
}

/// Whether this is a zero value that an apiserver cannot tell from absence, and does not write.
/// k8s-openapi's types do not say which those are.
fn is_left_out(&Field { parent, key, is_map }: &Field, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty() && (parent, key) != ("", "rules"),
        Value::Object(entries) => is_map && entries.is_empty(),
        Value::String(text) => text.is_empty() && !keeps_empty_text(parent, key),
        Value::Bool(is_set) => !is_set && drops_false(parent, key),
        Value::Number(_) => value == 0 && drops_zero(parent, key),
    }
}

fn keeps_empty_text(parent: &str, key: &str) -> bool {
    matches!(
        (parent, key),
        ("httpHeaders" | "options" | "sysctls", "value")
            | ("dataSource" | "dataSourceRef", "apiGroup")
            | ("csi", "fsType")
            | (_, "storageClassName" | "volumeAttributesClassName")
    )
}

fn drops_false(parent: &str, key: &str) -> bool {
    match key {
        "readOnly" => !matches!(parent, "azureDisk" | "csi"),
        "hostIPC" | "hostNetwork" | "hostPID" | "stdin" | "stdinOnce" | "tty" => true,
        "paused" | "publishNotReadyAddresses" => true,
        "chapAuthDiscovery" | "chapAuthSession" | "sslEnabled" => true,
        _ => false,
    }
}

fn drops_zero(parent: &str, key: &str) -> bool {
    match key {
        "partition" => parent != "rollingUpdate",
        "generation" | "hostPort" | "initialDelaySeconds" | "minReadySeconds" => true,
        "healthCheckNodePort" | "nodePort" => true,
        _ => false,
    }
}
