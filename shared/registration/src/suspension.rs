//! How a registration says that it is suspended.
//!
//! A suspended entry asks that a label both exist and not exist. Every version of Kubernetes
//! understands that, nothing can match it, and it is its own record. Annotations add who and why.

use serde::Serialize;
use shared::description::LabelSelectorRequirement;

use crate::object::{Entry, WebhookConfiguration};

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

/// `next` with each entry in the state that it has in `model`. An entry that `model` lacks is
/// suspended if any there is, so that no deployment ends a suspension.
pub(crate) fn carry_over(
    mut next: WebhookConfiguration,
    model: Option<&WebhookConfiguration>,
) -> WebhookConfiguration {
    let suspension = model.and_then(Suspension::of);
    for entry in &mut next.webhooks {
        let same = model.iter().flat_map(|it| &it.webhooks).find(|it| it.name == entry.name);
        set_entry(entry, same.map_or(suspension.is_some(), is_entry_suspended));
    }
    suspension.filter(|_| is_suspended(&next)).unwrap_or_default().record(&mut next);
    next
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
