//! Tells a cluster to call the endpoints, without ever locking it out.
//!
//! Each endpoint has one webhook configuration, named `ravelin-<endpoint>` and labelled as ours.

mod object;
mod overlap;
mod plan;
mod probe;
mod status;
mod store;
mod suspension;
mod target;

use std::fmt;

use futures_util::future::join_all;

use crate::ENDPOINTS;
use object::WebhookConfiguration;
pub use plan::Plan;
pub use status::{Registered, status};
use store::Store;
pub use suspension::{resume, suspend};
pub use target::{Address, Target};

/// Where the probe's dry run goes unless told otherwise. Every cluster has it.
pub const PROBE_NAMESPACE: &str = "default";

/// Removes every registration with nothing but kubectl.
pub const EMERGENCY_COMMAND: &str = "kubectl delete \
    validatingwebhookconfigurations,mutatingwebhookconfigurations \
    -l app.kubernetes.io/managed-by=ravelin";

/// Why a cluster was not changed. No message holds a path token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// What was asked for makes no sense, whatever the cluster.
    #[error("{0}")]
    Usage(String),
    /// It would not be safe. Each entry is one reason, with its remedy.
    #[error("nothing was changed:\n{}", .0.join("\n"))]
    Refused(Vec<String>),
    /// A call to the cluster failed.
    #[error("cannot {action}: {cause}")]
    Cluster {
        /// What was being done.
        action: String,
        /// What went wrong.
        cause: String,
    },
}

/// What happened to one object. It displays as a line of kubectl's would.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    object: String,
    outcome: &'static str,
    is_still_suspended: bool,
}

impl Change {
    fn new(object: &WebhookConfiguration, outcome: &'static str) -> Self {
        Self { object: object.to_string(), outcome, is_still_suspended: false }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let remark = if self.is_still_suspended { " (suspended)" } else { "" };
        write!(out, "{} {}{remark}", self.object, self.outcome)
    }
}

/// Makes the cluster's registration what `plan` says, after proving that every endpoint works.
pub async fn register(
    client: &kube::Client,
    plan: &Plan,
    probe_namespace: &str,
) -> Result<Vec<Change>, Error> {
    let store = Store::new(client);
    let stored = store.list().await?;
    let probes =
        plan.wanted.iter().map(|wanted| probe::refusal(&store, &wanted.object, probe_namespace));
    let mut refusals = Vec::new();
    for (wanted, probe) in plan.wanted.iter().zip(join_all(probes).await) {
        refusals.extend(probe?);
        refusals.extend(overlap::conflicts(wanted, &stored));
    }
    if !refusals.is_empty() {
        return Err(Error::Refused(refusals));
    }

    // Rehearsing every write first keeps a bad object from leaving the others half-applied. It also
    // fills in the apiserver's defaults, without which nothing would ever compare as unchanged.
    let is_suspended =
        stored.iter().any(|other| other.is_ours() && suspension::is_suspended(other));
    let mut steps = Vec::new();
    for wanted in &plan.wanted {
        let current = stored.iter().find(|other| other.is(&wanted.object));
        let next = suspension::set(wanted.object.replacing(current), is_suspended);
        let rehearsed = store.rehearse(&next).await?;
        let outcome = match current {
            None => "created",
            Some(current) if current.webhooks == rehearsed.webhooks => "unchanged",
            Some(_) => "configured",
        };
        steps.push((next, outcome));
    }
    let mut changes = Vec::new();
    for (next, outcome) in steps {
        if outcome != "unchanged" {
            store.write(&next).await?;
        }
        changes.push(Change { is_still_suspended: is_suspended, ..Change::new(&next, outcome) });
    }

    let is_switched_off = |object: &WebhookConfiguration| {
        ENDPOINTS.iter().any(|endpoint| endpoint.name == object.endpoint())
            && !plan.wanted.iter().any(|wanted| wanted.object.is(object))
    };
    let stale =
        stored.iter().filter(|object| is_switched_off(object) || probe::is_abandoned(object));
    changes.extend(delete_ours(&store, stale).await?);
    Ok(changes)
}

/// Removes the webhook configurations that Ravelin made: all of them, or `only` those that call an
/// address under a cluster's name.
pub async fn unregister(
    client: &kube::Client,
    only: Option<(&Address, &str)>,
) -> Result<Vec<Change>, Error> {
    let store = Store::new(client);
    let is_meant = |object: &&WebhookConfiguration| {
        only.is_none_or(|(address, cluster)| {
            object.webhooks.iter().any(|e| address.caller(&e.client_config) == Some(cluster))
        })
    };
    delete_ours(&store, store.list().await?.iter().filter(is_meant)).await
}

async fn delete_ours<'a>(
    store: &Store,
    objects: impl Iterator<Item = &'a WebhookConfiguration>,
) -> Result<Vec<Change>, Error> {
    let mut changes = Vec::new();
    for object in objects.filter(|object| object.is_ours()).collect::<Vec<_>>() {
        store.delete(object).await?;
        changes.push(Change::new(object, "deleted"));
    }
    Ok(changes)
}
