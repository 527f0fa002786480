//! Adds, updates and removes registrations.

use futures_util::future::join_all;

use crate::change::{Change, Outcome};
use crate::error::Error;
use crate::object::WebhookConfiguration;
use crate::plan::Plan;
use crate::store::Store;
use crate::target::Address;
use crate::{overlap, probe, suspension};

/// Removes every registration with nothing but kubectl.
pub const EMERGENCY_COMMAND: &str = "kubectl delete \
    validatingwebhookconfigurations,mutatingwebhookconfigurations \
    -l app.kubernetes.io/managed-by=ravelin";

/// Makes the cluster's registration what `plan` says, after proving that every endpoint works.
pub async fn register(
    store: &Store,
    plan: &Plan,
    probe_namespace: &str,
) -> Result<Vec<Change>, Error> {
    let stored = store.list().await?;
    let probes =
        plan.wanted.iter().map(|wanted| probe::refusal(store, &wanted.object, probe_namespace));
    let mut refusals = Vec::new();
    for (wanted, probe) in plan.wanted.iter().zip(join_all(probes).await) {
        refusals.extend(probe?);
        refusals.extend(overlap::conflicts(wanted, &stored));
    }
    if !refusals.is_empty() {
        return Err(Error::Refused(refusals));
    }

    // Trying every write as a dry run first keeps a bad object from leaving the others half-applied. It also
    // fills in the apiserver's defaults, without which nothing would ever compare as unchanged.
    let is_suspended =
        stored.iter().any(|other| other.is_ours() && suspension::is_suspended(other));
    let mut steps = Vec::new();
    for wanted in &plan.wanted {
        let current = stored.iter().find(|other| other.is(&wanted.object));
        let next = suspension::set(wanted.object.replacing(current), is_suspended);
        let defaulted = store.dry_run(&next).await?;
        let outcome = match current {
            None => Outcome::Created,
            Some(current) if current.webhooks == defaulted.webhooks => Outcome::Unchanged,
            Some(_) => Outcome::Configured,
        };
        steps.push((next, outcome));
    }
    let mut changes = Vec::new();
    for (next, outcome) in steps {
        if outcome != Outcome::Unchanged {
            store.write(&next).await?;
        }
        changes.push(Change::new(&next, outcome).still_suspended(is_suspended));
    }

    let is_switched_off = |object: &WebhookConfiguration| {
        store.endpoints().iter().any(|endpoint| endpoint.name == object.endpoint())
            && !plan.wanted.iter().any(|wanted| wanted.object.is(object))
    };
    let stale =
        stored.iter().filter(|object| is_switched_off(object) || object.is_abandoned_probe());
    changes.extend(delete_ours(store, stale).await?);
    Ok(changes)
}

/// Removes the webhook configurations that Ravelin made: all of them, or `only` those that call an
/// address under a cluster's name.
pub async fn unregister(
    store: &Store,
    only: Option<(&Address, &str)>,
) -> Result<Vec<Change>, Error> {
    let is_meant = |object: &&WebhookConfiguration| {
        only.is_none_or(|(address, cluster)| {
            let mut targets = object.webhooks.iter().map(|entry| &entry.client_config);
            targets.any(|target| address.caller(target, store.endpoints()) == Some(cluster))
        })
    };
    delete_ours(store, store.list().await?.iter().filter(is_meant)).await
}

async fn delete_ours<'a>(
    store: &Store,
    objects: impl Iterator<Item = &'a WebhookConfiguration>,
) -> Result<Vec<Change>, Error> {
    let mut changes = Vec::new();
    for object in objects.filter(|object| object.is_ours()).collect::<Vec<_>>() {
        store.delete(object).await?;
        changes.push(Change::new(object, Outcome::Deleted));
    }
    Ok(changes)
}
