//! An apiserver's own series for webhooks, under its names, and one for shadow hooks.

use std::time::Duration;

use ravelin_cel::conditions::ConditionMatch;
use shared::Request;
use shared::description::Stage;
use shared::metrics::{Metric, Sample};

use crate::hook::Downstream;

static DURATION: Metric = Metric::seconds(
    "apiserver_admission_webhook_admission_duration_seconds",
    "How long a downstream webhook took.",
    &["name", "type", "operation", "rejected"],
    &[0.005, 0.025, 0.1, 0.5, 1.0, 2.5, 10.0, 25.0],
);
static REQUESTS: Metric = Metric::counter(
    "apiserver_admission_webhook_request_total",
    "Calls to a downstream webhook.",
    &["name", "type", "operation", "code", "rejected"],
);
static REJECTIONS: Metric = Metric::counter(
    "apiserver_admission_webhook_rejection_count",
    "Requests refused on account of a downstream webhook.",
    &["name", "type", "operation", "error_type", "rejection_code"],
);
static FAILED_OPEN: Metric = Metric::counter(
    "apiserver_admission_webhook_fail_open_count",
    "Failed calls that the failure policy let pass.",
    &["name", "type"],
);
const CONDITION_LABELS: &[&str] = &["name", "type", "kind", "operation"];
static CONDITION_ERRORS: Metric = Metric::counter(
    "apiserver_admission_match_condition_evaluation_errors_total",
    "Evaluations of matchConditions that ended in an error.",
    CONDITION_LABELS,
);
static CONDITION_EXCLUSIONS: Metric = Metric::counter(
    "apiserver_admission_match_condition_exclusions_total",
    "Requests that matchConditions kept from a downstream webhook.",
    CONDITION_LABELS,
);
static CONDITION_DURATION: Metric = Metric::seconds(
    "apiserver_admission_match_condition_evaluation_seconds",
    "How long a downstream webhook's matchConditions took.",
    CONDITION_LABELS,
    &[0.001, 0.005, 0.01, 0.025, 0.1, 0.2, 0.25],
);
static SHADOW: Metric = Metric::counter(
    "ravelin_shadow_verdicts_total",
    "What a shadow webhook would have done: allow, patch, deny or error.",
    &["name", "verdict", "type"],
);

/// Why a call led to a refusal: an apiserver's `error_type` label.
#[derive(Clone, Copy)]
pub(crate) enum RejectionCause {
    Denied,
    CallFailed,
    PatchFailed,
}

impl RejectionCause {
    fn as_str(self) -> &'static str {
        match self {
            Self::Denied => "no_error",
            Self::CallFailed => "calling_webhook_error",
            Self::PatchFailed => "apiserver_internal_error",
        }
    }
}

/// What a shadow hook would have done.
#[derive(Clone, Copy)]
pub(crate) enum ShadowVerdict {
    Allow,
    Patch,
    Deny,
    Error,
}

impl ShadowVerdict {
    /// The name in metrics and in the log.
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Patch => "patch",
            Self::Deny => "deny",
            Self::Error => "error",
        }
    }
}

/// One hook's series, for one request.
pub(crate) struct Series<'a> {
    name: &'a str,
    stage: &'static str,
    operation: &'static str,
}

impl<'a> Series<'a> {
    pub(crate) fn of(hook: &'a Downstream, request: &Request) -> Self {
        let stage = if hook.stage == Stage::Mutating { "admit" } else { "validating" };
        Self { name: &hook.name, stage, operation: request.operation.as_str() }
    }

    pub(crate) fn call(
        &self,
        elapsed: Duration,
        code: u16,
        rejection: Option<RejectionCause>,
    ) -> Vec<Sample> {
        let Self { name, stage, operation } = *self;
        let (code, rejected) = (&code.min(600).to_string(), &rejection.is_some().to_string());
        let mut samples = vec![
            DURATION.sample(&[name, stage, operation, rejected], elapsed.as_secs_f64()),
            REQUESTS.once(&[name, stage, operation, code, rejected]),
        ];
        if let Some(cause) = rejection {
            samples.push(REJECTIONS.once(&[name, stage, operation, cause.as_str(), code]));
        }
        samples
    }

    pub(crate) fn failed_open(&self) -> Sample {
        FAILED_OPEN.once(&[self.name, self.stage])
    }

    pub(crate) fn shadow(&self, verdict: ShadowVerdict) -> Sample {
        SHADOW.once(&[self.name, verdict.as_str(), self.stage])
    }

    pub(crate) fn conditions(&self, elapsed: Duration, result: &ConditionMatch) -> Vec<Sample> {
        let labels = [self.name, self.stage, "webhook", self.operation];
        let mut samples = vec![CONDITION_DURATION.sample(&labels, elapsed.as_secs_f64())];
        match result {
            ConditionMatch::Matched | ConditionMatch::Unknown(_) => {}
            ConditionMatch::Excluded => samples.push(CONDITION_EXCLUSIONS.once(&labels)),
            ConditionMatch::Failed(_) => samples.push(CONDITION_ERRORS.once(&labels)),
        }
        samples
    }
}
