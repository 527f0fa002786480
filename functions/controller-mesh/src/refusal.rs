//! Why a pod is not admitted. As upstream, every refusal has the code 400.

use std::error::Error;

use shared::cluster::ClusterError;
use shared::patch::WrongShape;
use shared::{Failure, Status, Verdict};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    /// The pod, or an object that it depends on, does not allow injection.
    #[error("{0}")]
    Invalid(String),
    /// Two mounts of the injected pod would share a path.
    #[error(transparent)]
    Mounts(Box<dyn Error + Send + Sync>),
    /// The difference between two revisions does not apply to the pod.
    #[error("cannot restore ControllerRevision {revision}: {source}")]
    Rollout { revision: String, source: Box<dyn Error + Send + Sync> },
    /// A call failed. `prefix` brings its own colon, because upstream leaves some out.
    #[error("{prefix} {source}")]
    Call { prefix: String, source: ClusterError },
    /// The pipeline gave up on the review.
    #[error(transparent)]
    Failure(#[from] Failure),
}

impl Refusal {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }

    pub(crate) fn of_call(prefix: impl Into<String>, source: ClusterError) -> Self {
        Self::Call { prefix: prefix.into(), source }
    }

    /// Whether the fault is Ravelin's or the cluster's rather than the pod's, and worth an alarm.
    fn is_failure(&self) -> bool {
        match self {
            Self::Invalid(_) | Self::Mounts(_) | Self::Rollout { .. } => false,
            Self::Call { source, .. } => !source.is_not_found(),
            Self::Failure(_) => true,
        }
    }
}

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        Self::new(status.message)
    }
}

impl From<WrongShape> for Refusal {
    fn from(error: WrongShape) -> Self {
        Status::from(error).into()
    }
}

impl From<Refusal> for Verdict {
    fn from(refusal: Refusal) -> Self {
        let message = refusal.to_string();
        let verdict = Self::deny(Status::new(400, &message));
        if refusal.is_failure() { verdict.caused_by(Failure::new(message)) } else { verdict }
    }
}
