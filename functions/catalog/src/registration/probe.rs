//! Tries an endpoint through the apiserver, with a temporary hook that nothing else matches.

use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;
use shared::probe;

use super::Error;
use super::object::{Entry, WebhookConfiguration};
use super::store::Store;

const PREFIX: &str = "probe-";
/// How long an apiserver may take to start calling a new hook, and how often it is asked.
const ACTIVATION: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(50);
/// Far longer than any probe runs.
const ABANDONED_AFTER: Duration = Duration::from_secs(300);

/// How long the dry run took, or why the endpoint would not work.
pub(super) type Outcome = Result<Duration, String>;

/// The reason not to make a cluster depend on `registration`, if there is one.
pub(super) async fn refusal(
    store: &Store,
    registration: &WebhookConfiguration,
    namespace: &str,
) -> Result<Option<String>, Error> {
    let cause = run(store, registration, namespace).await?.err();
    Ok(cause.map(|cause| format!("{} does not work: {cause}", registration.endpoint())))
}

/// Probes the endpoint that `registration` points at, which need not be stored yet.
pub(super) async fn run(
    store: &Store,
    registration: &WebhookConfiguration,
    namespace: &str,
) -> Result<Outcome, Error> {
    let Some(real) = registration.webhooks.first() else {
        return Ok(Err("its configuration has no entries".to_owned()));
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
        WebhookConfiguration::new(&registration.kind, &format!("{PREFIX}{id}"), vec![entry]);
    let temporary = store.write(&temporary).await?;
    let refusal = await_refusal(store, namespace, &object, &name).await;
    store.delete(&temporary).await?;

    let outcome = refusal?.and_then(|(message, elapsed)| {
        probe::outcome(&message, registration.endpoint()).map(|()| elapsed)
    });
    Ok(outcome.map_err(|cause| {
        let call_failed = format!("failed calling webhook \"{name}\": ");
        registration.redact(cause.split_once(&call_failed).map_or(&cause, |(_, cause)| cause))
    }))
}

/// Repeats the dry run until the hook named `hook` has a say in it.
async fn await_refusal(
    store: &Store,
    namespace: &str,
    object: &Value,
    hook: &str,
) -> Result<Result<(String, Duration), String>, Error> {
    let give_up = Instant::now() + ACTIVATION;
    loop {
        let start = Instant::now();
        let obstacle = match store.rehearse_config_map(namespace, object).await {
            Ok(()) => "the apiserver never called it".to_owned(),
            Err(failed) if failed.message.contains(hook) => {
                return Ok(Ok((failed.message, start.elapsed())));
            }
            // Another hook may have been quicker this time.
            Err(failed) if failed.message.contains("webhook") => format!(
                "another webhook stops the probe in namespace {namespace}; try another \
                 --probe-namespace: {}",
                failed.message,
            ),
            Err(failed) => {
                return Err(failed.trying_to(format!("send the probe to namespace {namespace}")));
            }
        };
        if Instant::now() > give_up {
            return Ok(Err(obstacle));
        }
        tokio::time::sleep(POLL).await;
    }
}

pub(super) fn is_temporary(object: &WebhookConfiguration) -> bool {
    object.endpoint().starts_with(PREFIX)
}

/// Whether this is the temporary hook of a run that was killed. It does no harm meanwhile.
pub(super) fn is_abandoned(object: &WebhookConfiguration) -> bool {
    let created = object.metadata.creation_timestamp.as_ref().map(|time| SystemTime::from(time.0));
    is_temporary(object)
        && created.and_then(|time| time.elapsed().ok()).is_some_and(|age| age > ABANDONED_AFTER)
}
