//! Rules as terms of CEL, for the `matchConditions` of an entry that stands for several.

use serde_json::json;

use super::rules::resource_parts;
use crate::description::RuleWithOperations;

/// An apiserver refuses an expression of more characters than this.
pub const MAX_CONDITION_BYTES: usize = 100_000;

/// The term that a request is for a Namespace, which has its own name as `request.namespace`.
pub const IS_NAMESPACE: &str = "request.resource.resource == 'namespaces'";

/// The term that a request is for `rule`. Conditions see the user's request, from before any
/// conversion, so versions are compared only with `exact_versions`.
pub fn rule_term(rule: &RuleWithOperations, exact_versions: bool) -> String {
    let one_of = |field: &str, names: &Option<Vec<String>>| {
        let is_any = names.iter().flatten().any(|name| name == "*");
        (!is_any).then(|| format!("request.{field} in {}", json!(names)))
    };
    let mut groups = one_of("resource.group", &rule.api_groups);
    let serves_events = |group: &String| matches!(group.as_str(), "" | "events.k8s.io");
    if !exact_versions && rule.api_groups.iter().flatten().any(serves_events) {
        // Events are the one resource that is converted between groups.
        groups = groups.map(|groups| format!("{groups} || request.resource.resource == 'events'"));
    }
    let resource = |entry: &String| {
        let (name, sub) = resource_parts(entry);
        let name = (name != "*").then(|| format!("request.resource.resource == {}", json!(name)));
        let sub = match sub {
            "*" => None,
            "" => Some("!has(request.subResource)".to_owned()),
            _ => Some(format!("has(request.subResource) && request.subResource == {}", json!(sub))),
        };
        all(name.into_iter().chain(sub))
    };
    let scope = match rule.scope.as_deref() {
        Some("Cluster") => Some(format!("!has(request.namespace) || {IS_NAMESPACE}")),
        Some("Namespaced") => Some(format!(
            "has(request.namespace) && !({IS_NAMESPACE} && request.resource.group == '')"
        )),
        _ => None,
    };
    let terms = [
        one_of("operation", &rule.operations),
        groups,
        one_of("resource.version", &rule.api_versions).filter(|_| exact_versions),
        Some(any(rule.resources.iter().flatten().map(resource))),
        scope,
    ];
    all(terms.into_iter().flatten())
}

/// The term that each of `terms` holds.
pub fn all(terms: impl IntoIterator<Item = String>) -> String {
    join(terms, " && ", "true")
}

/// The term that one of `terms` holds.
pub fn any(terms: impl IntoIterator<Item = String>) -> String {
    join(terms, " || ", "false")
}

fn join(terms: impl IntoIterator<Item = String>, operator: &str, neutral: &str) -> String {
    let enclose = |term: &String| {
        // A CEL comment would swallow the parenthesis.
        format!("({term}{})", if term.contains("//") { "\n" } else { "" })
    };
    match terms.into_iter().collect::<Vec<_>>().as_slice() {
        [] => neutral.to_owned(),
        [only] => only.clone(),
        several => several.iter().map(enclose).collect::<Vec<_>>().join(operator),
    }
}
