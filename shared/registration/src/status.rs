//! What is registered in a cluster, and whether it works.

use std::time::Duration;

use futures_util::future::try_join_all;
use shared::callers::Digest;
use shared::probe::Fault;

use crate::error::Error;
use crate::object::WebhookConfiguration;
use crate::store::Store;
use crate::tokens::{PathToken, path_tokens, redact};
use crate::{probe, suspension};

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
    /// Its entries.
    pub hooks: Vec<RegisteredHook>,
    /// Whether the apiserver has been told not to call it.
    pub is_suspended: bool,
    /// How long a dry run through it took, or why it does not work.
    pub probe: Result<Duration, Fault>,
}

/// One entry of a registration.
#[derive(Debug)]
#[non_exhaustive]
pub struct RegisteredHook {
    /// Its full name.
    pub name: String,
    /// `Fail` or `Ignore`.
    pub failure_policy: String,
}

/// Probes every endpoint that is registered, at the address that is registered.
pub async fn status(store: &Store, probe_namespace: &str) -> Result<Vec<Registered>, Error> {
    let registrations = store.registrations().await?;
    try_join_all(registrations.iter().map(|object| inspect(store, object, probe_namespace))).await
}

async fn inspect(
    store: &Store,
    object: &WebhookConfiguration,
    probe_namespace: &str,
) -> Result<Registered, Error> {
    let hooks = object.webhooks.iter().map(|entry| RegisteredHook {
        name: entry.name.clone(),
        failure_policy: entry.failure_policy.clone().unwrap_or_default(),
    });
    let path_token = path_tokens(object, store.endpoints()).find_map(|token| match token {
        PathToken::Certain(token) => Some(Digest::of(token)),
        PathToken::Possible(_) => None,
    });
    Ok(Registered {
        endpoint: object.endpoint().to_owned(),
        address: redact(&object.address(), object, store.endpoints()),
        path_token,
        hooks: hooks.collect(),
        is_suspended: suspension::is_suspended(object),
        probe: probe::run(store, object, probe_namespace).await?,
    })
}
