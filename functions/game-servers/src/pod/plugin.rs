//! Runs a pod's plugin, and sorts what stopped it into what can wait and what is a problem.

use std::collections::HashSet;
use std::hash::Hash;

use shared::cluster::ClusterError;
use shared::review::Operation::{self, Create, Delete, Update};
use shared::view::OwnerReference;

use super::problem::Severity::{DeniesAlways, DeniesOnCreate};
use super::problem::{Cause, Problem};
use crate::conf::Conf;
use crate::network::status::State;
use crate::network::{Admission, Edits, Plugin, PluginError};
use crate::objects::Pod;
use crate::settings::Settings;

const OPS_STATE: &str = "game.kruise.io/gs-opsState";
/// How often a step is run again after a conflicting write.
const RETRIES: usize = 6;

pub(super) async fn run(
    settings: &Settings,
    admission: &mut Admission<'_>,
    operation: Operation,
    old: &Pod,
) -> Result<Edits, Problem> {
    let (pod, network_type) = (admission.pod, admission.pod.network_type());
    if network_type.is_empty() {
        return Ok(Edits::default());
    }
    let severity = match operation == Update && !is_part_of_deletion(old, pod) {
        true => DeniesAlways,
        false => DeniesOnCreate,
    };
    let Some(plugin) = settings.plugin(network_type) else {
        // An unknown type denies only the update that brings it.
        let severity = if old.network_type() == network_type { DeniesOnCreate } else { severity };
        return Err(Problem { cause: Cause::UnknownType(network_type.to_owned()), severity });
    };
    admission.conf = Conf::parse(pod.network_conf())
        .map_err(|error| Problem { cause: Cause::Conf(error), severity: DeniesOnCreate })?;

    let cause = match run_step(plugin, admission, operation).await {
        Ok(edits) => return Ok(edits),
        Err(PluginError::PodTerminating) => return Ok(Edits::default()),
        // While a pod is not ready, the controller keeps updating it.
        Err(PluginError::AwaitingDeletion | PluginError::Cluster(ClusterError::DryRun(_))) => {
            return Ok(Edits::mark(State::NotReady));
        }
        Err(PluginError::Unconfirmed) => {
            let warning = "the network was left as it is, because neither the stored pod nor \
                               its GameServerSet and GameServer have these settings";
            return Ok(Edits { warning: Some(warning.into()), ..Edits::mark(State::NotReady) });
        }
        Err(PluginError::Cluster(ClusterError::TimedOut)) => {
            let cause = Cause::TimedOut { operation, pod: pod.key(), plugin: plugin.name() };
            return Err(Problem { cause, severity: DeniesOnCreate });
        }
        Err(PluginError::Cluster(error)) => Cause::Cluster(error),
        Err(PluginError::Ledger(error)) => Cause::Ledger(error),
        Err(PluginError::Refused(reason, message)) => Cause::Refused(reason, message),
    };
    Err(Problem { cause, severity })
}

/// Runs the operation's step, and again after a conflict. A conflict means that another review of
/// this pod wrote first, so the next run has less to do.
async fn run_step(
    plugin: &dyn Plugin,
    admission: &Admission<'_>,
    operation: Operation,
) -> Result<Edits, PluginError> {
    let mut retries = 0..RETRIES;
    loop {
        let outcome = match operation {
            Create => plugin.create(admission).await,
            Update => plugin.update(admission).await,
            Delete => plugin.delete(admission).await,
            _ => Ok(Edits::default()),
        };
        if !outcome.as_ref().is_err_and(PluginError::is_conflict) || retries.next().is_none() {
            return outcome;
        }
    }
}

/// Whether an update is a step in a deletion, which no network problem may hold up.
fn is_part_of_deletion(old: &Pod, pod: &Pod) -> bool {
    let (before, after) = (&old.metadata, &pod.metadata);
    after.is_terminating()
        || pod.lifecycle_state() == "PreparingDelete"
        // The controller scales a set down by this label, which it copies from the GameServer.
        || matches!(after.label(OPS_STATE), "Kill" | "WaitToBeDeleted")
        || loses_any(&before.finalizers, &after.finalizers, String::as_str)
        // An owner keeps its `orphan` finalizer until it is removed from its pods.
        || loses_any(&before.owner_references, &after.owner_references, OwnerReference::to_value)
}

/// Whether an item of `before` is not in `after`, when compared by `key`.
fn loses_any<'a, T, K: Eq + Hash>(before: &'a [T], after: &'a [T], key: fn(&'a T) -> K) -> bool {
    let kept: HashSet<_> = after.iter().map(key).collect();
    before.iter().any(|item| !kept.contains(&key(item)))
}
