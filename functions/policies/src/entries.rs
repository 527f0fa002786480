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
use crate::rules;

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

/// The entry that a binding would have by itself.
fn hook(binding: &Binding) -> Hook {
    let (constraints, own) = (&binding.policy.matcher, &binding.matcher);
    let mut hook = Hook::new("");
    hook.rules = rules::joined(binding);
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

/// A name that changes with the entry's bindings and selectors, so that a registration from before
/// a change is treated as unknown.
fn name<'a>(hook: &Hook, members: impl Iterator<Item = &'a Binding>) -> String {
    let members: Vec<_> = members.map(|binding| &binding.name).collect();
    let identity = json!([members, hook.rules, hook.namespace_selector]);
    let kind = if hook.fail_closed { "fail" } else { "ignore" };
    format!("{kind}-{}", short_hash(&identity.to_string()))
}
