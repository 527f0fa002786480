//! Decides, hook by hook, which hooks one review is for.

use std::sync::OnceLock;
use std::time::Instant;

use ravelin_cel::Inputs;
use ravelin_cel::conditions::ConditionMatch;
use serde_json::value::RawValue;
use shared::cluster::ClusterError;
use shared::description::Hook;
use shared::matching::RequestLabels;
use shared::quote::Quoted;
use shared::{Context, Failure, Request, Status};

use crate::conditions;
use crate::hook::Downstream;
use crate::metrics::Series;
use crate::results::{VerdictBuilder, record_match_error};

pub(crate) struct Selection<'a> {
    request: &'a Request,
    context: &'a Context<'a>,
    labels: RequestLabels<'a>,
    patched: Option<Box<RawValue>>,
    /// What conditions see. It is read on first use, and again after each patch.
    inputs: OnceLock<Inputs>,
}

impl<'a> Selection<'a> {
    /// `entry` is the one that the apiserver called, having matched its selectors.
    pub(crate) fn new(
        request: &'a Request,
        context: &'a Context<'a>,
        entry: Option<&'a Hook>,
    ) -> Self {
        let labels = RequestLabels::new(request, entry.map(|entry| &entry.namespace_selector));
        Self { request, context, labels, patched: None, inputs: OnceLock::new() }
    }

    /// The object, as patched so far.
    pub(crate) fn object(&self) -> Option<&RawValue> {
        self.patched.as_deref().or(self.request.object.as_deref())
    }

    pub(crate) fn replace_object(&mut self, object: Box<RawValue>) {
        self.labels.replace_object(&object);
        (self.patched, self.inputs) = (Some(object), OnceLock::new());
    }

    /// Whether to call `hook`. If that cannot be told, `verdict` may get a refusal.
    pub(crate) async fn includes(
        &mut self,
        hook: &'a Downstream,
        verdict: &mut VerdictBuilder<'a>,
    ) -> bool {
        let request = self.request;
        if !hook.is_for(request) || !self.labels.object_matches(&hook.object_selector) {
            return false;
        }
        match self.labels.namespace_matches(&hook.namespace_selector, self.context).await {
            Ok(true) => {}
            Ok(false) => return false,
            Err(error) => {
                // As in an apiserver, a failed lookup refuses whatever the failure policy is.
                let refusal = self.lookup_failed(&error, verdict);
                record_match_error(verdict, hook, "namespaceSelector", Some(refusal));
                return false;
            }
        }
        match self.match_conditions(hook, verdict).await {
            // The hook gets an unreadable object as it came, so its author cannot have the hook skipped.
            ConditionMatch::Matched | ConditionMatch::Unknown(_) => true,
            ConditionMatch::Excluded => false,
            ConditionMatch::Failed(errors) => {
                let refusal =
                    hook.fail_closed.then(|| Status::forbidden(self.request, 403, &errors));
                record_match_error(verdict, hook, "matchConditions", refusal);
                false
            }
        }
    }

    async fn match_conditions(
        &mut self,
        hook: &Downstream,
        verdict: &mut VerdictBuilder<'_>,
    ) -> ConditionMatch {
        if hook.conditions.iter().all(|condition| condition.compiled().is_none()) {
            return ConditionMatch::Matched;
        }
        // Conditions may take millions of steps. Once a review has waited, `serve` moves it off the
        // thread that serves connections.
        tokio::task::yield_now().await;
        let start = Instant::now();
        let inputs =
            self.inputs.get_or_init(|| Inputs::of(self.request, self.object()).for_conditions());
        let result = conditions::evaluate(&hook.conditions, inputs);
        verdict.count(Series::of(hook, self.request).conditions(start.elapsed(), &result));
        result
    }

    fn lookup_failed(&self, error: &ClusterError, verdict: &mut VerdictBuilder) -> Status {
        let namespace = &self.request.namespace;
        if error.is_not_found() {
            return Status::new(404, error.to_string()).about("namespaces", namespace);
        }
        let message = format!("failed to look up namespace {}", Quoted(namespace));
        verdict.set_failure(Failure::new(format!("{message}: {error}")));
        Status::internal_error(&message)
    }
}
