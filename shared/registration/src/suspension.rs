//! Takes the endpoints out of a cluster's way, and puts them back, with no help from them.
//!
//! A suspended entry asks that a label both exist and not exist. Every version of Kubernetes
//! understands that, nothing can match it, and it is its own record.

use futures_util::future::join_all;
use shared::description::LabelSelectorRequirement;

use crate::change::{Change, Outcome};
use crate::error::Error;
use crate::object::WebhookConfiguration;
use crate::probe;
use crate::store::Store;

const LABEL: &str = "ravelin/suspended";

/// Stops a cluster from calling any endpoint. Registering again does not undo this.
pub async fn suspend(store: &Store) -> Result<Vec<Change>, Error> {
    write_all(store, store.registrations().await?, true).await
}

/// Undoes [`suspend`], after a probe of each endpoint unless `probe_namespace` is `None`.
pub async fn resume(store: &Store, probe_namespace: Option<&str>) -> Result<Vec<Change>, Error> {
    let registrations = store.registrations().await?;
    if let Some(namespace) = probe_namespace {
        let suspended = registrations.iter().filter(|object| is_suspended(object));
        let probes =
            join_all(suspended.map(|object| probe::refusal(store, object, namespace))).await;
        let refusals: Vec<_> =
            probes.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
        if !refusals.is_empty() {
            return Err(Error::Refused(refusals));
        }
    }
    write_all(store, registrations, false).await
}

async fn write_all(
    store: &Store,
    objects: Vec<WebhookConfiguration>,
    suspended: bool,
) -> Result<Vec<Change>, Error> {
    let mut changes = Vec::new();
    for stored in objects {
        let next = set(stored.clone(), suspended);
        let outcome = if next.webhooks == stored.webhooks {
            Outcome::Unchanged
        } else {
            store.write(&next).await?;
            if suspended { Outcome::Suspended } else { Outcome::Resumed }
        };
        changes.push(Change::new(&next, outcome));
    }
    Ok(changes)
}

pub(crate) fn is_suspended(object: &WebhookConfiguration) -> bool {
    let selectors = object.webhooks.iter().flat_map(|entry| &entry.object_selector);
    selectors
        .flat_map(|selector| selector.match_expressions.iter().flatten())
        .any(|e| e.key == LABEL)
}

pub(crate) fn set(mut object: WebhookConfiguration, suspended: bool) -> WebhookConfiguration {
    for entry in &mut object.webhooks {
        let selector = entry.object_selector.get_or_insert_default();
        let mut expressions = selector.match_expressions.take().unwrap_or_default();
        expressions.retain(|expression| expression.key != LABEL);
        if suspended {
            expressions.extend(["Exists", "DoesNotExist"].map(|operator| {
                LabelSelectorRequirement {
                    key: LABEL.to_owned(),
                    operator: operator.to_owned(),
                    values: None,
                }
            }));
        }
        selector.match_expressions = (!expressions.is_empty()).then_some(expressions);
    }
    object
}
