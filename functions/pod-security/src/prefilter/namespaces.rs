//! A namespace makes a call only if it gains, loses or changes a Pod Security label.

use serde_json::json;
use shared::description::Hook;

use super::entry::{ENFORCING, derived};
use crate::labels;

pub(super) fn hook(model: &Hook) -> Hook {
    // No label can have the value `-`.
    let [new, old] = ["object", "oldObject"].map(|namespace| {
        let labels = format!("{namespace}.metadata.labels");
        format!("({namespace} != null && has({labels}) && key in {labels} ? {labels}[key] : '-')")
    });
    let keys = json!(labels::keys().collect::<Vec<_>>());
    derived(model, format!("namespaces.{ENFORCING}"), &["namespaces"])
        .only_if("labels-change", format!("{keys}.exists(key, {new} != {old})"))
}
