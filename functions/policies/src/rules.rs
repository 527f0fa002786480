//! Joins the rules of a binding and of its policy into rules that a webhook can have.

use std::collections::BTreeSet;

use shared::description::RuleWithOperations;
use shared::matching::resource_parts;

use crate::binding::Binding;

/// The rules for the requests that both a binding and its policy are for.
pub(crate) fn joined(binding: &Binding) -> Vec<RuleWithOperations> {
    let (own, constraints) =
        (&binding.matcher.rules, binding.policy.matcher.rules.iter().map(|it| &it.rule));
    if own.is_empty() {
        return constraints.flat_map(without_overlaps).collect();
    }
    let pairs = constraints.flat_map(|rule| own.iter().map(move |other| (rule, &other.rule)));
    pairs.filter_map(|(a, b)| intersection(a, b)).flat_map(|rule| without_overlaps(&rule)).collect()
}

/// The rule for the requests that both rules are for, in the versions of `rule`.
fn intersection(
    rule: &RuleWithOperations,
    other: &RuleWithOperations,
) -> Option<RuleWithOperations> {
    fn narrower(a: &str, b: &str) -> Option<String> {
        (a == b || b == "*").then_some(a).or((a == "*").then_some(b)).map(str::to_owned)
    }
    fn narrower_resource(a: &str, b: &str) -> Option<String> {
        let [a, b] = [a, b].map(resource_parts);
        Some(
            format!("{}/{}", narrower(a.0, b.0)?, narrower(a.1, b.1)?)
                .trim_end_matches('/')
                .to_owned(),
        )
    }
    let common = |a: &Option<Vec<String>>,
                  b: &Option<Vec<String>>,
                  join: fn(&str, &str) -> Option<String>| {
        let pairs =
            a.iter().flatten().flat_map(|a| b.iter().flatten().filter_map(move |b| join(a, b)));
        let names = Vec::from_iter(pairs.collect::<BTreeSet<_>>());
        (!names.is_empty()).then_some(Some(names))
    };
    Some(RuleWithOperations {
        operations: common(&rule.operations, &other.operations, narrower)?,
        api_groups: common(&rule.api_groups, &other.api_groups, narrower)?,
        api_versions: rule.api_versions.clone(),
        resources: common(&rule.resources, &other.resources, narrower_resource)?,
        scope: Some(narrower(rule.scope.as_deref()?, other.scope.as_deref()?)?),
    })
}

/// An apiserver refuses a rule in which a wildcard covers another of its resources.
fn without_overlaps(rule: &RuleWithOperations) -> Vec<RuleWithOperations> {
    let resources = rule.resources.iter().flatten();
    if !resources.clone().any(|resource| resource.contains('*')) {
        return vec![rule.clone()];
    }
    resources
        .map(|it| RuleWithOperations { resources: Some(vec![it.clone()]), ..rule.clone() })
        .collect()
}
