//! Refuses a hook that would silently never be called, or whose name is taken.

use shared::description::{LabelSelector, RuleWithOperations};
use shared::quote::Quoted;

use super::invalid::{InvalidField, require};
use crate::hook::Downstream;

pub(super) fn check(hook: &Downstream, earlier: &[Downstream]) -> Result<(), InvalidField> {
    for (index, rule) in hook.rules.iter().enumerate() {
        check_rule(rule).map_err(|invalid| invalid.within(&format!("rules[{index}]")))?;
    }
    check_selector("namespaceSelector", &hook.namespace_selector)?;
    check_selector("objectSelector", &hook.object_selector)?;

    let is_same = |other: &Downstream| {
        (other.stage, &other.configuration, &other.name)
            == (hook.stage, &hook.configuration, &hook.name)
    };
    let problem = format!("the name is already used in {}", Quoted(&hook.configuration));
    require(!earlier.iter().any(is_same), "name", &problem)
}

fn check_rule(rule: &RuleWithOperations) -> Result<(), InvalidField> {
    for (field, list) in [
        ("operations", &rule.operations),
        ("apiGroups", &rule.api_groups),
        ("apiVersions", &rule.api_versions),
        ("resources", &rule.resources),
    ] {
        require(list.is_some(), field, "may not be empty")?;
        let is_blank = field != "apiGroups" && list.iter().flatten().any(String::is_empty);
        require(!is_blank, field, "may not hold an empty name")?;
    }
    let is_operation =
        |name: &String| ["CREATE", "UPDATE", "DELETE", "CONNECT", "*"].contains(&&**name);
    let are_operations = rule.operations.iter().flatten().all(is_operation);
    require(are_operations, "operations", "must be CREATE, UPDATE, DELETE, CONNECT or *")?;
    let is_scope = matches!(rule.scope.as_deref(), Some("Cluster" | "Namespaced" | "*"));
    require(is_scope, "scope", "must be Cluster, Namespaced or *")
}

fn check_selector(field: &str, selector: &LabelSelector) -> Result<(), InvalidField> {
    selector.match_expressions.iter().flatten().enumerate().try_for_each(|(index, requirement)| {
        let at = |key| format!("{field}.matchExpressions[{index}].{key}");
        require(!requirement.key.is_empty(), &at("key"), "is required")?;
        let has_values = requirement.values.is_some();
        match requirement.operator.as_str() {
            "In" | "NotIn" => require(has_values, &at("values"), "In and NotIn need some"),
            "Exists" | "DoesNotExist" => {
                require(!has_values, &at("values"), "Exists and DoesNotExist take none")
            }
            _ => {
                Err(InvalidField::new(&at("operator"), "must be In, NotIn, Exists or DoesNotExist"))
            }
        }
    })
}
