//! Records the call of a hook whose answer counts, as an apiserver would.

use serde_json::json;
use shared::description::Stage;
use shared::quote::Quoted;
use shared::{Request, Status};

use super::call::{FinishedCall, PatchEffect, PatchError};
use super::verdict::VerdictBuilder;
use crate::downstream::{CallError, Reply};
use crate::hook::{Definition, Downstream};
use crate::metrics::{RejectionCause, Series};

/// How a call ended.
enum Conclusion {
    Allowed,
    FailedOpen { code: u16 },
    Rejected { code: u16, cause: RejectionCause, status: Status },
}

pub(super) fn record_call<'a>(verdict: &mut VerdictBuilder<'a>, call: FinishedCall<'a>) {
    let FinishedCall { hook, round, index, outcome, patch } = call;
    let key = |topic: &str| format!("{topic}.round_{round}_index_{index}");
    if hook.stage == Stage::Mutating {
        let Definition { configuration, name, .. } = &*hook.definition;
        let mutated = matches!(patch, Ok(PatchEffect::Changed));
        let note = json!({"configuration": configuration, "webhook": name, "mutated": mutated});
        verdict.annotate(key("mutation"), note.to_string());
    }
    let conclusion = match outcome.result {
        Ok(reply) => take_reply(verdict, hook, reply, patch.err()),
        Err(error) => apply_failure_policy(verdict.request(), hook, &error),
    };
    let series = Series::of(hook, verdict.request());
    match conclusion {
        Conclusion::Allowed => verdict.count(series.call(outcome.elapsed, 200, None)),
        Conclusion::FailedOpen { code } => {
            let topic = match hook.stage {
                Stage::Mutating => "failed-open.mutation",
                Stage::Validating => "failed-open.validating",
            };
            verdict.annotate(key(topic), hook.name.clone());
            verdict.count([series.failed_open()]);
            verdict.count(series.call(outcome.elapsed, code, None));
        }
        Conclusion::Rejected { code, cause, status } => {
            verdict.count(series.call(outcome.elapsed, code, Some(cause)));
            verdict.refuse(hook, status);
        }
    }
}

fn take_reply(
    verdict: &mut VerdictBuilder,
    hook: &Downstream,
    reply: Reply,
    patch_error: Option<PatchError>,
) -> Conclusion {
    verdict.warn(reply.warnings);
    for (key, value) in reply.annotations {
        verdict.annotate(format!("{}.{key}", hook.name), value);
    }
    if let Some(status) = reply.denial {
        return Conclusion::Rejected { code: status.code, cause: RejectionCause::Denied, status };
    }
    let Some(error) = patch_error else { return Conclusion::Allowed };
    let message = error.to_string();
    log_failure(verdict.request(), hook, &message);
    let status = Status::internal_error(&message);
    Conclusion::Rejected { code: 0, cause: RejectionCause::PatchFailed, status }
}

fn apply_failure_policy(request: &Request, hook: &Downstream, error: &CallError) -> Conclusion {
    log_failure(request, hook, &error.to_string());
    if !hook.fail_closed {
        return Conclusion::FailedOpen { code: error.code() };
    }
    let message = format!("failed calling webhook {}: {error}", Quoted(&hook.name));
    let status = Status::internal_error(&message);
    Conclusion::Rejected { code: error.code(), cause: RejectionCause::CallFailed, status }
}

pub(super) fn log_failure(request: &Request, hook: &Downstream, error: &str) {
    tracing::warn!(uid = request.uid, hook = hook.name, error, "a hook failed");
}
