//! Tries an endpoint through the apiserver, with a temporary hook that nothing else matches.

use std::time::{Duration, Instant};

use serde_json::Value;
use shared::probe::{self, Fault, RunningSettings};

use crate::change::{self, Change, Event};
use crate::error::{CallError, Error};
use crate::object::{Entry, PROBE_PREFIX, WebhookConfiguration};
use crate::store::{Mode, Store};
use crate::tokens::redact;

/// Where the probe's dry run goes unless told otherwise. Every cluster has it.
pub const PROBE_NAMESPACE: &str = "default";

/// How long an apiserver may take to start calling a new hook, and how often it is asked.
const ACTIVATION: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(50);

/// Marks a temporary hook that its command creates again when it goes missing, which it looks for
/// this often. Another command can then remove it without knowing whether that one still runs.
const RESTORED_ANNOTATION: &str = "ravelin/restored-while-in-use";
const RESTORE_EVERY: Duration = Duration::from_millis(500);
/// Longer than any probe runs whose hook lacks that mark.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

/// What a probe has learnt of an endpoint that works.
#[derive(Debug)]
#[non_exhaustive]
pub struct Passed {
    /// How long the dry run took.
    pub elapsed: Duration,
    /// What the endpoint runs with, unless it is too old to say.
    pub settings: Option<RunningSettings>,
    lacking_rights: Option<String>,
}

impl Passed {
    /// What to say of the rights that the endpoint starts without, but needs for some requests.
    pub fn rights_warning(&self) -> Option<String> {
        let rights = self.lacking_rights.as_ref()?;
        Some(format!("it may not {rights}, which it needs for some requests"))
    }
}

pub(crate) type Outcome = Result<Passed, Fault>;

/// What came of the dry runs.
enum Reply {
    /// The temporary hook had a say, and the dry run took this long.
    FromHook { refusal: String, elapsed: Duration },
    /// The temporary hook never had a say, for this reason.
    Missing(String),
}

/// The reason not to make a cluster depend on `registration`.
pub(crate) fn refusal(registration: &WebhookConfiguration, fault: &Fault) -> String {
    format!("{} does not work: {fault}", registration.endpoint())
}

/// Removes the temporary hooks that killed commands have left. They do no harm, so a failure is
/// only a warning.
pub(crate) async fn remove_left_over(
    store: &Store,
    stored: &[WebhookConfiguration],
    report: &mut impl FnMut(Event),
) {
    for object in stored.iter().filter(|object| is_removable(object)) {
        report(match store.delete(object).await {
            Ok(()) => Change::new(object.clone(), change::Outcome::Deleted).into(),
            Err(error) => Event::Warning(error.to_string()),
        });
    }
}

fn is_removable(object: &WebhookConfiguration) -> bool {
    let is_restored = object.annotation(RESTORED_ANNOTATION).is_some();
    object.is_probe() && (is_restored || object.age().is_some_and(|age| age > ABANDONED_AFTER))
}

/// Probes the endpoint that `registration` points at, which need not be stored yet.
pub(crate) async fn run(
    store: &Store,
    registration: &WebhookConfiguration,
    namespace: &str,
) -> Result<Outcome, Error> {
    let Some(real) = registration.webhooks.first() else {
        return Ok(Err(Fault::NotReached("its configuration has no entries".to_owned())));
    };
    let id = format!("{:016x}", fastrand::u64(..));
    let object = probe::object(&id, &store.namespace_uid(namespace).await?);
    let hook = probe::hook(&id);
    let entry = Entry {
        name: format!("probe.{}.ravelin", registration.endpoint()),
        admission_review_versions: real.admission_review_versions.clone(),
        client_config: real.client_config.clone(),
        timeout_seconds: real.timeout_seconds,
        rules: Some(hook.rules),
        object_selector: Some(hook.object_selector),
        failure_policy: Some("Fail".to_owned()),
        side_effects: "None".to_owned(),
        ..Default::default()
    };
    let name = entry.name.clone();
    // At the endpoint's own stage, since an apiserver has separate credentials for each.
    let mut temporary =
        WebhookConfiguration::new(&registration.kind, &format!("{PROBE_PREFIX}{id}"), vec![entry]);
    temporary.set_annotation(RESTORED_ANNOTATION, Some("true".to_owned()));
    store.create(&temporary, Mode::Lasting).await?;
    let reply = await_reply(store, namespace, &object, &temporary, &name).await;
    store.delete(&temporary).await?;

    let call_failed = format!("failed calling webhook \"{name}\": ");
    let shown = |text: &str| {
        let cause = text.split_once(&call_failed).map_or(text, |(_, cause)| cause);
        redact(cause, registration, store.endpoints())
    };
    Ok(match reply? {
        Reply::FromHook { refusal, elapsed } => {
            let refusal = shown(&refusal);
            let lacking_rights = probe::lacking_rights(&refusal);
            probe::outcome(&refusal, registration.endpoint()).map(|settings| Passed {
                elapsed,
                settings,
                lacking_rights,
            })
        }
        Reply::Missing(obstacle) => Err(Fault::NotReached(shown(&obstacle))),
    })
}

/// Repeats the dry run until the hook named `hook` has a say in it.
async fn await_reply(
    store: &Store,
    namespace: &str,
    object: &Value,
    temporary: &WebhookConfiguration,
    hook: &str,
) -> Result<Reply, Error> {
    let give_up = Instant::now() + ACTIVATION;
    let mut next_restore = Instant::now() + RESTORE_EVERY;
    loop {
        let start = Instant::now();
        // Only an apiserver's words tell which webhook refused a request.
        let obstacle = match store.dry_run_config_map(namespace, object).await {
            Ok(()) => "the apiserver never called it".to_owned(),
            Err(CallError::Refused { message, .. }) if message.contains(hook) => {
                return Ok(Reply::FromHook { refusal: message, elapsed: start.elapsed() });
            }
            // Another hook may have been quicker this time.
            Err(CallError::Refused { message, .. }) if message.contains("webhook") => format!(
                "another webhook stops the probe in namespace {namespace}; try another \
                 --probe-namespace: {message}"
            ),
            Err(error) => {
                return Err(error.trying_to(format!("send the probe to namespace {namespace}")));
            }
        };
        if Instant::now() > give_up {
            return Ok(Reply::Missing(obstacle));
        }
        if Instant::now() > next_restore {
            match store.create(temporary, Mode::Lasting).await {
                Err(error) if error.code() != Some(409) => return Err(error),
                _ => next_restore = Instant::now() + RESTORE_EVERY,
            }
        }
        tokio::time::sleep(POLL).await;
    }
}
