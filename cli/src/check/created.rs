//! An object as a validating policy sees it, once an apiserver and a controller have made it.

use serde_json::{Value, json};

use crate::workload::Kind;

/// Stands for the letters that an apiserver draws for a `generateName`.
const RANDOM_SUFFIX: &str = "xxxxx";
const ANY_UID: &str = "00000000-0000-0000-0000-000000000000";

/// The workload whose template a pod is made from.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub kind: &'static Kind,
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
    shared::defaults::apply(object)
}

impl Owner<'_> {
    fn reference(self) -> Option<Value> {
        Some(json!({
            "apiVersion": self.kind.api_version,
            "kind": self.kind.pod_controller()?,
            "name": self.name,
            "uid": ANY_UID,
            "controller": true,
            "blockOwnerDeletion": true,
        }))
    }
}
