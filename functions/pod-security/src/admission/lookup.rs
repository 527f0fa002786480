//! Finds the policies of a request's namespace.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use shared::cluster::ClusterError;
use shared::view::StringMap;
use shared::{Context, Request};

use super::error::ReviewError;
use crate::labels::NamespacePolicy;
use crate::settings::Settings;

/// Whether to answer without a lookup where no label could change the verdict or a warning.
pub(super) fn may_skip(settings: &Settings, context: &Context) -> bool {
    settings.skip_lookups && !context.has_namespace_cache()
}

pub(super) async fn namespace_policy(
    settings: &Settings,
    cache: &LabelCache,
    request: &Request,
    context: &Context<'_>,
) -> Result<NamespacePolicy, ReviewError> {
    let namespace = &request.namespace;
    let labels = labels(namespace, cache, settings.namespace_cache, context).await;
    let labels =
        labels.map_err(|source| ReviewError::Lookup { namespace: namespace.clone(), source })?;
    Ok(NamespacePolicy::read(&labels, settings.defaults))
}

async fn labels(
    name: &str,
    cache: &LabelCache,
    max_age: Duration,
    context: &Context<'_>,
) -> Result<Arc<StringMap>, ClusterError> {
    if max_age.is_zero() || context.has_namespace_cache() {
        return context.namespace_labels(name).await;
    }
    if let Some(labels) = cache.get(name, max_age) {
        return Ok(labels);
    }
    let asked_at = SystemTime::now();
    let labels = context.namespace_labels(name).await?;
    cache.put(name, Entry { asked_at, labels: Arc::clone(&labels) }, max_age);
    Ok(labels)
}

/// The cache behind `namespaceCacheSeconds`.
#[derive(Debug, Default)]
pub(super) struct LabelCache(Mutex<HashMap<String, Entry>>);

#[derive(Debug)]
struct Entry {
    /// A wall-clock time, because the monotonic one may stand still while a function is frozen.
    asked_at: SystemTime,
    labels: Arc<StringMap>,
}

impl Entry {
    fn is_fresh(&self, max_age: Duration) -> bool {
        self.asked_at.elapsed().is_ok_and(|age| age < max_age)
    }
}

impl LabelCache {
    fn get(&self, name: &str, max_age: Duration) -> Option<Arc<StringMap>> {
        let entries = self.0.lock().ok()?;
        entries
            .get(name)
            .filter(|entry| entry.is_fresh(max_age))
            .map(|entry| Arc::clone(&entry.labels))
    }

    fn put(&self, name: &str, entry: Entry, max_age: Duration) {
        if let Ok(mut entries) = self.0.lock() {
            entries.retain(|_, entry| entry.is_fresh(max_age));
            entries.insert(name.to_owned(), entry);
        }
    }
}
