//! Derives our own registration from the hooks'.
//!
//! An entry takes every request that one of its hooks is for, and as few others as can be said, so
//! that an outage of Ravelin stops no more than an outage of those hooks would.

mod filter;
mod groups;
pub(crate) mod outage;
mod selectors;

use std::time::Duration;

use serde_json::json;
use shared::description::{Hook, Stage};
use shared::names::short_hash;
use shared::pipeline::timeout_seconds_for;

use crate::hook::Downstream;
use filter::Filter;

/// What the name of the entry of mutating shadow hooks starts with.
const SHADOW: &str = "shadow";

pub(crate) struct Entry {
    pub(crate) hook: Hook,
    /// The positions of the hooks that run under the entry.
    pub(crate) members: Vec<usize>,
    /// Whether its conditions leave out, for their length, some of what its hooks ask for.
    pub(crate) is_shortened: bool,
}

pub(crate) fn derive(hooks: &[Downstream], stage: Stage) -> Vec<Entry> {
    let entry = |members: Vec<usize>| {
        let own: Vec<_> = members.iter().map(|&index| &hooks[index]).collect();
        let mut hook = covering(&own, stage);
        let Filter { conditions, is_shortened } = filter::of(&own, &hook);
        hook.match_conditions = conditions;
        hook.name = name(&hook, &own, hooks);
        Entry { hook, members, is_shortened }
    };
    groups::of(hooks, stage).into_iter().map(entry).collect()
}

/// Whether `name` is that of an entry of mutating shadow hooks, now or in a former configuration.
pub(crate) fn is_shadow_entry(name: &str) -> bool {
    name.starts_with(SHADOW)
}

fn covering(hooks: &[&Downstream], stage: Stage) -> Hook {
    let mut entry = Hook::new("");
    entry.fail_closed = hooks.iter().any(|hook| hook.fail_closed);
    for rule in hooks.iter().flat_map(|hook| &hook.rules) {
        if !entry.rules.contains(rule) {
            entry.rules.push(rule.clone());
        }
    }
    entry.exact_versions = hooks.iter().all(|hook| hook.exact_versions);
    entry.namespace_selector = selectors::covering(hooks.iter().map(|h| &h.namespace_selector));
    entry.object_selector = selectors::covering(hooks.iter().map(|hook| &hook.object_selector));
    entry.timeout_seconds = timeout_seconds_for(longest_wait(hooks, stage));
    // A second review cannot be told from a first, so every hook has to allow reinvocation.
    entry.reinvoke = hooks.iter().all(|hook| hook.reinvoke && !hook.shadow);
    entry
}

fn longest_wait(hooks: &[&Downstream], stage: Stage) -> Duration {
    match stage {
        Stage::Validating => hooks.iter().map(|hook| hook.timeout).max().unwrap_or_default(),
        Stage::Mutating => hooks.iter().map(|h| h.timeout * (1 + u32::from(h.reinvoke))).sum(),
    }
}

/// A name that changes with the entry's hooks and with what it matches, so that a registration
/// from before a change is treated as unknown.
fn name(entry: &Hook, hooks: &[&Downstream], all: &[Downstream]) -> String {
    // A name that is unique goes in by itself, as in the registrations that clusters already hold.
    let member = |hook: &&Downstream| match all.iter().filter(|it| it.name == hook.name).count() {
        1 => hook.name.clone(),
        _ => hook.full_name(),
    };
    let members: Vec<_> = hooks.iter().map(member).collect();
    let identity = json!([members, entry.rules, entry.namespace_selector, entry.object_selector]);
    let kind = if hooks.iter().all(|hook| hook.shadow && hook.stage == Stage::Mutating) {
        SHADOW
    } else if entry.fail_closed {
        "fail"
    } else {
        "ignore"
    };
    format!("{kind}-{}", short_hash(&identity.to_string()))
}
