//! `dispatch-mutate`: the matching hooks in turn, answered as one patch.

use std::time::Duration;

use serde_json::value::to_raw_value;
use serde_json::{Map, Value};
use shared::config::{ConfigError, Section};
use shared::description::{AwsPermission, Description, Stage};
use shared::patch::Draft;
use shared::{Context, Failure, Mutation, Request, Verdict, Webhook};

use crate::apply::{ApplyError, apply};
use crate::downstream::{Objects, call};
use crate::endpoints;
use crate::hook::Downstream;
use crate::hook_set::{CalledEntry, HookSet};
use crate::results::{FinishedCall, PatchEffect, PatchError, VerdictBuilder, record_call};
use crate::selection::Selection;

/// How much of the time left a hook may use if the chain would go on without its answer.
const SHARE_OF_AN_IGNORABLE_HOOK: f64 = 0.75;

/// The `dispatch-mutate` endpoint.
pub struct DispatchMutate(HookSet);

impl Webhook for DispatchMutate {
    const NAME: &'static str = "dispatch-mutate";
    const PATH: &'static str = endpoints::MUTATE_PATH;
    const SECTION: &'static str = endpoints::SECTION;
    const SCHEMA: &'static str = endpoints::SCHEMA;
    const RUNS_OFFLINE: bool = false;
    const AWS_PERMISSIONS: &'static [AwsPermission] = &[endpoints::READ_TOKENS];
    const IS_OFF_BY_SETTINGS_ALONE: bool = true;
    const TAKES_ANY_DEPTH: bool = true;

    type Answer = Mutation;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(HookSet::read(section, Stage::Mutating)?.map(Self))
    }

    fn for_cluster(&self, name: &str) -> Option<Self> {
        self.0.for_cluster(name).map(Self)
    }

    fn describe(&self) -> Description {
        self.0.describe()
    }

    async fn review(&self, request: &Request, context: &Context<'_>) -> Result<Mutation, Failure> {
        let CalledEntry { entry, hooks } = self.0.called_entry(context);
        let mut chain = Chain {
            request,
            context,
            selection: Selection::new(request, context, entry),
            verdict: VerdictBuilder::new(request),
            draft: None,
            defaulted: None,
            is_changed: false,
        };
        chain.run(&hooks).await;
        let verdict = chain.verdict.finish();
        Ok(match chain.draft {
            Some(draft) => draft.finish(verdict),
            None => verdict.into(),
        })
    }

    fn on_failure(&self, request: &Request, context: &Context, failure: Failure) -> Verdict {
        self.0.on_failure(request, context, failure)
    }
}

struct Chain<'a> {
    request: &'a Request,
    context: &'a Context<'a>,
    selection: Selection<'a>,
    verdict: VerdictBuilder<'a>,
    /// The object being patched. `None` until a hook returns a patch.
    draft: Option<Draft>,
    /// What the next hook sees, if an apiserver would have added defaults to the draft by then.
    defaulted: Option<Value>,
    /// Whether a hook has changed the object.
    is_changed: bool,
}

/// Whether a hook has to be called a second time.
#[derive(Clone, Copy, PartialEq)]
enum Reinvocation {
    /// The hook has not been called, or does not want to be called again.
    NotWanted,
    /// The hook wants to be called again if the object changes.
    IfChanged,
    /// The object has changed since the hook was called.
    Due,
}

impl<'a> Chain<'a> {
    async fn run(&mut self, hooks: &[&'a Downstream]) {
        let mut reinvocations = vec![Reinvocation::NotWanted; hooks.len()];
        for round in 0..2 {
            if round > 0 && !self.is_changed {
                return;
            }
            for (index, &hook) in hooks.iter().enumerate() {
                let is_due = round == 0 || reinvocations[index] == Reinvocation::Due;
                if hook.shadow && !is_due {
                    continue;
                }
                // As in an apiserver, a hook is matched again even if it is not due.
                if self.selection.includes(hook, &mut self.verdict).await && is_due {
                    let may_follow = |other: usize| {
                        reinvocations[other] != Reinvocation::NotWanted
                            || (other > index && hooks[other].rules_match(self.request))
                    };
                    let limit = self.limit(hook, (0..hooks.len()).any(may_follow));
                    if self.call(hook, round, index, limit).await == PatchEffect::Changed {
                        self.is_changed = true;
                        let called =
                            reinvocations.iter_mut().filter(|s| **s == Reinvocation::IfChanged);
                        called.for_each(|state| *state = Reinvocation::Due);
                    }
                    if hook.reinvoke {
                        reinvocations[index] = Reinvocation::IfChanged;
                    }
                }
                if self.verdict.is_refused() {
                    return;
                }
            }
        }
    }

    /// A hook that hangs and is then ignored must leave time for the others.
    fn limit(&self, hook: &Downstream, others_may_follow: bool) -> Duration {
        let is_ignorable = others_may_follow && !hook.fail_closed;
        self.context.time_left().mul_f64(if is_ignorable {
            SHARE_OF_AN_IGNORABLE_HOOK
        } else {
            1.0
        })
    }

    /// Calls `hook`, and tells what that did to the object. A shadow hook never changes it.
    async fn call(
        &mut self,
        hook: &'a Downstream,
        round: usize,
        index: usize,
        limit: Duration,
    ) -> PatchEffect {
        let objects = Objects::new(self.selection.object(), self.request);
        let mut outcome = call(hook, self.request, &objects, self.context, limit).await;
        let operations = outcome.result.as_mut().map(|reply| std::mem::take(&mut reply.patch));
        let patch = self.patch(hook, operations.unwrap_or_default());
        let effect = match patch {
            Ok(effect) if !hook.shadow => effect,
            _ => PatchEffect::Unchanged,
        };
        record_call(&mut self.verdict, FinishedCall { hook, round, index, outcome, patch });
        effect
    }

    fn patch(
        &mut self,
        hook: &Downstream,
        patch: Vec<Map<String, Value>>,
    ) -> Result<PatchEffect, PatchError> {
        if patch.is_empty() {
            return Ok(PatchEffect::Unchanged);
        }
        let draft = self.draft.take().or_else(|| Draft::whole(self.request).ok());
        let draft = draft.ok_or_else(|| match self.request.object {
            None => PatchError::NoObject { hook: hook.name.clone() },
            Some(_) => PatchError::Unreadable { hook: hook.name.clone() },
        })?;
        let draft = self.draft.insert(draft);
        let seen = self.defaulted.as_ref().unwrap_or(&draft.object);
        let patched = apply(seen, &patch).map_err(|source| match source {
            ApplyError::Operation { .. } if self.is_changed => {
                PatchError::MayLackDefault { hook: hook.name.clone(), source }
            }
            _ => PatchError::DoesNotApply { hook: hook.name.clone(), source },
        })?;
        if patched == *seen {
            return Ok(PatchEffect::Unchanged);
        }
        if !hook.shadow {
            let next = with_defaults(patched.clone());
            // The cluster's own defaults are best, so ours are answered only if a patch rests on them.
            let plain = self.defaulted.as_ref().and_then(|_| apply(&draft.object, &patch).ok());
            draft.object = plain.filter(|it| with_defaults(it.clone()) == next).unwrap_or(patched);
            self.selection.replace_object(to_raw_value(&next).expect("a value is JSON"));
            self.defaulted = (next != draft.object).then_some(next);
        }
        Ok(PatchEffect::Changed)
    }
}

fn with_defaults(mut object: Value) -> Value {
    shared::defaults::add(&mut object);
    object
}
