//! What can go wrong with a call to a cluster.

/// Why a call failed. No variant holds a credential or an object.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClusterError {
    /// The apiserver answered with an error.
    #[error("{message}")]
    Refused {
        /// The HTTP status.
        code: u16,
        /// The apiserver's own words.
        message: String,
    },
    /// There was no usable kubeconfig, so no call was made.
    #[error("{0}")]
    Credentials(String),
    /// The connection could not be made, or broke.
    #[error("cannot reach the apiserver: {0}")]
    Unreachable(String),
    /// The deadline came first.
    #[error("timed out waiting for the apiserver or for its credentials")]
    TimedOut,
    /// No object can have this (quoted) name, so no call was made.
    #[error("{0} is not a valid name")]
    InvalidName(String),
    /// The reply did not have the shape of this resource.
    #[error("the apiserver's reply for {0} has an unexpected shape")]
    Malformed(&'static str),
    /// A webhook tried to write on a dry run, so no call was made.
    #[error("a dry run may not write {0}")]
    DryRun(&'static str),
}

impl ClusterError {
    /// Whether there is no such object: the apiserver said so, or none can have that name.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Refused { code: 404, .. } | Self::InvalidName(_))
    }

    /// Whether it said that the object exists already, or has changed since it was read.
    pub fn is_conflict(&self) -> bool {
        matches!(self, Self::Refused { code: 409, .. })
    }
}

/// The reply to a read, with `None` for an object that does not exist.
pub fn found<T>(reply: Result<T, ClusterError>) -> Result<Option<T>, ClusterError> {
    match reply {
        Err(error) if error.is_not_found() => Ok(None),
        reply => reply.map(Some),
    }
}
