//! A cluster whose namespaces are kept in memory by a watch.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use shared::cluster::{Call, Cluster, ClusterError, Credentials, CredentialsError, LiveCluster};
use shared::view::StringMap;

use super::namespaces::Namespaces;
use super::throttle::Throttle;

pub struct WatchedCluster {
    name: String,
    live: LiveCluster,
    throttle: Throttle,
    namespaces: Namespaces,
}

impl WatchedCluster {
    pub fn new(name: &str, credentials: Credentials, throttle: Throttle) -> Self {
        Self {
            name: name.to_owned(),
            live: LiveCluster::new(credentials),
            throttle,
            namespaces: Namespaces::default(),
        }
    }

    /// Reads the kubeconfig, without calling the apiserver.
    pub async fn check_credentials(&self) -> Result<(), CredentialsError> {
        self.live.client().await.map(drop)
    }

    pub fn has_synced(&self) -> bool {
        self.namespaces.has_synced()
    }

    pub async fn watch_namespaces(self: Arc<Self>) {
        self.namespaces.follow(&self.live, &self.name).await
    }
}

impl Cluster for WatchedCluster {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Bytes, ClusterError>> {
        Box::pin(async {
            // Moves the review to a worker, where a kubeconfig's `exec` plugin blocks no connection.
            tokio::task::yield_now().await;
            // The limit is for lookups. A call to a hook comes with a request that the apiserver took.
            if call.proxied.is_none() {
                self.throttle.wait().await;
            }
            self.live.send(call).await
        })
    }

    fn watches_namespaces(&self) -> bool {
        self.namespaces.are_current()
    }

    fn watched_namespace(&self, name: &str) -> Option<Arc<StringMap>> {
        self.namespaces.labels_of(name).map(Arc::new)
    }
}
