//! Decides which hooks share an entry.

use shared::description::{RuleWithOperations, Stage};
use shared::matching::{lists, rules_meet};

use crate::hook::Downstream;

/// The API groups whose everyday resources have one version only.
const SINGLE_VERSION_GROUPS: [&str; 6] =
    ["", "apps", "batch", "networking.k8s.io", "policy", "rbac.authorization.k8s.io"];

/// The positions of the hooks of each entry, in the order in which the entries are registered.
pub(super) fn of(hooks: &[Downstream], stage: Stage) -> Vec<Vec<usize>> {
    match stage {
        Stage::Validating => validators(hooks),
        Stage::Mutating => {
            // In the chain, a shadow hook would share the entry's failure policy and time.
            let mut groups = [chain(hooks, false), chain(hooks, true)].concat();
            groups.sort_by_key(|group| group[0]);
            groups
        }
    }
}

fn validators(hooks: &[Downstream]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (index, hook) in hooks.iter().enumerate() {
        match groups.iter_mut().find(|group| are_registered_alike(&hooks[group[0]], hook)) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    groups
}

fn are_registered_alike(a: &Downstream, b: &Downstream) -> bool {
    !(a.needs_own_entry() || b.needs_own_entry())
        && a.fail_closed == b.fail_closed
        && a.exact_versions == b.exact_versions
        && [(a, b), (b, a)].iter().all(|(a, b)| a.rules.iter().all(|rule| b.rules.contains(rule)))
        && a.namespace_selector == b.namespace_selector
        && a.object_selector == b.object_selector
}

/// The enforced or else the shadow mutators: one entry, unless the apiserver has to act in between.
fn chain(hooks: &[Downstream], shadow: bool) -> Vec<Vec<usize>> {
    let cut = |fit: &dyn Fn(&Downstream, &Downstream) -> bool| {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (index, hook) in hooks.iter().enumerate().filter(|(_, hook)| hook.shadow == shadow) {
            match groups.last_mut() {
                Some(last) if last.iter().all(|&other| fit(&hooks[other], hook)) => {
                    last.push(index)
                }
                _ => groups.push(vec![index]),
            }
        }
        groups
    };
    let groups = cut(&can_share_a_review);
    if groups.len() <= 1 {
        return groups;
    }
    // A change in a later entry reinvokes only those entries whose hooks all ask for that.
    cut(&|a, b| can_share_a_review(a, b) && a.reinvoke == b.reinvoke)
}

fn can_share_a_review(a: &Downstream, b: &Downstream) -> bool {
    [(a, b), (b, a)].iter().all(|(a, b)| !a.needs_own_entry() && !needs_conversion(a, b))
}

/// Whether `other` takes a resource of `hook`'s in a version that would be converted for `hook`.
fn needs_conversion(hook: &Downstream, other: &Downstream) -> bool {
    let takes_every_version_of = |theirs: &RuleWithOperations, ours: &RuleWithOperations| {
        let is_listed = |version: &String| {
            lists(&ours.api_versions, version)
                || (version == "*" && (has_one_version(ours) || has_one_version(theirs)))
        };
        theirs.api_versions.iter().flatten().all(is_listed)
    };
    let mut unshared = other.rules.iter().filter(|theirs| !hook.rules.contains(theirs));
    !hook.exact_versions
        && unshared.any(|theirs| {
            let mut ours = hook.rules.iter().filter(|ours| rules_meet(ours, theirs));
            ours.any(|ours| !takes_every_version_of(theirs, ours))
        })
}

fn has_one_version(rule: &RuleWithOperations) -> bool {
    rule.api_groups.iter().flatten().all(|group| SINGLE_VERSION_GROUPS.contains(&group.as_str()))
}
