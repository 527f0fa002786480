//! Upstream's three series.

use shared::Request;
use shared::metrics::{Metric, Sample};

use super::request_kind::RequestKind;
use crate::labels::Mode;
use crate::policy::{NEWEST_RELEASE, Policy, Version};

static EVALUATIONS: Metric = Metric::counter(
    "pod_security_evaluations_total",
    "Evaluations: all of them in enforce mode, and those that found a violation in the others.",
    &[
        "decision",
        "mode",
        "policy_level",
        "policy_version",
        "request_operation",
        "resource",
        "subresource",
    ],
);
static EXEMPTIONS: Metric = Metric::counter(
    "pod_security_exemptions_total",
    "Requests let through by an exemption.",
    &["request_operation", "resource", "subresource"],
);
static ERRORS: Metric = Metric::counter(
    "pod_security_errors_total",
    "Errors that prevented an evaluation (fatal), or made it fall back on a default.",
    &["fatal", "request_operation", "resource", "subresource"],
);

/// Whether a pod passed the policy of one mode.
pub(super) enum Decision {
    Allow,
    Deny,
}

pub(super) fn evaluation(
    request: &Request,
    mode: Mode,
    policy: Policy,
    decision: Decision,
) -> Sample {
    let version = match policy.version {
        _ if policy.is_privileged() => Version::Latest.to_string(),
        Version::Pinned(release) if release > NEWEST_RELEASE => "future".to_owned(),
        version => version.to_string(),
    };
    let decision = match decision {
        Decision::Allow => "allow",
        Decision::Deny => "deny",
    };
    once(&EVALUATIONS, &[decision, mode.as_str(), policy.level.as_str(), &version], request)
}

pub(super) fn exemption(request: &Request) -> Sample {
    once(&EXEMPTIONS, &[], request)
}

/// Counts an error that prevented the evaluation.
pub(super) fn fatal_error(request: &Request) -> Sample {
    once(&ERRORS, &["true"], request)
}

/// Counts an evaluation that had to replace an invalid label by a fallback.
pub(super) fn label_error(request: &Request) -> Sample {
    once(&ERRORS, &["false"], request)
}

pub(super) fn initial_series() -> Vec<Sample> {
    let series = ["create", "update"].map(|operation| {
        [
            EVALUATIONS
                .sample(&["allow", "enforce", "privileged", "latest", operation, "pod", ""], 0.0),
            EXEMPTIONS.sample(&[operation, "pod", ""], 0.0),
            EXEMPTIONS.sample(&[operation, "controller", ""], 0.0),
        ]
    });
    series.concat()
}

fn once(metric: &'static Metric, own_labels: &[&str], request: &Request) -> Sample {
    let operation = request.operation.as_str().to_lowercase();
    let resource = if RequestKind::of(request) == RequestKind::Pod { "pod" } else { "controller" };
    // A forged review must not be able to make series without end.
    let subresource = match &*request.request_sub_resource {
        known @ ("" | "ephemeralcontainers" | "resize") => known,
        _ => "other",
    };
    metric.once(&[own_labels, &[&operation, resource, subresource]].concat())
}
