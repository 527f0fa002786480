//! What an outage of Ravelin refuses, although an outage of the hooks themselves would not.

use std::collections::BTreeSet;

use shared::description::{LabelSelector, RuleWithOperations};
use shared::quote::Quoted;

use crate::hook::Downstream;

/// A warning for each of an entry's `hooks` that fails open, where the entry fails closed.
pub(crate) fn warnings(hooks: &[&Downstream]) -> Vec<String> {
    let (closed, open): (Vec<&Downstream>, Vec<_>) = hooks.iter().partition(|it| it.fail_closed);
    let Some(first_closed) = closed.first() else { return Vec::new() };
    let warning = |hook: &Downstream| {
        let rules = hook.rules.iter();
        let rules = rules.filter(|rule| !closed.iter().any(|other| covers(other, hook, rule)));
        let kinds: BTreeSet<_> = rules.flat_map(kinds).collect();
        let kinds = match kinds.contains("*.*") {
            true => "every kind of object".to_owned(),
            false => kinds.into_iter().reduce(|all, kind| format!("{all}, {kind}"))?,
        };
        let [name, other] = [&*hook.name, &first_closed.name].map(Quoted);
        Some(format!(
            "an outage of Ravelin now refuses {kinds} wherever webhook {name} applies. That \
             webhook has failurePolicy Ignore, but shares one entry with {other}, which has Fail. \
             To avoid this, leave one of the two registered in the cluster itself"
        ))
    };
    open.into_iter().filter_map(warning).collect()
}

/// The warning for an entry whose conditions had to be shortened, if it fails closed.
pub(crate) fn shortened(hooks: &[&Downstream]) -> Option<String> {
    let first_closed = Quoted(&hooks.iter().find(|hook| hook.fail_closed)?.name);
    Some(format!(
        "the selectors and conditions of the {} webhooks that share an entry with {first_closed} \
         are too long for one match condition, so an outage of Ravelin also refuses some requests \
         that they exclude",
        hooks.len(),
    ))
}

/// Whether `closed` is certainly for every request that `open` takes by `rule`.
fn covers(closed: &Downstream, open: &Downstream, rule: &RuleWithOperations) -> bool {
    let selects =
        |wide: &LabelSelector, narrow| *wide == LabelSelector::default() || wide == narrow;
    let lists = |wide: &Option<Vec<String>>, narrow: &Option<Vec<String>>| {
        // As a resource, `*` leaves subresources out.
        let has = |item: &String| {
            let mut wide = wide.iter().flatten();
            wide.any(|it| it == item || it == "*/*" || (it == "*" && !item.contains('/')))
        };
        narrow.iter().flatten().all(has)
    };
    let covers_rule = |wide: &RuleWithOperations| {
        lists(&wide.operations, &rule.operations)
            && lists(&wide.api_groups, &rule.api_groups)
            && lists(&wide.api_versions, &rule.api_versions)
            && lists(&wide.resources, &rule.resources)
            && (wide.scope == rule.scope || wide.scope.as_deref().is_none_or(|it| it == "*"))
    };
    closed.conditions.is_empty()
        && selects(&closed.namespace_selector, &open.namespace_selector)
        && selects(&closed.object_selector, &open.object_selector)
        && closed.rules.iter().any(covers_rule)
}

/// The resources of a rule, as kubectl spells them.
fn kinds(rule: &RuleWithOperations) -> impl Iterator<Item = String> {
    rule.api_groups.iter().flatten().flat_map(|group| {
        rule.resources.iter().flatten().map(move |resource| match (&**resource, &**group) {
            (_, "") => resource.clone(),
            ("*/*", _) => format!("*.{group}"),
            _ => format!("{resource}.{group}"),
        })
    })
}
