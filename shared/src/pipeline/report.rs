//! The log line and the metrics of each request. Neither holds a path, a header or a message,
//! because those can quote a token or an object.

use std::time::Duration;

use super::routes::Route;
use crate::callers::Peer;
use crate::metrics::{Metric, Recorder, Sample};
use crate::{Instance, Request, Status, Verdict};

const LABELS: &[&str] = &["endpoint", "cluster"];

static REVIEWS: Metric = Metric::counter("ravelin_reviews_total", "Reviews answered.", LABELS);
static DENIALS: Metric = Metric::counter("ravelin_denials_total", "Reviews denied.", LABELS);
static FAILURES: Metric = Metric::counter(
    "ravelin_failures_total",
    "Reviews that Ravelin could not decide, whatever it answered.",
    LABELS,
);
static WOULD_DENY: Metric = Metric::counter(
    "ravelin_would_deny_total",
    "Reviews that would have been denied without warnOnly.",
    LABELS,
);
static EXCEPTION_USES: Metric = Metric::counter(
    "ravelin_exception_uses_total",
    "Uses of exceptions: one for each exception that excused something in a review.",
    LABELS,
);
static DURATION: Metric = Metric::seconds(
    "ravelin_review_duration_seconds",
    "Time from the arrival of a review to its verdict.",
    LABELS,
    &[0.0005, 0.005, 0.025, 0.1, 0.5, 1.0, 2.5, 10.0, 25.0],
);
static REJECTIONS: Metric = Metric::counter(
    "ravelin_rejected_requests_total",
    "Requests answered with an HTTP error: strangers, and bodies that are no review.",
    &["code"],
);

/// An endpoint's series that exist, at zero, before its first review. Prometheus' `increase` would
/// miss the first of a rare event otherwise.
pub fn initial_series(cluster: &str, instance: &Instance) -> Vec<Sample> {
    let labels = [instance.endpoint.name, cluster];
    let common = [&WOULD_DENY, &EXCEPTION_USES].map(|metric| metric.sample(&labels, 0.0));
    [&common[..], &instance.description.initial_series].concat()
}

pub(super) fn decision(
    recorder: &dyn Recorder,
    route: &Route,
    request: &Request,
    verdict: &Verdict,
    elapsed: Duration,
) {
    let (endpoint, cluster) = (route.instance.endpoint.name, &*route.cluster_name);
    tracing::info!(
        uid = request.uid,
        cluster,
        endpoint,
        user = request.user_info.username,
        operation = request.operation.as_str(),
        resource = request.resource.resource,
        subresource = Some(&request.sub_resource).filter(|name| !name.is_empty()),
        namespace = request.namespace,
        name = request.name,
        dryRun = request.dry_run.then_some(true),
        verdict = if verdict.denial.is_some() { "deny" } else { "allow" },
        code = verdict.denial.as_ref().map_or(200, |status| status.code),
        note = verdict.note,
        wouldDeny = verdict.would_deny,
        exceptions = (!verdict.exceptions.is_empty()).then(|| verdict.exceptions.join(", ")),
        error = verdict.failure.as_ref().map(ToString::to_string),
        durationMs = elapsed.as_micros() as f64 / 1000.0,
        "decision",
    );
    let labels = [endpoint, cluster];
    let mut samples = vec![
        REVIEWS.once(&labels),
        DENIALS.sample(&labels, verdict.denial.is_some().into()),
        FAILURES.sample(&labels, verdict.failure.is_some().into()),
        DURATION.sample(&labels, elapsed.as_secs_f64()),
    ];
    // CloudWatch bills a series for each hour in which it gets a value, even a zero.
    if route.instance.description.only_warns || verdict.would_deny.is_some() {
        samples.push(WOULD_DENY.sample(&labels, verdict.would_deny.is_some().into()));
    }
    if !verdict.exceptions.is_empty() {
        samples.push(EXCEPTION_USES.sample(&labels, verdict.exceptions.len() as f64));
    }
    recorder.record(&samples);
    recorder.record(&verdict.samples);
}

pub(super) fn probe(route: &Route, verdict: &Verdict) {
    let (endpoint, cluster) = (route.instance.endpoint.name, &*route.cluster_name);
    tracing::info!(cluster, endpoint, note = verdict.note, "probe");
}

pub(super) fn rejection(recorder: &dyn Recorder, status: &Status, peer: &Peer) {
    let address = peer.address.map(|address| address.to_string());
    tracing::warn!(code = status.code, reason = status.reason, address, "rejected");
    recorder.record(&[REJECTIONS.once(&[&status.code.to_string()])]);
}
