//! Records what a shadow hook would have done. The user sees nothing of it.

use shared::Request;

use super::call::{FinishedCall, PatchEffect};
use super::verdict::VerdictBuilder;
use crate::hook::Downstream;
use crate::metrics::{Series, ShadowVerdict};

/// The fields of a `shadow` log line that depend on the hook's answer.
struct Report {
    verdict: ShadowVerdict,
    code: u16,
    error: Option<String>,
}

impl Report {
    fn answer(verdict: ShadowVerdict, code: u16) -> Self {
        Self { verdict, code, error: None }
    }

    fn error(code: u16, message: String) -> Self {
        Self { verdict: ShadowVerdict::Error, code, error: Some(message) }
    }
}

pub(super) fn record_call(verdict: &mut VerdictBuilder, call: FinishedCall) {
    let FinishedCall { hook, outcome, patch, .. } = call;
    let report = match (outcome.result.map(|reply| reply.denial), patch) {
        (Err(error), _) => Report::error(error.code(), error.to_string()),
        (_, Err(error)) => Report::error(0, error.to_string()),
        (Ok(Some(status)), _) => {
            // The message may quote the object, so it goes to the cluster's audit log, not to ours.
            verdict.annotate(format!("would-deny.{}", hook.name), status.message);
            Report::answer(ShadowVerdict::Deny, status.code)
        }
        (Ok(None), Ok(PatchEffect::Changed)) => Report::answer(ShadowVerdict::Patch, 200),
        (Ok(None), Ok(PatchEffect::Unchanged)) => Report::answer(ShadowVerdict::Allow, 200),
    };
    verdict.count(Series::of(hook, verdict.request()).call(outcome.elapsed, report.code, None));
    log_and_count(verdict, hook, &report);
}

pub(super) fn record_match_error(verdict: &mut VerdictBuilder, hook: &Downstream, error: String) {
    log_and_count(verdict, hook, &Report::error(0, error));
}

fn log_and_count(verdict: &mut VerdictBuilder, hook: &Downstream, report: &Report) {
    let Request { uid, resource, namespace, name, .. } = verdict.request();
    tracing::info!(
        uid,
        hook = hook.name,
        resource = resource.resource,
        namespace,
        name,
        verdict = report.verdict.as_str(),
        code = report.code,
        error = report.error.as_deref(),
        "shadow"
    );
    verdict.count([Series::of(hook, verdict.request()).shadow(report.verdict)]);
}
