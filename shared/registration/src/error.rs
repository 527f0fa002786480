//! What keeps a registration from being read or changed.

use shared::causes::with_causes;
use shared::config::ConfigError;
use shared::quote::Quoted;

/// Why a cluster was not changed. Each message includes its causes, and holds no path token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The configuration is invalid.
    #[error(transparent)]
    Configuration(#[from] ConfigError),
    /// The path token is missing, or would not be accepted.
    #[error("the path token of cluster {}: {problem}", Quoted(cluster))]
    PathToken {
        /// The cluster's name.
        cluster: String,
        /// What is wrong with its token.
        problem: &'static str,
    },
    /// It would not be safe. Each entry is one reason, with its remedy.
    #[error("nothing was changed:\n{}", .0.join("\n"))]
    Refused(Vec<String>),
    /// A call to the cluster failed.
    #[error("cannot {action}: {cause}")]
    Cluster {
        /// What was being done.
        action: String,
        /// What went wrong.
        cause: CallError,
    },
}

/// Why one call to the apiserver failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// The apiserver answered with an error.
    #[error("{message}")]
    Refused {
        /// The HTTP status.
        code: u16,
        /// The apiserver's own words.
        message: String,
    },
    /// The call could not be made, or its reply could not be read.
    #[error("{}", with_causes(&**.0))]
    Failed(Box<dyn std::error::Error + Send + Sync>),
    /// The apiserver stayed silent.
    #[error("the apiserver did not answer")]
    TimedOut,
}

impl CallError {
    pub(crate) fn trying_to(self, action: impl Into<String>) -> Error {
        Error::Cluster { action: action.into(), cause: self }
    }
}

impl From<kube::Error> for CallError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => {
                Self::Refused { code: status.code, message: status.message }
            }
            kube::Error::Service(cause) => Self::Failed(cause),
            other => Self::Failed(other.into()),
        }
    }
}
