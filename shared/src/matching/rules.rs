//! Whether a rule is for a request, by operation, resource and scope.

use crate::Request;
use crate::description::RuleWithOperations;

/// Whether `rule` is for the request, in the version that it came in.
pub fn rule_matches(rule: &RuleWithOperations, request: &Request) -> bool {
    lists(&rule.api_versions, &request.resource.version)
        && rule_matches_in_any_version(rule, request)
}

/// Whether `rule` would be for the request if that were converted.
pub fn rule_matches_in_any_version(rule: &RuleWithOperations, request: &Request) -> bool {
    let resource = &request.resource;
    let is_namespace = resource.group.is_empty() && resource.resource == "namespaces";
    let scope = if is_namespace || request.namespace.is_empty() { "Cluster" } else { "Namespaced" };
    let mut resources = rule.resources.iter().flatten().map(|entry| resource_parts(entry));
    lists(&rule.operations, request.operation.as_str())
        && lists(&rule.api_groups, &resource.group)
        && rule.scope.as_deref().is_none_or(|wanted| covers(wanted, scope))
        && resources.any(|(name, sub)| {
            covers(name, &resource.resource) && covers(sub, &request.sub_resource)
        })
}

/// Whether one request could match both rules. Versions are not compared, because an apiserver
/// converts between them.
pub fn rules_meet(a: &RuleWithOperations, b: &RuleWithOperations) -> bool {
    fn same(a: &str, b: &str) -> bool {
        covers(a, b) || covers(b, a)
    }
    fn same_resource(a: &str, b: &str) -> bool {
        let [a, b] = [a, b].map(resource_parts);
        same(a.0, b.0) && same(a.1, b.1)
    }
    let meet =
        |a: &Option<Vec<String>>, b: &Option<Vec<String>>, is_same: fn(&str, &str) -> bool| {
            a.iter().flatten().any(|a| b.iter().flatten().any(|b| is_same(a, b)))
        };
    meet(&a.operations, &b.operations, same)
        && meet(&a.api_groups, &b.api_groups, same)
        && meet(&a.resources, &b.resources, same_resource)
}

/// The resource and the subresource, or empty, of an entry such as `pods/exec`.
pub fn resource_parts(entry: &str) -> (&str, &str) {
    entry.split_once('/').unwrap_or((entry, ""))
}

fn covers(pattern: &str, value: &str) -> bool {
    pattern == "*" || pattern == value
}

/// Whether one of a rule's lists has `value`, or a `*`.
pub fn lists(patterns: &Option<Vec<String>>, value: &str) -> bool {
    patterns.iter().flatten().any(|pattern| covers(pattern, value))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn request(resource: &str, namespace: &str) -> Request {
        let (resource, sub) = resource_parts(resource);
        let request = json!({
            "operation": "UPDATE",
            "resource": {"group": "", "version": "v1", "resource": resource},
            "subResource": sub,
            "namespace": namespace,
        });
        serde_json::from_str(&request.to_string()).unwrap()
    }

    fn rule(key: &str, value: Value) -> RuleWithOperations {
        let all = json!(["*"]);
        let mut rule =
            json!({"operations": all, "apiGroups": all, "apiVersions": all, "resources": ["*/*"]});
        rule[key] = value;
        serde_json::from_value(rule).unwrap()
    }

    #[test]
    fn each_half_of_a_resource_is_exact_or_a_wildcard() {
        for (entry, matched) in [
            ("pods", [true, false, false]),
            ("*", [true, false, false]),
            ("pods/*", [true, true, false]),
            ("*/status", [false, true, true]),
            ("*/*", [true, true, true]),
            ("pod", [false, false, false]),
        ] {
            let rule = rule("resources", json!([entry]));
            let found = ["pods", "pods/status", "services/status"]
                .map(|resource| rule_matches(&rule, &request(resource, "shop")));
            assert_eq!(found, matched, "{entry}");
        }
    }

    #[test]
    fn a_namespace_is_cluster_scoped_although_its_review_names_one() {
        for (scope, matched) in
            [("Cluster", [true, true, false]), ("Namespaced", [false, false, true])]
        {
            let found = [("namespaces", "shop"), ("nodes", ""), ("pods", "shop")]
                .map(|(name, at)| rule_matches(&rule("scope", json!(scope)), &request(name, at)));
            assert_eq!(found, matched, "{scope}");
        }
    }

    #[test]
    fn operation_group_and_version_each_count() {
        let pod = request("pods", "shop");
        for (key, value) in [("operations", "CREATE"), ("apiGroups", "apps"), ("apiVersions", "v2")]
        {
            let rule = rule(key, json!([value]));
            assert!(!rule_matches(&rule, &pod), "{key}");
            assert_eq!(rule_matches_in_any_version(&rule, &pod), key == "apiVersions");
        }
    }
}
