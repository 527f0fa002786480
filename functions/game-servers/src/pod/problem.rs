//! What went wrong with a pod's network, as a verdict and as an event.

use std::time::SystemTime;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::json;
use shared::cluster::{ClusterError, Resource};
use shared::names::stable_hash;
use shared::review::Operation;
use shared::{Failure, Status, Verdict};

use crate::conf::ConfError;
use crate::network::{Admission, Reason};
use crate::ports::LedgerError;
use crate::settings::unknown_type;

pub(super) const EVENTS: Resource = Resource::new("", "v1", "events");

/// The controller retries every few seconds. A problem gets one event in each such period.
const EVENT_PERIOD_SECONDS: i64 = 600;

pub(super) struct Problem {
    pub(super) cause: Cause,
    pub(super) severity: Severity,
}

/// Which requests a problem denies. Any other is allowed with a warning.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Severity {
    DeniesAlways,
    DeniesOnCreate,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    /// The GameServer, with its images and resources, could not be read.
    #[error("Pod {pod} patchContainers failed, because of {source}")]
    Overrides { pod: String, source: ClusterError },
    #[error("{}", unknown_type(.0))]
    UnknownType(String),
    #[error(transparent)]
    Conf(ConfError),
    /// The plugin cannot meet the pod's settings.
    #[error("{1}")]
    Refused(Reason, String),
    #[error("Failed to {} pod {pod}, because plugin {plugin} exec timed out", .operation.as_str())]
    TimedOut { operation: Operation, pod: String, plugin: &'static str },
    #[error(transparent)]
    Ledger(LedgerError),
    #[error(transparent)]
    Cluster(ClusterError),
}

impl Cause {
    pub(super) fn reason(&self) -> Reason {
        match self {
            Self::Overrides { .. } | Self::Cluster(_) => Reason::ApiCall,
            Self::UnknownType(_) | Self::Conf(_) => Reason::Parameter,
            Self::Refused(reason, _) => *reason,
            Self::TimedOut { .. } => Reason::Timeout,
            Self::Ledger(_) => Reason::Internal,
        }
    }

    /// Whether this is for Ravelin's operator to fix, and not for the pod's author.
    fn is_failure(&self) -> bool {
        match self {
            Self::UnknownType(_) | Self::Conf(_) | Self::Refused(..) => false,
            Self::TimedOut { .. } | Self::Ledger(_) => true,
            // The codes 400 and 422 mean that the pod's parameters made an invalid object.
            Self::Overrides { source, .. } | Self::Cluster(source) => {
                !matches!(source, ClusterError::Refused { code: 400 | 422, .. })
            }
        }
    }
}

impl Problem {
    /// Denies the request, or allows it with a warning.
    pub(super) fn verdict(&self, operation: Operation) -> Verdict {
        let message = self.cause.to_string();
        let denies = self.severity == Severity::DeniesAlways || operation == Operation::Create;
        let mut verdict = match denies {
            true => Verdict::deny(Status::new(403, &message)),
            false => Verdict::allow().warn(&message),
        };
        verdict.note = Some(self.cause.reason().as_str().to_owned());
        verdict.failure = self.cause.is_failure().then(|| Failure::new(message));
        verdict
    }

    /// Records a Warning event on the pod. The verdict does not depend on it.
    pub(super) async fn record(&self, admission: &Admission<'_>, operation: Operation) {
        if admission.is_dry_run()
            || (operation != Operation::Create && admission.confirm().await.is_err())
        {
            return;
        }
        let (pod, reason) = (&admission.pod.metadata, self.cause.reason().as_str());
        let message = match self.cause.reason() {
            Reason::Timeout => self.cause.to_string(),
            _ => {
                let (operation, pod) = (operation.as_str(), admission.pod.key());
                format!("Failed to {operation} pod {pod} ,because of {}", self.cause)
            }
        };
        let now = Timestamp::try_from(SystemTime::now()).unwrap_or_default();
        let period = now.as_second() / EVENT_PERIOD_SECONDS;
        let id = stable_hash(&format!("{} {period} {message}", pod.uid));
        let event = json!({
            "metadata": {"name": format!("game-server.{id:016x}")},
            "involvedObject": {
                "apiVersion": "v1",
                "kind": "Pod",
                "namespace": pod.namespace,
                "name": pod.name,
                "uid": pod.uid,
            },
            "type": "Warning",
            "reason": reason,
            "message": message,
            "source": {"component": "kruise-game-webhook"},
            "count": 1,
            "firstTimestamp": Time(now),
            "lastTimestamp": Time(now),
        });
        match admission.context.create::<IgnoredAny>(EVENTS, admission.namespace(), &event).await {
            Err(error) if !error.is_conflict() => tracing::warn!(%error, "cannot record an event"),
            _ => {}
        }
    }
}
