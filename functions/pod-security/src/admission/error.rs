//! What keeps a request from being evaluated, and the verdict that it then gets.

use std::error::Error;

use shared::cluster::ClusterError;
use shared::quote::Quoted;
use shared::{Context, Failure, Request, Status, Verdict};

use super::decode::DecodeError;
use super::metrics;
use super::request_kind::RequestKind;
use crate::prefilter::ADVISORY;

/// Why a request was not evaluated. It displays as the user sees it, without the cause.
#[derive(Debug, thiserror::Error)]
pub(super) enum ReviewError {
    #[error(transparent)]
    Decode(#[from] DecodeError),
    #[error("failed to lookup namespace {}", Quoted(.namespace))]
    Lookup { namespace: String, source: ClusterError },
    /// A panic, or the deadline.
    #[error(transparent)]
    Pipeline(Failure),
}

impl ReviewError {
    /// A workload is let through, because each of its pods is checked later. So is a pod that the
    /// apiserver has found that nothing can refuse, unless the fault is the pod's own.
    pub(super) fn into_verdict(self, request: &Request, context: &Context) -> Verdict {
        let only_warns = context.entry() == Some(ADVISORY) && !matches!(self, Self::Decode(_));
        let verdict = match RequestKind::of(request) {
            RequestKind::Pod if only_warns => Verdict::allow()
                .warn(format!("PodSecurity could not check this pod for warnings: {self}"))
                .count(metrics::fatal_error(request)),
            RequestKind::Pod => Verdict::deny(self.status()).count(metrics::fatal_error(request)),
            RequestKind::Namespace => Verdict::deny(self.status()),
            RequestKind::Workload => Verdict::allow().count(metrics::fatal_error(request)),
        };
        verdict.annotate("error", self.audit_message()).caused_by(self.into_failure())
    }

    fn status(&self) -> Status {
        match self {
            Self::Decode(_) => Status::new(400, self.to_string()),
            Self::Lookup { .. } | Self::Pipeline(_) => Status::internal_error(&self.to_string()),
        }
    }

    /// The message with its cause, as in upstream's `error` annotation.
    fn audit_message(&self) -> String {
        let cause = match self {
            Self::Decode(error) => error.source(),
            Self::Lookup { source, .. } => Some(source as _),
            Self::Pipeline(_) => None,
        };
        cause.map_or_else(|| self.to_string(), |cause| format!("{self}: {cause}"))
    }

    fn into_failure(self) -> Failure {
        match self {
            // The cause can quote the object, so it stays out of our log.
            Self::Decode(error) => Failure::new(error.to_string()),
            Self::Lookup { .. } => Failure::new(self.audit_message()),
            Self::Pipeline(failure) => failure,
        }
    }
}
