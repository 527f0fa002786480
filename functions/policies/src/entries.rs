//! Derives the registration from the bindings, so that no other object leaves the cluster.
//!
//! Bindings share an entry, and so one call, unless they select or fail differently.

use serde_json::json;
use shared::description::{Hook, LabelSelector, MatchCondition, RuleWithOperations};
use shared::matching::critical::CRITICAL_RESOURCES;
use shared::matching::terms::{all, any, rule_term};
use shared::matching::{resource_parts, rules_meet};
use shared::names::short_hash;

use crate::binding::Binding;
use crate::matching::{Matcher, NamedRule};

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) hook: Hook,
    /// The positions of the bindings that run under the entry.
    pub(crate) members: Vec<usize>,
}

pub(crate) fn derive(bindings: &[Binding]) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    let hooks = bindings.iter().map(hook).enumerate().filter(|(_, hook)| !hook.rules.is_empty());
    for (index, hook) in hooks {
        match entries.iter_mut().find(|entry| can_share(&entry.hook, &hook)) {
            Some(entry) => {
                let new: Vec<_> =
                    hook.rules.into_iter().filter(|it| !entry.hook.rules.contains(it)).collect();
                entry.hook.rules.extend(new);
                entry.members.push(index);
            }
            None => entries.push(Entry { hook, members: vec![index] }),
        }
    }
    for Entry { hook, members } in &mut entries {
        hook.name = name(hook, members.iter().map(|&index| &bindings[index]));
    }
    entries
}

/// The rules for the requests that both a binding and its policy are for.
pub(crate) fn rules(binding: &Binding) -> Vec<RuleWithOperations> {
    let (own, constraints) =
        (&binding.matcher.rules, binding.policy.matcher.rules.iter().map(|it| &it.rule));
    if own.is_empty() {
        return constraints.flat_map(without_overlaps).collect();
    }
    let pairs = constraints.flat_map(|rule| own.iter().map(move |other| (rule, &other.rule)));
    pairs.filter_map(|(a, b)| intersection(a, b)).flat_map(|rule| without_overlaps(&rule)).collect()
}

/// The entry that a binding would have by itself.
fn hook(binding: &Binding) -> Hook {
    let (constraints, own) = (&binding.policy.matcher, &binding.matcher);
    let mut hook = Hook::new("");
    hook.rules = rules(binding);
    hook.fail_closed = binding.fails_closed();
    hook.exact_versions = constraints.exact_versions;
    hook.namespace_selector = binding.namespace_selector.clone();
    // One selector may match the old object and the other the new, so the two cannot be joined.
    let is_selective = own.object_selector != LabelSelector::default();
    hook.object_selector = if is_selective { own } else { constraints }.object_selector.clone();

    let critical = CRITICAL_RESOURCES.iter().filter(|it| match it.resource {
        Some(_) => it.is_left_out(&hook.rules, binding.written_rules()),
        None => it.is_left_out(&hook.rules, [].into_iter()),
    });
    let terms = critical
        .map(|it| it.exclusion())
        .chain(terms(constraints, false))
        .chain(terms(own, own.exact_versions));
    let terms: Vec<_> = terms.collect();
    if !terms.is_empty() {
        hook.match_conditions =
            vec![MatchCondition { name: "resources".to_owned(), expression: all(terms) }];
    }
    hook
}

/// What a webhook's rules cannot say: names, exclusions, and with `has_own_versions` the versions
/// of a binding, since the rules have those of its policy.
fn terms(matcher: &Matcher, has_own_versions: bool) -> impl Iterator<Item = String> {
    let term = |NamedRule { rule, names }: &NamedRule, exact_versions| {
        let named = (!names.is_empty())
            .then(|| format!("has(request.name) && request.name in {}", json!(names)));
        all([rule_term(rule, exact_versions)].into_iter().chain(named))
    };
    let is_narrower = matcher.rules.iter().any(|rule| has_own_versions || !rule.names.is_empty());
    let named =
        is_narrower.then(|| any(matcher.rules.iter().map(|it| term(it, matcher.exact_versions))));
    named.into_iter().chain(matcher.excluded.iter().map(move |it| format!("!({})", term(it, true))))
}

fn can_share(a: &Hook, b: &Hook) -> bool {
    a.fail_closed == b.fail_closed
        && a.exact_versions == b.exact_versions
        && a.namespace_selector == b.namespace_selector
        && a.object_selector == b.object_selector
        && a.match_conditions == b.match_conditions
        && b.rules.iter().all(|new| {
            a.rules.contains(new) || !a.rules.iter().any(|old| wants_other_form(old, new))
        })
}

/// Whether an apiserver might send one object in different forms for the two rules. It converts an
/// object once for each entry.
fn wants_other_form(a: &RuleWithOperations, b: &RuleWithOperations) -> bool {
    let is_core =
        |rule: &RuleWithOperations| rule.api_groups.iter().flatten().all(String::is_empty);
    let has_events = |rule: &RuleWithOperations| {
        rule.resources.iter().flatten().any(|it| ["*", "events"].contains(&resource_parts(it).0))
    };
    // The core group has one version, and events are the one resource that two groups serve.
    a.api_versions != b.api_versions && !is_core(a) && !is_core(b) && rules_meet(a, b)
        || a.api_groups != b.api_groups && has_events(a) && has_events(b)
}

/// The rule for what both are for, in the versions of `rule`.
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
        let names = Vec::from_iter(pairs.collect::<std::collections::BTreeSet<_>>());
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

/// A name that changes with the entry's bindings and selectors, so that a registration from before
/// a change is treated as unknown.
fn name<'a>(hook: &Hook, members: impl Iterator<Item = &'a Binding>) -> String {
    let members: Vec<_> = members.map(|binding| &binding.name).collect();
    let identity = json!([members, hook.rules, hook.namespace_selector]);
    let kind = if hook.fail_closed { "fail" } else { "ignore" };
    format!("{kind}-{}", short_hash(&identity.to_string()))
}
