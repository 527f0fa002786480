//! The webhook for game server pods: what it registers for, and the flow around a plugin.

mod edits;
mod overrides;
mod plugin;
mod problem;

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use serde_json::value::RawValue;
use shared::cluster::Resource;
use shared::config::{ConfigError, Section};
use shared::description::{Description, Hook, MatchCondition};
use shared::patch::Draft;
use shared::review::Operation::{Create, Delete, Update};
use shared::{Context, Failure, Mutation, Request, Status, Verdict, Webhook};

use crate::network::{Admission, Edits, Reason};
use crate::objects::{self, GAME_SERVERS, NETWORK_TYPE, Pod, SET_LABEL, SETS};
use crate::settings::{SCHEMA, SECTION, Settings};
use edits::TRACE_PARENT;
use problem::{Cause, EVENTS, Problem, Severity};

const UPSTREAM_HOOK: &str = "mgameserverset.kb.io";

/// How long a plugin may take, as upstream.
const PLUGIN_TIME: Duration = Duration::from_secs(8);
/// The largest part of the time for lookups that a plugin gets.
const PLUGIN_SHARE: f64 = 0.8;
/// The hook's timeout. Lookups end at 70% of it, which leaves a plugin its 8 s and then time to
/// record an event. A cold start comes out of the rest.
const TIMEOUT_SECONDS: u8 = 15;

/// The `game-server-pod` endpoint.
pub struct GameServerPod {
    settings: Arc<Settings>,
}

impl Webhook for GameServerPod {
    const NAME: &'static str = "game-server-pod";
    const PATH: &'static str = "/mutate-v1-pod";
    const SECTION: &'static str = SECTION;
    const SCHEMA: &'static str = SCHEMA;
    const RUNS_OFFLINE: bool = false;

    type Answer = Mutation;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        let settings = Settings::read(section)?;
        settings.warnings.iter().for_each(|warning| tracing::warn!(warning, "a provider is off"));
        Ok(Some(Self { settings: settings.into() }))
    }

    fn for_cluster(&self, _: &str) -> Option<Self> {
        Some(Self { settings: Arc::clone(&self.settings) })
    }

    fn describe(&self) -> Description {
        let mut hook = Hook::new("network")
            .on(&[Create, Update, Delete], "v1", &["pods"])
            .only_labelled(SET_LABEL, None);
        hook.timeout_seconds = TIMEOUT_SECONDS;
        let description = Description::default()
            .hook(hook)
            .needs(&["get"], Resource::PODS)
            .needs(&["get"], GAME_SERVERS)
            .needs(&["get"], SETS)
            .needs(&["create"], EVENTS)
            .replaces(UPSTREAM_HOOK)
            .with_warnings(self.settings.warnings.iter().cloned());
        let plugins = self.settings.plugins.iter();
        let description =
            plugins.fold(description, |so_far, plugin| match plugin.is_in_first_release() {
                true => plugin.describe(so_far),
                false => so_far.with_optional_rights(plugin.describe(Description::default())),
            });
        match self.settings.upstream_types.as_slice() {
            [] => description,
            types => description.leaves_to(UPSTREAM_HOOK, has_network_type(types)),
        }
    }

    /// A pod without a network type is changed only at its creation, or to lose its trace.
    fn prefilter(&self, hooks: &[Hook]) -> Option<Vec<Hook>> {
        let has_work = format!(
            "request.operation == 'CREATE' || [object != null ? object : oldObject].exists(pod, \
             has(pod.metadata.annotations) && {keys}.exists(key, key in pod.metadata.annotations))",
            keys = json!([NETWORK_TYPE, TRACE_PARENT]),
        );
        Some(hooks.iter().map(|hook| hook.clone().only_if("may-have-work", &has_work)).collect())
    }

    async fn review(&self, request: &Request, context: &Context<'_>) -> Result<Mutation, Failure> {
        Ok(self.admit(request, context).await.unwrap_or_else(|it| Verdict::deny(it).into()))
    }

    /// A pod that is created without its host ports can never gain them. Any other step is taken
    /// by a later call.
    fn on_failure(&self, request: &Request, _: &Context, failure: Failure) -> Verdict {
        match request.operation {
            Create => failure.into(),
            _ => Verdict::allow().warn(failure.to_string()),
        }
    }
}

impl GameServerPod {
    async fn admit(&self, request: &Request, context: &Context<'_>) -> Result<Mutation, Status> {
        let operation = request.operation;
        let object = if operation == Delete { &request.old_object } else { &request.object };
        let mut pod = decode(object.as_deref())?;
        pod.metadata.namespace.clone_from(&request.namespace);
        if !pod.metadata.labels.contains_key(SET_LABEL)
            || self.settings.leaves_to_upstream(pod.network_type())
        {
            return Ok(Verdict::allow().into());
        }
        let mut draft = (operation != Delete).then(|| Draft::of(request)).transpose()?;

        let limit = PLUGIN_TIME.min(context.time_left().mul_f64(PLUGIN_SHARE));
        let mut admission = Admission::new(context.within(limit), request, &pod);
        if let (Create, Some(draft)) = (operation, &mut draft) {
            match admission.get_by_pod_name(GAME_SERVERS).await {
                Ok(Some(server)) => overrides::apply(&server, &pod, &mut draft.object)?,
                Ok(None) => {}
                Err(source) => {
                    let cause = Cause::Overrides { pod: pod.key(), source };
                    let problem = Problem { cause, severity: Severity::DeniesOnCreate };
                    return Ok(problem.verdict(operation).into());
                }
            }
        }

        let old = decode(request.old_object.as_deref()).unwrap_or_default();
        let (edits, mut verdict) =
            match plugin::run(&self.settings, &mut admission, operation, &old).await {
                Ok(mut edits) => {
                    let warning = edits.warning.take();
                    let mut verdict = warning.iter().fold(Verdict::allow(), Verdict::warn);
                    verdict.note = warning;
                    (edits, verdict)
                }
                Err(problem) => {
                    admission.context = *context;
                    problem.record(&admission, operation).await;
                    let verdict = problem.verdict(operation);
                    if problem.cause.reason() == Reason::Timeout {
                        return Ok(verdict.into());
                    }
                    (Edits::default(), verdict)
                }
            };
        let Some(mut draft) = draft else {
            verdict.note.get_or_insert_with(|| "delete successfully".to_owned());
            return Ok(verdict.into());
        };
        edits::apply(edits, &pod, &mut draft.object)?;
        Ok(draft.finish(verdict))
    }
}

fn decode(object: Option<&RawValue>) -> Result<Pod, Status> {
    objects::decode(object, "pod").map_err(|error| Status::new(500, error.to_string()))
}

/// A condition that holds for a pod of one of these types. A DELETE has only the old object.
fn has_network_type(types: &[String]) -> MatchCondition {
    let expression = format!(
        "[object != null ? object : oldObject].exists(pod, has(pod.metadata.annotations) && \
         {key} in pod.metadata.annotations && pod.metadata.annotations[{key}] in {types})",
        key = json!(NETWORK_TYPE),
        types = json!(types),
    );
    MatchCondition { name: "upstream-network-type".to_owned(), expression }
}
