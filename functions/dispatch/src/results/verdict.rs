//! Merges the refusals, warnings and annotations of several hooks into one verdict.

use std::collections::HashSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::StatusCause;
use shared::metrics::Sample;
use shared::names::audit_key;
use shared::{Failure, Request, Status, Verdict};

use crate::hook::Downstream;

pub(crate) struct VerdictBuilder<'a> {
    request: &'a Request,
    verdict: Verdict,
    refusals: Vec<Status>,
    /// The names of the hooks that refused, for the log.
    refusers: Vec<&'a str>,
}

impl<'a> VerdictBuilder<'a> {
    pub(crate) fn new(request: &'a Request) -> Self {
        Self { request, verdict: Verdict::allow(), refusals: Vec::new(), refusers: Vec::new() }
    }

    pub(super) fn request(&self) -> &'a Request {
        self.request
    }

    pub(crate) fn is_refused(&self) -> bool {
        !self.refusals.is_empty()
    }

    pub(crate) fn count(&mut self, samples: impl IntoIterator<Item = Sample>) {
        self.verdict.samples_mut().extend(samples);
    }

    pub(super) fn refuse(&mut self, hook: &'a Downstream, status: Status) {
        self.refusals.push(status);
        self.refusers.push(&hook.name);
    }

    /// Notes that Ravelin itself failed, whatever the answer is.
    pub(crate) fn set_failure(&mut self, failure: Failure) {
        self.verdict.failure = Some(failure);
    }

    pub(super) fn warn(&mut self, warnings: Vec<String>) {
        self.verdict.warnings.extend(warnings);
    }

    /// Sets an audit annotation, unless an earlier call has set that key.
    pub(super) fn annotate(&mut self, key: String, value: String) {
        self.verdict.audit_annotations.entry(audit_key(key)).or_insert(value);
    }

    /// The first refusal sets the status, and its message lists the others.
    pub(crate) fn finish(mut self) -> Verdict {
        let mut seen = HashSet::new();
        self.verdict.warnings.retain(|warning| seen.insert(warning.clone()));
        self.verdict.note =
            (!self.refusers.is_empty()).then(|| format!("refused by {}", self.refusers.join(", ")));
        self.verdict.denial = self.refusals.into_iter().reduce(|mut first, other| {
            first.message = format!("{}; {}", first.message, other.message);
            // kubectl prints the causes of a 422 in place of its message.
            if let Some(causes) = first.details_mut().as_mut().and_then(|d| d.causes.as_mut()) {
                causes.push(StatusCause { message: Some(other.message), ..Default::default() });
            }
            first
        });
        self.verdict
    }
}
