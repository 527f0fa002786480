//! What is registered in a cluster, and whether it works.

use std::time::Duration;

use futures_util::future::try_join_all;
use shared::callers::Digest;

use super::object::WebhookConfiguration;
use super::store::Store;
use super::{Error, probe, suspension};

/// One registered endpoint.
#[derive(Debug)]
#[non_exhaustive]
pub struct Registered {
    /// Its name.
    pub endpoint: String,
    /// Where the apiserver calls it, without the path token.
    pub address: String,
    /// The digest of that token.
    pub path_token: Option<Digest>,
    /// Each entry's name and failure policy.
    pub hooks: Vec<(String, String)>,
    /// Whether the apiserver has been told not to call it.
    pub is_suspended: bool,
    /// How long a dry run through it took, or why it does not work.
    pub probe: Result<Duration, String>,
}

/// Probes every endpoint that is registered, at the address that is registered.
pub async fn status(
    client: &kube::Client,
    probe_namespace: &str,
) -> Result<Vec<Registered>, Error> {
    let store = Store::new(client);
    let registrations = store.registrations().await?;
    try_join_all(registrations.iter().map(|object| inspect(&store, object, probe_namespace))).await
}

async fn inspect(
    store: &Store,
    object: &WebhookConfiguration,
    probe_namespace: &str,
) -> Result<Registered, Error> {
    let hooks = object
        .webhooks
        .iter()
        .map(|e| (e.name.clone(), e.failure_policy.clone().unwrap_or_default()));
    Ok(Registered {
        endpoint: object.endpoint().to_owned(),
        address: object.redact(&object.address()),
        path_token: object.path_tokens().next().map(Digest::of),
        hooks: hooks.collect(),
        is_suspended: suspension::is_suspended(object),
        probe: probe::run(store, object, probe_namespace).await?,
    })
}
