//! Tries an endpoint through the apiserver, with a temporary hook that nothing else matches.

use std::time::{Duration, Instant};

use serde_json::Value;
use shared::probe::{self, Fault};

use crate::error::{CallError, Error};
use crate::object::{Entry, PROBE_PREFIX, WebhookConfiguration};
use crate::store::Store;
use crate::tokens::redact;

/// Where the probe's dry run goes unless told otherwise. Every cluster has it.
pub const PROBE_NAMESPACE: &str = "default";

/// How long an apiserver may take to start calling a new hook, and how often it is asked.
const ACTIVATION: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(50);

/// How long the dry run took, or why the endpoint would not work.
pub(crate) type Outcome = Result<Duration, Fault>;

/// What came of the dry runs.
enum Reply {
    /// The temporary hook had a say, and the dry run took this long.
    FromHook { refusal: String, elapsed: Duration },
    /// It never had, for this reason.
    Missing(String),
}

/// The reason not to make a cluster depend on `registration`, if there is one.
pub(crate) async fn refusal(
    store: &Store,
    registration: &WebhookConfiguration,
    namespace: &str,
) -> Result<Option<String>, Error> {
    let fault = run(store, registration, namespace).await?.err();
    Ok(fault.map(|fault| format!("{} does not work: {fault}", registration.endpoint())))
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
    let temporary =
        WebhookConfiguration::new(&registration.kind, &format!("{PROBE_PREFIX}{id}"), vec![entry]);
    let temporary = store.write(&temporary).await?;
    let reply = await_reply(store, namespace, &object, &name).await;
    store.delete(&temporary).await?;

    let call_failed = format!("failed calling webhook \"{name}\": ");
    let shown = |text: &str| {
        let cause = text.split_once(&call_failed).map_or(text, |(_, cause)| cause);
        redact(cause, registration, store.endpoints())
    };
    Ok(match reply? {
        Reply::FromHook { refusal, elapsed } => {
            probe::outcome(&shown(&refusal), registration.endpoint()).map(|()| elapsed)
        }
        Reply::Missing(obstacle) => Err(Fault::NotReached(shown(&obstacle))),
    })
}

/// Repeats the dry run until the hook named `hook` has a say in it.
async fn await_reply(
    store: &Store,
    namespace: &str,
    object: &Value,
    hook: &str,
) -> Result<Reply, Error> {
    let give_up = Instant::now() + ACTIVATION;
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
        tokio::time::sleep(POLL).await;
    }
}
