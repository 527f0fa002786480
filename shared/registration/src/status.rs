//! What is registered in a cluster, and whether it works.

use futures_util::future::{join, join_all};
use serde::Serialize;
use shared::Instance;
use shared::callers::Digest;
use shared::config::ClusterConfig;
use shared::description::Hook;
use shared::probe::Fault;

use crate::error::Error;
use crate::object::{SETTINGS_ANNOTATION, WebhookConfiguration, kind_of};
use crate::probe::{self, Passed};
use crate::store::Store;
use crate::suspension::{self, Suspension, is_entry_suspended};
use crate::tokens::redact;
use crate::{drift, prefilter};

/// What Ravelin has in one cluster.
#[derive(Debug)]
#[non_exhaustive]
pub struct Status {
    /// The endpoints that are registered.
    pub registered: Vec<Registered>,
    /// The temporary hooks of other commands' probes, as kubectl names them.
    pub probes: Vec<String>,
}

/// One registered endpoint.
#[derive(Debug)]
#[non_exhaustive]
pub struct Registered {
    /// Its name.
    pub endpoint: String,
    /// Where the apiserver calls it, without the path token.
    pub address: String,
    /// The authorities that the apiserver trusts there, in PEM.
    pub ca_bundle: Option<Vec<u8>>,
    /// Its entries.
    pub hooks: Vec<RegisteredHook>,
    /// What is known of its suspension, if any entry is suspended.
    pub suspension: Option<Suspension>,
    /// The digest of the settings from which it was registered, if it records that.
    pub registered_settings: Option<Digest>,
    /// Each way in which it differs from what the configuration calls for.
    pub differences: Vec<String>,
    /// What is amiss with its prefilter, although the registration guards the cluster.
    pub prefilter_warning: Option<String>,
    /// What came of its probe.
    pub probe: Probe,
}

/// One entry of a registration.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RegisteredHook {
    /// Its full name.
    pub name: String,
    /// `Fail` or `Ignore`.
    pub failure_policy: String,
    /// Whether the apiserver has been told not to call it.
    pub suspended: bool,
}

/// What came of a probe.
#[derive(Debug)]
pub enum Probe {
    /// The endpoint works.
    Passed(Passed),
    /// The endpoint does not work.
    Failed(Fault),
    /// The probe could not be made.
    NotRun(Error),
}

/// Probes every endpoint that is registered, at the address that is registered, and compares its
/// registration with what is `expected`. Only the right to list is needed for an answer.
pub async fn status(
    store: &Store,
    probe_namespace: &str,
    expected: Option<(&ClusterConfig, &[Instance])>,
) -> Result<Status, Error> {
    let stored = store.list().await?;
    let registrations: Vec<_> = stored.iter().filter(|it| it.is_registration()).collect();
    let probes = join_all(registrations.iter().map(|it| probe::run(store, it, probe_namespace)));
    let (probes, is_old) = join(probes, store.drops_match_conditions()).await;

    let mut registered = Vec::new();
    for (object, probe) in registrations.into_iter().zip(probes) {
        let probe = match probe {
            Ok(outcome) => outcome.map_or_else(Probe::Failed, Probe::Passed),
            Err(error) if error.is_stopped() => return Err(error),
            Err(error) => Probe::NotRun(error),
        };
        let drift = expected.map(|expected| compare(store, object, &stored, expected, is_old));
        registered.push(describe(store, object, drift.unwrap_or_default(), probe));
    }
    let probes = stored.iter().filter(|it| it.is_probe()).map(ToString::to_string).collect();
    Ok(Status { registered, probes })
}

#[derive(Default)]
struct Drift {
    differences: Vec<String>,
    prefilter_warning: Option<String>,
}

fn compare(
    store: &Store,
    object: &WebhookConfiguration,
    stored: &[WebhookConfiguration],
    (cluster, instances): (&ClusterConfig, &[Instance]),
    drops_match_conditions: bool,
) -> Drift {
    let only = |difference| Drift { differences: vec![difference], prefilter_warning: None };
    let Some(instance) = instances.iter().find(|it| it.endpoint.name == object.endpoint()) else {
        return only("the configuration does not turn it on".to_owned());
    };
    let kind = kind_of(instance.endpoint.stage);
    if object.kind != kind {
        return only(format!("it is a {} where the configuration calls for a {kind}", object.kind));
    }
    // An apiserver of 1.27 keeps them if a feature gate is on.
    let are_dropped =
        drops_match_conditions && object.webhooks.iter().all(|it| it.match_conditions.is_none());
    let from = |hooks: &[Hook]| drift::from_hooks(object, instance, hooks, are_dropped);
    let unfiltered = from(instance.description.hooks());
    let prefiltered = instance.prefiltered_hooks().map(|hooks| from(&hooks));

    // Both forms are right, so the registration is compared with the one that it is closer to.
    let later_mutator = prefilter::later_mutator(&suspension::set(object.clone(), None), stored);
    let (in_entries, prefilter_warning) = match prefiltered {
        None => (unfiltered, None),
        Some(prefiltered) if prefiltered.len() <= unfiltered.len() && !unfiltered.is_empty() => (
            prefiltered,
            later_mutator.map(|it| format!("it should have no prefilter, because {it}")),
        ),
        // Registering again would change nothing.
        Some(_) if later_mutator.is_some() || are_dropped => (unfiltered, None),
        Some(_) => {
            let warning = "it is registered without its prefilter, so the apiserver calls it, and \
                           needs it to be up, even where it has nothing to do";
            (unfiltered, Some(warning.to_owned()))
        }
    };
    let mut differences = drift::in_addresses(object, cluster, instance, store.endpoints());
    differences.extend(in_entries);
    Drift { differences, prefilter_warning }
}

fn describe(
    store: &Store,
    object: &WebhookConfiguration,
    Drift { differences, prefilter_warning }: Drift,
    probe: Probe,
) -> Registered {
    let hooks = object.webhooks.iter().map(|entry| RegisteredHook {
        name: entry.name.clone(),
        failure_policy: entry.failure_policy.clone().unwrap_or_default(),
        suspended: is_entry_suspended(entry),
    });
    let ca_bundle = object.webhooks.first().and_then(|it| it.client_config.ca_bundle.clone());
    Registered {
        endpoint: object.endpoint().to_owned(),
        address: redact(&object.address(), object, store.endpoints()),
        ca_bundle: ca_bundle.map(|bundle| bundle.0),
        hooks: hooks.collect(),
        suspension: Suspension::of(object),
        registered_settings: object.annotation(SETTINGS_ANNOTATION).and_then(Digest::parse),
        differences,
        prefilter_warning,
        probe,
    }
}
