//! How a registration says that it is suspended.
//!
//! A suspended entry asks that a label both exist and not exist. Every version of Kubernetes
//! understands that, nothing can match it, and it is its own record. Annotations add who and why.

use serde::Serialize;
use shared::description::LabelSelectorRequirement;

use crate::object::{Entry, WebhookConfiguration, share_a_rule};

const LABEL: &str = "ravelin/suspended";
const BY: &str = "ravelin/suspended-by";
const AT: &str = "ravelin/suspended-at";
const REASON: &str = "ravelin/suspended-reason";

/// What is known of a suspension.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Suspension {
    /// The user, as the cluster knows them.
    pub by: Option<String>,
    /// The time, in RFC 3339 form.
    pub at: Option<String>,
    /// The reason that they gave.
    pub reason: Option<String>,
}

impl Suspension {
    /// `None` unless an entry of `object` is suspended.
    pub(crate) fn of(object: &WebhookConfiguration) -> Option<Self> {
        let [by, at, reason] = [BY, AT, REASON].map(|key| object.annotation(key).map(Into::into));
        is_suspended(object).then_some(Self { by, at, reason })
    }

    fn record(self, object: &mut WebhookConfiguration) {
        for (key, value) in [(BY, self.by), (AT, self.at), (REASON, self.reason)] {
            object.set_annotation(key, value);
        }
    }
}

pub(crate) fn is_suspended(object: &WebhookConfiguration) -> bool {
    object.webhooks.iter().any(is_entry_suspended)
}

pub(crate) fn is_entry_suspended(entry: &Entry) -> bool {
    let selector = entry.object_selector.iter();
    selector.flat_map(|it| it.match_expressions.iter().flatten()).any(|it| it.key == LABEL)
}

/// `object` with every entry suspended, or with none.
pub(crate) fn set(
    mut object: WebhookConfiguration,
    suspension: Option<Suspension>,
) -> WebhookConfiguration {
    object.webhooks.iter_mut().for_each(|entry| set_entry(entry, suspension.is_some()));
    suspension.unwrap_or_default().record(&mut object);
    object
}

/// `next` with each entry suspended if one of its predecessors in `model` is, so that no deployment
/// ends a suspension, or begins one.
pub(crate) fn carry_over(
    mut next: WebhookConfiguration,
    model: Option<&WebhookConfiguration>,
) -> WebhookConfiguration {
    let suspension = model.and_then(Suspension::of);
    let stored = model.map_or(&[][..], |model| &model.webhooks);
    let was_suspended =
        |entry| predecessors(entry, &next.webhooks, stored).into_iter().any(is_entry_suspended);
    let states: Vec<_> = next.webhooks.iter().map(was_suspended).collect();
    next.webhooks.iter_mut().zip(states).for_each(|(entry, state)| set_entry(entry, state));
    suspension.filter(|_| is_suspended(&next)).unwrap_or_default().record(&mut next);
    next
}

/// The entries of `stored` whose requests `entry`, one of `next`, takes over.
///
/// Those are the one of its name, and any `<prefix>.<its name>` that is merged into it. For a new
/// name they are those with a rule in common, and failing that all.
fn predecessors<'a>(entry: &Entry, next: &[Entry], stored: &'a [Entry]) -> Vec<&'a Entry> {
    let is_merged = |old: &Entry| {
        old.name.ends_with(&format!(".{}", entry.name))
            && next.iter().all(|other| other.name != old.name)
            && share_a_rule(old, entry)
    };
    let found: Vec<_> = if stored.iter().any(|old| old.name == entry.name) {
        stored.iter().filter(|old| old.name == entry.name || is_merged(old)).collect()
    } else {
        stored.iter().filter(|old| share_a_rule(old, entry)).collect()
    };
    if found.is_empty() { stored.iter().collect() } else { found }
}

pub(crate) fn set_entry(entry: &mut Entry, suspended: bool) {
    let selector = entry.object_selector.get_or_insert_default();
    let mut expressions = selector.match_expressions.take().unwrap_or_default();
    expressions.retain(|expression| expression.key != LABEL);
    if suspended {
        expressions.extend(["Exists", "DoesNotExist"].map(|operator| LabelSelectorRequirement {
            key: LABEL.to_owned(),
            operator: operator.to_owned(),
            values: None,
        }));
    }
    selector.match_expressions = (!expressions.is_empty()).then_some(expressions);
}
