//! How a stored registration differs from what a configuration calls for.
//!
//! It makes no call, so that a user who may only read gets the same comparison.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use shared::callers::Digest;
use shared::config::ClusterConfig;
use shared::description::Hook;
use shared::quote::Quoted;
use shared::{Endpoint, Instance};

use crate::object::{Entry, WebhookConfiguration};
use crate::route::Route;
use crate::{plan, suspension};

/// Each difference in what the entries match and how they fail. Suspension is none.
pub(crate) fn in_entries(stored: &WebhookConfiguration, wanted: &[Entry]) -> Vec<String> {
    let find = |entries: &[Entry], name: &str| entries.iter().position(|it| it.name == name);
    let (mut differences, mut positions) = (Vec::new(), Vec::new());
    for entry in wanted {
        match find(&stored.webhooks, &entry.name) {
            Some(position) => {
                positions.push(position);
                differences.extend(in_fields(&stored.webhooks[position], entry));
            }
            None => differences.push(format!("hook {} is not registered", entry.name)),
        }
    }
    for Entry { name, .. } in stored.webhooks.iter().filter(|it| find(wanted, &it.name).is_none()) {
        differences
            .push(format!("hook {name} is registered, but the configuration has no such hook"));
    }
    if stored.is_mutating() && !positions.is_sorted() {
        differences.push("its hooks run in another order than the configuration calls for".into());
    }
    differences
}

/// Like [`in_entries`], when it is not known whether `--include-kube-system` was given.
pub(crate) fn from_hooks(
    stored: &WebhookConfiguration,
    instance: &Instance,
    hooks: &[Hook],
    drops_match_conditions: bool,
) -> Vec<String> {
    let service = stored.webhooks.first().and_then(|entry| entry.client_config.service.as_ref());
    let candidates = [false, true].map(|include_kube_system| {
        let left_out = plan::left_out(include_kube_system, service.map(|it| &*it.namespace));
        let mut wanted = plan::entries(instance, hooks, &left_out);
        for entry in &mut wanted {
            entry.match_conditions.take_if(|_| drops_match_conditions);
        }
        in_entries(stored, &wanted)
    });
    candidates.into_iter().min_by_key(Vec::len).unwrap_or_default()
}

/// Each difference in whom the entries call, and as whom. The base is not in the configuration.
pub(crate) fn in_addresses(
    stored: &WebhookConfiguration,
    cluster: &ClusterConfig,
    instance: &Instance,
    endpoints: &[Endpoint],
) -> Vec<String> {
    let Some(first) = stored.webhooks.first() else { return Vec::new() };
    let Some(route) = Route::of(first, endpoints) else {
        return vec![format!("its address lacks the path {}", instance.endpoint.path)];
    };
    let mut differences = Vec::new();
    if route.cluster != cluster.name {
        let [registered, wanted] = [route.cluster, &cluster.name].map(Quoted);
        differences.push(format!(
            "it is registered as cluster {registered}, so the settings of {wanted} do not apply"
        ));
    } else if route.token.map(Digest::of).as_ref() != cluster.callers.path_tokens.first() {
        differences.push(
            "its path token is not the first of the configuration's callers.pathTokens".to_owned(),
        );
    }
    // The probe tries the first entry's address alone.
    let destination = |route: Route<'_>| {
        let service = route.service.map(|it| (&it.namespace, &it.name, it.port));
        json!([service, route.base, route.cluster, route.token])
    };
    for entry in &stored.webhooks {
        // Entries are named `<hook>.<endpoint>.ravelin`.
        let hook = entry.name.rsplitn(3, '.').nth(2);
        let own_name = hook.and_then(|hook| instance.description.entry_in_address(hook));
        let is_right = |own: Route| destination(own) == destination(route) && own.entry == own_name;
        if !Route::of(entry, endpoints).is_some_and(is_right) {
            differences.push(format!("hook {} calls another address than it should", entry.name));
        } else if entry.client_config.ca_bundle != first.client_config.ca_bundle {
            let (name, first) = (&entry.name, &first.name);
            differences.push(format!("hook {name} has another caBundle than hook {first}"));
        }
    }
    differences
}

fn in_fields(stored: &Entry, wanted: &Entry) -> Vec<String> {
    let name = &wanted.name;
    let [stored, wanted] = [stored, wanted].map(comparable);
    let keys = [&stored, &wanted].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
    let keys: BTreeSet<_> = keys.filter(|key| stored[key] != wanted[key]).collect();
    let describe = |key: &String| match (&stored[key], &wanted[key]) {
        (Value::String(has), Value::String(wanted)) => {
            let effect = match (key.as_str(), wanted.as_str()) {
                ("failurePolicy", "Fail") => ", so an outage would admit every request",
                ("failurePolicy", _) => ", so an outage would refuse every request",
                _ => "",
            };
            format!(
                "hook {name} has {key} {has} where the configuration calls for {wanted}{effect}"
            )
        }
        (Value::Number(has), Value::Number(wanted)) => {
            format!("hook {name} has {key} {has} where the configuration calls for {wanted}")
        }
        _ => format!("hook {name} differs from the configuration in its {key}"),
    };
    keys.into_iter().map(describe).collect()
}

/// The entry with an apiserver's defaults, and without its address and suspension.
fn comparable(entry: &Entry) -> Value {
    let mut entry = Entry { client_config: Default::default(), ..entry.clone() };
    suspension::set_entry(&mut entry, false);
    entry.match_policy.get_or_insert_with(|| "Equivalent".to_owned());
    entry.reinvocation_policy.get_or_insert_with(|| "Never".to_owned());
    for rule in entry.rules.iter_mut().flatten() {
        rule.scope.get_or_insert_with(|| "*".to_owned());
    }
    let mut value = json!(entry);
    drop_empty(&mut value);
    value
}

/// An apiserver stores no empty list or map.
fn drop_empty(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.values_mut().for_each(drop_empty);
            map.retain(|_, value| *value != json!([]) && *value != json!({}));
        }
        Value::Array(items) => items.iter_mut().for_each(drop_empty),
        _ => {}
    }
}
