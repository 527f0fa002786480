//! Refuses a hook that would silently never be called, or that conflicts with another.

use shared::description::{LabelSelector, RuleWithOperations};
use shared::matching::rules_meet;
use shared::quote::Quoted;

use super::invalid::{InvalidField, require};
use crate::hook::Downstream;

pub(super) fn check(hook: &Downstream, earlier: &[Downstream]) -> Result<(), InvalidField> {
    for (index, rule) in hook.rules.iter().enumerate() {
        check_rule(rule).map_err(|invalid| invalid.within(&format!("rules[{index}]")))?;
    }
    check_selector("namespaceSelector", &hook.namespace_selector)?;
    check_selector("objectSelector", &hook.object_selector)?;

    for other in earlier.iter().filter(|other| other.stage == hook.stage) {
        if other.name == hook.name {
            let problem = format!("the name is already used in {}", Quoted(&other.configuration));
            return Err(InvalidField::new("name", problem));
        }
        if needs_conversion(hook, other) || needs_conversion(other, hook) {
            let problem = format!(
                "it names another version of a resource than webhook {}, and a dispatcher cannot \
                 convert: list the same apiVersions in both",
                Quoted(&other.name),
            );
            return Err(InvalidField::new("rules", problem));
        }
    }
    Ok(())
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

/// Whether `other` asks for a resource of `hook`'s only in versions that `hook` does not take.
fn needs_conversion(hook: &Downstream, other: &Downstream) -> bool {
    let share_a_version = |a: &RuleWithOperations, b: &RuleWithOperations| {
        let [a, b] = [a, b].map(|rule| rule.api_versions.as_deref().unwrap_or_default());
        a.iter().any(|a| b.iter().any(|b| a == b || a == "*" || b == "*"))
    };
    !hook.exact_versions
        && other.rules.iter().any(|theirs| {
            let mut ours = hook.rules.iter().filter(|ours| rules_meet(ours, theirs)).peekable();
            ours.peek().is_some() && !ours.any(|ours| share_a_version(ours, theirs))
        })
}
