//! Why ports could not be claimed.

use shared::cluster::ClusterError;

use super::ledger::FormatError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ClaimError {
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

/// A stored ledger cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("the port ledger {namespace}/{name} {source}")]
pub(crate) struct LedgerError {
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) source: FormatError,
}
