//! The labels of a cluster's namespaces, kept in memory by a watch.
//!
//! kube's own watcher reconnects without a word, for minutes if the apiserver is silent. Labels that
//! may be stale must not decide a review, so here any doubt empties the cache.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use futures_util::TryStreamExt;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::{WatchEvent, WatchParams};
use kube::core::PartialObjectMeta;
use kube::{Api, ResourceExt};
use shared::cluster::LiveCluster;
use shared::view::StringMap;
use tokio::time::{Instant, sleep, timeout};

use crate::paging::{self, Pages};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
const PAGE_TIMEOUT: Duration = Duration::from_secs(30);
/// The apiserver ends each watch after this long, which shows that the connection was alive.
const WATCH_DURATION: Duration = Duration::from_secs(10);
/// So a watch that has fallen silent is trusted for no longer than this.
const WATCH_TIMEOUT: Duration = Duration::from_secs(15);

/// From a name to `key=value,key=value,`: a map for each would take several times the memory.
type Labels = HashMap<Box<str>, Box<str>>;

#[derive(Default)]
pub struct Namespaces {
    /// `None` while the watch is down: live reads are slower, but never stale.
    labels: RwLock<Option<Labels>>,
    has_synced: AtomicBool,
}

impl Namespaces {
    /// Whether they have been listed at least once.
    pub fn has_synced(&self) -> bool {
        self.has_synced.load(Ordering::Relaxed)
    }

    pub fn are_current(&self) -> bool {
        self.labels.read().is_ok_and(|labels| labels.is_some())
    }

    pub fn labels_of(&self, name: &str) -> Option<StringMap> {
        let labels = self.labels.read().ok()?;
        let pairs = labels.as_ref()?.get(name)?.split(',').filter_map(|pair| pair.split_once('='));
        Some(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    /// Never returns.
    pub async fn follow(&self, cluster: &LiveCluster, cluster_name: &str) {
        let mut pause = FIRST_PAUSE;
        loop {
            let started = Instant::now();
            let Err(error) = self.list_and_watch(cluster).await;
            let was_current = self.change(Option::take).is_some();
            tracing::warn!(cluster = cluster_name, %error, "the namespace watch is down");
            if was_current && started.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    async fn list_and_watch(
        &self,
        cluster: &LiveCluster,
    ) -> anyhow::Result<std::convert::Infallible> {
        let (listed, mut version) = list(&cluster.client().await?).await?;
        self.change(|labels| *labels = Some(listed));
        self.has_synced.store(true, Ordering::Relaxed);
        loop {
            let started = Instant::now();
            let watch = timeout(WATCH_TIMEOUT, self.watch(cluster, &mut version));
            watch.await.context("the apiserver has fallen silent")??;
            ensure!(started.elapsed() > WATCH_DURATION / 2, "the apiserver ended the watch early");
        }
    }

    async fn watch(&self, cluster: &LiveCluster, version: &mut String) -> anyhow::Result<()> {
        let api = Api::<PartialObjectMeta<Namespace>>::all(cluster.client().await?);
        let parameters = WatchParams::default().timeout(WATCH_DURATION.as_secs() as u32);
        let mut events = pin!(api.watch(&parameters, version).await?);
        while let Some(event) = events.try_next().await? {
            let seen = match event {
                WatchEvent::Added(namespace) | WatchEvent::Modified(namespace) => {
                    let (name, labels) = (namespace.name_any().into(), pack(namespace.labels()));
                    self.change(|all| all.as_mut().map(|all| all.insert(name, labels)));
                    namespace.resource_version()
                }
                WatchEvent::Deleted(namespace) => {
                    self.change(|all| all.as_mut().map(|all| all.remove(&*namespace.name_any())));
                    namespace.resource_version()
                }
                WatchEvent::Bookmark(bookmark) => Some(bookmark.metadata.resource_version),
                WatchEvent::Error(status) => bail!(status.message),
            };
            *version = seen.context("an event has no resourceVersion")?;
        }
        Ok(())
    }

    fn change<T>(&self, change: impl FnOnce(&mut Option<Labels>) -> T) -> T {
        change(&mut self.labels.write().unwrap_or_else(PoisonError::into_inner))
    }
}

/// All labels, and the version from which to watch them.
async fn list(client: &kube::Client) -> anyhow::Result<(Labels, String)> {
    let (mut labels, mut version) = (Labels::new(), None);
    let mut pages = Pages::snapshot(client, paging::NAMESPACES);
    loop {
        let page = timeout(PAGE_TIMEOUT, pages.next::<paging::Namespace>()).await;
        let page = page.context("the apiserver did not list the namespaces in time")??;
        let Some(mut page) = page else {
            return Ok((labels, version.context("the list has no resourceVersion")?));
        };
        version = page.metadata.resource_version.take();
        let listed = page.into_items().into_iter().map(|namespace| namespace.metadata);
        labels.extend(listed.map(|metadata| (metadata.name.into(), pack(&metadata.labels))));
    }
}

/// The apiserver allows neither `=` nor `,` in a label.
fn pack(labels: &StringMap) -> Box<str> {
    labels
        .iter()
        .flat_map(|(key, value)| [key, "=", value, ","])
        .collect::<Vec<_>>()
        .concat()
        .into()
}
