//! `dispatch-validate`: every matching hook at once.

use futures_util::future::join_all;
use shared::config::{ConfigError, Section};
use shared::description::{AwsPermission, Description, Stage};
use shared::{Context, Failure, Request, Verdict, Webhook};

use crate::downstream::{Objects, call};
use crate::endpoints;
use crate::hook_set::{CalledEntry, HookSet};
use crate::results::{FinishedCall, PatchEffect, VerdictBuilder, record_call};
use crate::selection::Selection;

/// The `dispatch-validate` endpoint.
pub struct DispatchValidate(HookSet);

impl Webhook for DispatchValidate {
    const NAME: &'static str = "dispatch-validate";
    const PATH: &'static str = endpoints::VALIDATE_PATH;
    const SECTION: &'static str = endpoints::SECTION;
    const SCHEMA: &'static str = endpoints::SCHEMA;
    const RUNS_OFFLINE: bool = false;
    const AWS_PERMISSIONS: &'static [AwsPermission] = &[endpoints::READ_TOKENS];
    const IS_OFF_BY_SETTINGS_ALONE: bool = true;
    const TAKES_ANY_DEPTH: bool = true;

    type Answer = Verdict;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(HookSet::read(section, Stage::Validating)?.map(Self))
    }

    fn for_cluster(&self, name: &str) -> Option<Self> {
        self.0.for_cluster(name).map(Self)
    }

    fn describe(&self) -> Description {
        self.0.describe()
    }

    async fn review(&self, request: &Request, context: &Context<'_>) -> Result<Verdict, Failure> {
        let CalledEntry { entry, hooks } = self.0.called_entry(context);
        let mut selection = Selection::new(request, context, entry);
        let (mut verdict, mut selected) = (VerdictBuilder::new(request), Vec::new());
        for hook in hooks {
            if selection.includes(hook, &mut verdict).await {
                selected.push(hook);
            }
            if verdict.is_refused() {
                return Ok(verdict.finish());
            }
        }

        let objects = Objects::new(selection.object(), request);
        let calls =
            selected.iter().map(|hook| call(hook, request, &objects, context, context.time_left()));
        let outcomes = join_all(calls).await;
        for (index, (hook, outcome)) in selected.into_iter().zip(outcomes).enumerate() {
            let patch = Ok(PatchEffect::Unchanged);
            record_call(&mut verdict, FinishedCall { hook, round: 0, index, outcome, patch });
        }
        Ok(verdict.finish())
    }

    fn on_failure(&self, request: &Request, context: &Context, failure: Failure) -> Verdict {
        self.0.on_failure(request, context, failure)
    }
}
