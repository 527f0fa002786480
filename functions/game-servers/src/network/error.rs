//! What ends a plugin's step early.

use shared::cluster::{ClusterError, Resource};

use crate::ports::{ClaimError, LedgerError};

/// Why a step did not reach its end.
#[derive(Debug)]
pub(crate) enum PluginError {
    /// An object has to be deleted first.
    AwaitingDeletion,
    /// Something would have to be created for a pod that is being deleted.
    PodTerminating,
    /// A write would rest on the review alone, which may be forged.
    Unconfirmed,
    /// The pod's settings cannot be met.
    Refused(Reason, String),
    Ledger(LedgerError),
    Cluster(ClusterError),
}

/// Upstream's kinds of plugin error, which are the reasons of its events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reason {
    ApiCall,
    Parameter,
    Internal,
    Timeout,
}

impl Reason {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::ApiCall => "apiCallError",
            Self::Parameter => "parameterError",
            Self::Internal => "internalError",
            Self::Timeout => "MutatingTimeout",
        }
    }
}

impl PluginError {
    pub(crate) fn parameter(message: impl Into<String>) -> Self {
        Self::Refused(Reason::Parameter, message.into())
    }

    pub(crate) fn internal(message: impl Into<String>) -> Self {
        Self::Refused(Reason::Internal, message.into())
    }

    pub(crate) fn is_conflict(&self) -> bool {
        matches!(self, Self::Cluster(error) if error.is_conflict())
    }
}

/// For the error of a call to a whole collection. An apiserver's own 404 names nothing.
pub(crate) fn explain_missing_crd(resource: Resource) -> impl Fn(ClusterError) -> ClusterError {
    move |error| match error {
        ClusterError::Refused { code: 404, .. } if !resource.group.is_empty() => {
            let Resource { plural, group, version, .. } = resource;
            let message = format!("the cluster has no CRD {plural}.{group} with version {version}");
            ClusterError::Refused { code: 404, message }
        }
        error => error,
    }
}

impl From<ClusterError> for PluginError {
    fn from(error: ClusterError) -> Self {
        Self::Cluster(error)
    }
}

impl From<ClaimError> for PluginError {
    fn from(error: ClaimError) -> Self {
        match error {
            ClaimError::Cluster(error) => Self::Cluster(error),
            ClaimError::Ledger(error) => Self::Ledger(error),
        }
    }
}
