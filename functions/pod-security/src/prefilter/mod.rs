//! Entries with which an apiserver settles by itself the requests that cannot be refused.
//!
//! A request matches one entry at most. Every request that could get a denial or a warning in some
//! namespace still matches one, so entries that lag behind the settings matter only when a call fails.

mod entry;
mod namespaces;
mod pods;
mod workloads;

use shared::description::Hook;

use crate::settings::Settings;
pub(crate) use entry::{ADVISORY, ENFORCING};

/// Splits the entry for pods and namespaces, and narrows the one for workloads.
pub(crate) fn hooks(settings: &Settings, enforcing: &Hook, advisory: &Hook) -> Vec<Hook> {
    let mut hooks = pods::hooks(settings, enforcing);
    hooks.extend([namespaces::hook(enforcing), workloads::hook(advisory)]);
    hooks
}
