//! Says in CEL, for the apiserver, what an entry's rules and selectors cannot.
//!
//! It is enough to look at the object as it arrives: if no hook is for that, none can change it.

use serde_json::json;
use shared::description::{Hook, LabelSelector, MatchCondition, RuleWithOperations};
use shared::matching::resource_parts;
use shared::selector::{Expression, ExpressionExt, NAME_LABEL, expressions};

use crate::critical::{CRITICAL_RESOURCES, CriticalResource};
use crate::hook::Downstream;
use crate::proxy_calls;

/// An apiserver takes 64 conditions. One holds all remaining terms, and registration may add one.
const MAX_SEPARATE: usize = 62;

/// An apiserver refuses an expression of more characters than this.
const MAX_COMBINED_BYTES: usize = 100_000;

const IS_NAMESPACE: &str = "request.resource.resource == 'namespaces'";

pub(super) struct Filter {
    pub(super) conditions: Vec<MatchCondition>,
    /// Whether terms were given up for their length, so that more requests pass.
    pub(super) is_shortened: bool,
}

/// Conditions that hold unless it is certain that none of `hooks` is for the request.
pub(super) fn of(hooks: &[&Downstream], entry: &Hook) -> Filter {
    let mut each: Vec<_> = hooks.iter().map(|hook| terms(hook, entry)).collect();
    let mut common = each.first().cloned().unwrap_or_default();
    common.retain(|term| each.iter().all(|terms| terms.contains(term)));
    common.truncate(MAX_SEPARATE);
    each.iter_mut().for_each(|terms| terms.retain(|term| !common.contains(term)));

    // Terms are given up from the last on. Each that goes lets more requests reach the dispatcher.
    let most_terms = each.iter().map(Vec::len).max().unwrap_or_default();
    let mut is_shortened = false;
    for combined in (1..=most_terms).rev().map_while(|kept| any_hook(hooks, entry, &each, kept)) {
        // A hook that is alone in its entry may rely on the cluster to decide a condition.
        if combined.len() <= MAX_COMBINED_BYTES || hooks.len() == 1 {
            common.push(combined);
            break;
        }
        is_shortened = true;
    }

    let condition =
        |(index, expression)| MatchCondition { name: format!("hooks-{index}"), expression };
    Filter { conditions: common.into_iter().enumerate().map(condition).collect(), is_shortened }
}

/// That some hook's rules and first `kept` terms hold. `None` if that is true of every request.
fn any_hook(
    hooks: &[&Downstream],
    entry: &Hook,
    terms: &[Vec<String>],
    kept: usize,
) -> Option<String> {
    let mut alternatives = Vec::new();
    for (hook, terms) in hooks.iter().zip(terms) {
        let has_own_rules = !entry.rules.iter().all(|rule| hook.rules.contains(rule));
        if !has_own_rules && terms.is_empty() {
            return None;
        }
        let rules = has_own_rules.then(|| any(hook.rules.iter().map(|rule| rule_term(rule, hook))));
        let alternative = all(rules.into_iter().chain(terms.iter().take(kept).cloned()));
        if !alternatives.contains(&alternative) {
            alternatives.push(alternative);
        }
    }
    // In CEL as among conditions, a false term outweighs an error in another.
    Some(any(alternatives))
}

/// What a hook asks for beyond its rules and the entry's selectors.
fn terms(hook: &Downstream, entry: &Hook) -> Vec<String> {
    let is_left_out = |critical: &&CriticalResource| {
        entry.rules.iter().any(|rule| critical.is_reached_by(rule))
            && !critical.is_named_by(&hook.rules)
    };
    let mut terms: Vec<_> = CRITICAL_RESOURCES.iter().filter(is_left_out).map(leave_out).collect();
    terms.extend(proxy_calls::exclusion(hook.unseen_services(), &entry.rules));
    if hook.object_selector != entry.object_selector {
        terms.extend(object_term(&hook.object_selector));
    }
    let has_own_namespaces = hook.namespace_selector != entry.namespace_selector;
    if has_own_namespaces {
        let by_name = expressions(&hook.namespace_selector).filter(|r| r.key() == NAME_LABEL);
        terms.extend(by_name.filter_map(namespace_term));
    }
    // An error in a condition falls to the entry's policy, and may refuse only what the hook would.
    if !entry.fail_closed || (hook.fail_closed && !has_own_namespaces) {
        terms.extend(hook.conditions.iter().map(|condition| condition.source().to_owned()));
    }
    terms
}

fn leave_out(critical: &CriticalResource) -> String {
    let other_group = format!("request.resource.group != '{}'", critical.group);
    match critical.resource {
        Some(resource) => format!("{other_group} || request.resource.resource != '{resource}'"),
        None => other_group,
    }
}

/// Conditions see the user's request, from before any conversion.
fn rule_term(rule: &RuleWithOperations, hook: &Downstream) -> String {
    let one_of = |field: &str, names: &Option<Vec<String>>| {
        let is_any = names.iter().flatten().any(|name| name == "*");
        (!is_any).then(|| format!("request.{field} in {}", json!(names)))
    };
    let mut groups = one_of("resource.group", &rule.api_groups);
    let serves_events = |group: &String| matches!(group.as_str(), "" | "events.k8s.io");
    if !hook.exact_versions && rule.api_groups.iter().flatten().any(serves_events) {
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
        one_of("resource.version", &rule.api_versions).filter(|_| hook.exact_versions),
        Some(any(rule.resources.iter().flatten().map(resource))),
        scope,
    ];
    all(terms.into_iter().flatten())
}

fn object_term(selector: &LabelSelector) -> Option<String> {
    expressions(selector).next()?;
    Some(any(["object", "oldObject"].map(|object| {
        let labels = format!("{object}.metadata.labels");
        let holds = |expression: Expression| {
            let (key, values) = (expression.key(), expression.values());
            let exists = format!("has({labels}) && {} in {labels}", json!(key));
            let is_listed = format!("{exists} && {labels}[{}] in {}", json!(key), json!(values));
            match expression {
                Expression::In(..) | Expression::Equal(..) => is_listed,
                Expression::NotIn(..) | Expression::NotEqual(..) => format!("!({is_listed})"),
                Expression::Exists(_) => exists,
                Expression::DoesNotExist(_) => format!("!({exists})"),
            }
        };
        let has_metadata = format!("{object} != null && has({object}.metadata)");
        all([has_metadata].into_iter().chain(expressions(selector).map(holds)))
    })))
}

/// Of a namespace's labels, conditions can see only its name.
fn namespace_term(expression: Expression) -> Option<String> {
    let negation = match expression {
        Expression::In(..) | Expression::Equal(..) => "",
        Expression::NotIn(..) | Expression::NotEqual(..) => "!",
        Expression::Exists(_) | Expression::DoesNotExist(_) => return None,
    };
    let is_listed = format!("request.namespace in {}", json!(expression.values()));
    Some(format!("!has(request.namespace) || {IS_NAMESPACE} || {negation}({is_listed})"))
}

fn all(terms: impl IntoIterator<Item = String>) -> String {
    join(terms, " && ", "true")
}

fn any(terms: impl IntoIterator<Item = String>) -> String {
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
