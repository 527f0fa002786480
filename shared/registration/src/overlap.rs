//! Finds what in a cluster stands in the way of a registration.

use serde_json::{Value, json};
use shared::description::{LabelSelector, Remainder};
use shared::quote::shell_word;
use shared::selector::{self, ExpressionExt};

use super::error::Error;
use super::object::{Entry, WebhookConfiguration, share_a_rule};
use super::plan::Wanted;

/// Each obstacle to `wanted`, with its remedy.
pub(super) fn conflicts(wanted: &Wanted, stored: &[WebhookConfiguration]) -> Vec<String> {
    let mut conflicts = Vec::new();
    for other in stored.iter().filter(|other| !other.is_ours()) {
        if other.is(&wanted.object) {
            conflicts.push(Error::NotOurs(other.to_string()).to_string());
        }
        for theirs in other.webhooks.iter().filter(|entry| wanted.replaces.contains(&&*entry.name))
        {
            let Some((action, change)) = remedy(wanted, theirs) else { continue };
            conflicts.push(format!(
                "upstream's webhook {} would run beside {}. {action}, then register again:\n  \
                 kubectl patch {} --type=strategic -p {}",
                theirs.name,
                wanted.object.endpoint(),
                shell_word(&other.to_string()),
                shell_word(&json!({"webhooks": [change]}).to_string()),
            ));
        }
    }
    for Remainder { upstream_hook, .. } in &wanted.remainders {
        let mut entries = stored.iter().flat_map(|other| &other.webhooks);
        if !entries.any(|entry| entry.name == *upstream_hook) {
            conflicts.push(format!(
                "{} leaves some requests to upstream's webhook {upstream_hook}, which is not \
                 registered. Restore it, or leave nothing to it in the configuration",
                wanted.object.endpoint(),
            ));
        }
    }
    conflicts
}

/// A warning that names the mutators that ran after upstream's entry, and run before `wanted`.
/// An apiserver calls configurations in the order of their names.
pub(super) fn changed_order(wanted: &Wanted, stored: &[WebhookConfiguration]) -> Option<String> {
    let (upstream, ours) = (wanted.upstream_configuration?, &wanted.object);
    let shares_requests = |theirs| ours.webhooks.iter().any(|entry| may_both_match(entry, theirs));
    let earlier = stored.iter().filter(|other| {
        other.is_mutating()
            && (upstream < other.name() && other.name() < ours.name())
            && other.webhooks.iter().any(shares_requests)
    });
    let names: Vec<_> = earlier.map(WebhookConfiguration::name).collect();
    (!names.is_empty()).then(|| {
        format!(
            "these mutating configurations run before {}, but ran after upstream's {upstream}: \
             {}. Containers that they add now count as the pod's own. To prevent that, give them \
             names that sort after {}",
            ours.endpoint(),
            names.join(", "),
            ours.name(),
        )
    })
}

/// What has to be done to an entry of upstream's, in words and as an item of a strategic patch.
fn remedy(wanted: &Wanted, theirs: &Entry) -> Option<(&'static str, Value)> {
    match wanted.remainders.iter().find(|remainder| remainder.upstream_hook == theirs.name) {
        // CEL cannot be compared by meaning, so only the very opposite of our condition counts.
        Some(Remainder { condition, .. }) => {
            let mut conditions = theirs.match_conditions.iter().flatten();
            let is_narrowed = conditions.any(|other| other.expression == condition.expression);
            let change = json!({"name": theirs.name, "matchConditions": [condition]});
            (!is_narrowed).then_some(("Narrow it to what stays with it", change))
        }
        None => {
            let overlaps = wanted.object.webhooks.iter().any(|ours| may_both_match(ours, theirs));
            overlaps.then(|| ("Remove it", json!({"name": theirs.name, "$patch": "delete"})))
        }
    }
}

/// False only if it can be shown that no request matches both.
pub(crate) fn may_both_match(a: &Entry, b: &Entry) -> bool {
    share_a_rule(a, b)
        && selectors_meet([&a.namespace_selector, &b.namespace_selector])
        && selectors_meet([&a.object_selector, &b.object_selector])
}

/// Whether some labels satisfy both: for each key, its absence, a named value or any other value.
fn selectors_meet(selectors: [&Option<LabelSelector>; 2]) -> bool {
    let all: Vec<_> = selectors.into_iter().flatten().flat_map(selector::expressions).collect();
    all.iter().all(|first| {
        let on_key = || all.iter().filter(|other| other.key() == first.key());
        let named = on_key().flat_map(|wanted| wanted.values()).map(Some);
        let mut candidates = named.chain([None, Some(selector::OTHER_VALUE)]);
        candidates.any(|value| on_key().all(|wanted| wanted.admits(value)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(resource: &str, namespaces: Value) -> Entry {
        serde_json::from_value(json!({
            "rules": [{"operations": ["CREATE"], "apiGroups": [""], "resources": [resource]}],
            "namespaceSelector": namespaces,
        }))
        .unwrap()
    }

    fn team(operator: &str, values: &[&str]) -> Value {
        json!({"matchExpressions": [{"key": "team", "operator": operator, "values": values}]})
    }

    #[test]
    fn resources_meet_by_name_or_wildcard() {
        let pods = entry("pods", json!({}));
        for (resource, meets) in
            [("pods", true), ("*", true), ("pods/*", true), ("pods/exec", false), ("nodes", false)]
        {
            assert_eq!(may_both_match(&pods, &entry(resource, json!({}))), meets, "{resource}");
        }
    }

    #[test]
    fn an_entry_narrowed_to_what_ours_leaves_out_is_no_conflict() {
        for (ours, theirs, meets) in [
            (team("NotIn", &["a", "b"]), team("In", &["a"]), false),
            (team("NotIn", &["a"]), json!({"matchLabels": {"team": "a"}}), false),
            (team("Exists", &[]), team("DoesNotExist", &[]), false),
            (team("NotIn", &["a"]), team("In", &["a", "b"]), true),
            (team("NotIn", &["a"]), team("NotIn", &["b"]), true),
            (team("NotIn", &["a"]), team("Exists", &[]), true),
            (team("In", &["a"]), json!({"matchLabels": {"other": "a"}}), true),
        ] {
            let (a, b) = (entry("pods", ours.clone()), entry("pods", theirs.clone()));
            assert_eq!(may_both_match(&a, &b), meets, "{ours} and {theirs}");
        }
    }
}
