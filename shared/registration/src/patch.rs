//! An update as a JSON Patch, which a change of labels or annotations does not make fail.

use serde_json::{Value, json};

use crate::object::WebhookConfiguration;

/// Makes `next` of `current`, unless the object was replaced or its entries have changed.
pub(crate) fn between(current: &WebhookConfiguration, next: &WebhookConfiguration) -> Value {
    const ANNOTATIONS: &str = "/metadata/annotations";
    let operation = |op, path: &str, value| json!({"op": op, "path": path, "value": value});
    let mut patch = vec![
        operation("test", "/metadata/uid", json!(current.metadata.uid)),
        // An apiserver raises it with each change of the entries, and with no other.
        operation("test", "/metadata/generation", json!(current.metadata.generation)),
        operation("add", "/webhooks", json!(next.webhooks)),
    ];
    let [old, new] = [current, next].map(|it| it.metadata.annotations.clone().unwrap_or_default());
    if old.is_empty() && !new.is_empty() {
        patch.push(operation("test", ANNOTATIONS, Value::Null));
        patch.push(operation("add", ANNOTATIONS, json!({})));
    }
    let path = |key: &str| format!("{ANNOTATIONS}/{}", key.replace('~', "~0").replace('/', "~1"));
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        patch.push(json!({"op": "remove", "path": path(key)}));
    }
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        patch.push(operation("add", &path(key), json!(value)));
    }
    patch.into()
}
