//! What keeps a webhook from deciding.

use crate::cluster::ClusterError;

/// Ravelin could not decide: a lookup failed, time ran out, or a rule panicked.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Failure(String);

impl Failure {
    /// `cause` reaches the log and the user, so it must hold no secret and quote no object.
    pub fn new(cause: impl Into<String>) -> Self {
        Self(cause.into())
    }
}

impl From<ClusterError> for Failure {
    fn from(error: ClusterError) -> Self {
        Self(error.to_string())
    }
}
