//! What keeps a registration from being read or changed.

use shared::causes::with_causes;
use shared::config::ConfigError;
use shared::quote::Quoted;

/// Why a cluster was not changed, or only in part. Each message includes its causes, and holds no path token.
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
    /// The change would not be safe. Each entry is one reason, with its remedy.
    #[error("nothing was changed:\n{}", .0.join("\n"))]
    Refused(Vec<String>),
    /// The cluster is registered under another name of the same configuration.
    #[error(
        "this cluster is already registered as {registered}, and as {wanted} it would lose those \
         settings. Check the context, or remove one of the two names from the configuration. To \
         change over on purpose, run `ravelin unregister` first",
        registered = Quoted(registered),
        wanted = Quoted(wanted)
    )]
    OtherName {
        /// The name in its registration.
        registered: String,
        /// The name that it was to get.
        wanted: String,
    },
    /// Someone else's object has the name of one of ours.
    #[error("{0} exists, and Ravelin did not make it: rename or delete it")]
    NotOurs(String),
    /// These changes failed, and the others were made.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    Several(Vec<Self>),
    /// A call to the cluster failed.
    #[error("cannot {action}: {cause}")]
    Cluster {
        /// What was being done.
        action: String,
        /// What went wrong.
        cause: CallError,
    },
}

impl Error {
    /// Whether the user lacks a right. Admission refuses with a 403 too, but in other words.
    pub fn is_unauthorized(&self) -> bool {
        matches!(self, Self::Cluster { cause: CallError::Refused { code: 403, message }, .. }
            if message.contains(" is forbidden: User "))
    }

    /// Whether the work was [told to stop](crate::Store::stopping_on).
    pub fn is_stopped(&self) -> bool {
        matches!(self, Self::Cluster { cause: CallError::Stopped, .. })
    }

    /// The HTTP status, if the apiserver refused a call.
    pub(crate) fn code(&self) -> Option<u16> {
        match self {
            Self::Cluster { cause: CallError::Refused { code, .. }, .. } => Some(*code),
            _ => None,
        }
    }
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
    /// The work was told to stop.
    #[error("interrupted")]
    Stopped,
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
