//! Says in CEL, for the apiserver, what an entry's rules and selectors cannot.
//!
//! It is enough to look at the object as it arrives: if no hook is for that, none can change it.

use serde_json::json;
use shared::description::{Hook, LabelSelector, MatchCondition};
use shared::matching::critical::{CRITICAL_RESOURCES, CriticalResource};
use shared::matching::terms::{IS_NAMESPACE, MAX_CONDITION_BYTES, all, any, rule_term};
use shared::matching::written::MAX_CONDITIONS;
use shared::selector::{Expression, ExpressionExt, NAME_LABEL, expressions};

use crate::hook::Downstream;
use crate::proxy_calls;

/// Of the conditions that an apiserver takes, one holds all remaining terms, and registration may
/// add one.
const MAX_SEPARATE: usize = MAX_CONDITIONS - 2;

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
        if combined.len() <= MAX_CONDITION_BYTES || hooks.len() == 1 {
            common.push(combined);
            break;
        }
        is_shortened = true;
    }

    let condition =
        |(index, expression)| MatchCondition { name: format!("hooks-{index}"), expression };
    Filter { conditions: common.into_iter().enumerate().map(condition).collect(), is_shortened }
}

/// The term that some hook's rules and first `kept` terms hold. `None` if that is always true.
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
        let rules = has_own_rules
            .then(|| any(hook.rules.iter().map(|rule| rule_term(rule, hook.exact_versions))));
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
    let critical = CRITICAL_RESOURCES.iter();
    let left_out = critical.filter(|it| it.is_left_out(&entry.rules, hook.rules.iter()));
    let mut terms: Vec<_> = left_out.map(CriticalResource::exclusion).collect();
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
