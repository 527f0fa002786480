//! Turns what the hooks said into one verdict, with its metrics, annotations and log lines.

mod call;
mod enforced;
mod shadow;
mod verdict;

use shared::Status;

use crate::hook::Downstream;
pub(crate) use call::{FinishedCall, PatchEffect, PatchError};
pub(crate) use verdict::VerdictBuilder;

pub(crate) fn record_call<'a>(verdict: &mut VerdictBuilder<'a>, call: FinishedCall<'a>) {
    if call.hook.shadow {
        shadow::record_call(verdict, call)
    } else {
        enforced::record_call(verdict, call)
    }
}

/// Records that `hook` was not called, because its `field` could not be evaluated.
pub(crate) fn record_match_error<'a>(
    verdict: &mut VerdictBuilder<'a>,
    hook: &'a Downstream,
    field: &str,
    refusal: Option<Status>,
) {
    let error = format!("its {field} could not be evaluated");
    if hook.shadow {
        return shadow::record_match_error(verdict, hook, error);
    }
    enforced::log_failure(verdict.request(), hook, &error);
    if let Some(status) = refusal {
        verdict.refuse(hook, status);
    }
}
