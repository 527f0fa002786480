//! The access to its cluster that a decision is handed.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use crate::cluster::{Call, Cluster, ClusterError, Resource};
#[cfg(feature = "unstable")]
use crate::cluster::{ServicePort, ServicePost};
use crate::names::{is_dns_label, is_dns_subdomain};
use crate::quote::Quoted;
use crate::view::{Metadata, StringMap};
use crate::{Request, work};

/// One review's access to its cluster. Every call ends by the review's deadline, and on a dry run
/// every write fails. Replies are read through a view `T`; `namespace` is `None` for what is
/// cluster-scoped. A name that is no DNS subdomain counts as not found.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    cluster: &'a dyn Cluster,
    deadline: Instant,
    may_write: bool,
    entry: Option<&'a str>,
    is_for_report: bool,
}

crate::view! {
    struct Object {
        metadata: Metadata,
    }

    struct PageMetadata {
        r#continue: String,
    }
}

#[derive(serde::Deserialize)]
struct Page<T> {
    #[serde(default)]
    metadata: PageMetadata,
    items: Option<Vec<T>>,
}

impl<'a> Context<'a> {
    /// Access to `cluster` until `deadline`.
    #[cfg(feature = "unstable")]
    pub fn new(cluster: &'a dyn Cluster, deadline: Instant) -> Self {
        Self::for_entry(cluster, deadline, None)
    }

    pub(crate) fn for_entry(
        cluster: &'a dyn Cluster,
        deadline: Instant,
        entry: Option<&'a str>,
    ) -> Self {
        Self { cluster, deadline, may_write: true, entry, is_for_report: false }
    }

    /// Access for a command's report, as if under `entry`.
    #[cfg(feature = "unstable")]
    pub fn for_report(cluster: &'a dyn Cluster, deadline: Instant, entry: Option<&'a str>) -> Self {
        Self { is_for_report: true, ..Self::for_entry(cluster, deadline, entry) }
    }

    /// Whether `check` or `scan` asks an endpoint that [lists its
    /// findings](crate::description::Description::listing_findings). No user is known then, and no
    /// apiserver has applied a selector.
    #[cfg(feature = "unstable")]
    pub fn is_for_report(&self) -> bool {
        self.is_for_report
    }

    /// The name of the [`Hook`](crate::description::Hook) that the apiserver is calling, for an
    /// endpoint that tells its entries apart. An outdated registration may give any name, or none.
    #[cfg(feature = "unstable")]
    pub fn entry(&self) -> Option<&'a str> {
        self.entry
    }

    pub(crate) fn for_request(&self, request: &Request) -> Self {
        Self { may_write: !request.dry_run, ..*self }
    }

    /// How long calls may still take.
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// The same access, for at most `limit` from now.
    #[must_use]
    pub fn within(&self, limit: Duration) -> Self {
        Self { deadline: Instant::now() + limit.min(self.time_left()), ..*self }
    }

    /// Whether [`namespace_labels`](Self::namespace_labels) normally costs no call.
    #[cfg(feature = "unstable")]
    pub fn has_namespace_cache(&self) -> bool {
        self.cluster.watches_namespaces()
    }

    /// The labels of a namespace. One that does not exist is an error.
    pub async fn namespace_labels(&self, name: &str) -> Result<Arc<StringMap>, ClusterError> {
        match self.cluster.watched_namespace(name) {
            Some(labels) => Ok(labels),
            None => Ok(Arc::new(self.namespace(name).await?.labels.0)),
        }
    }

    pub(crate) async fn namespace(&self, name: &str) -> Result<Metadata, ClusterError> {
        require(is_dns_label, name)?;
        let Object { metadata } = self.get(Resource::NAMESPACES, None, name).await?;
        // Any other JSON would pass for a namespace without labels, which is a privileged one.
        if metadata.name.is_empty() {
            return Err(ClusterError::Malformed(Resource::NAMESPACES.plural));
        }
        Ok(metadata)
    }

    /// Reads one object.
    pub async fn get<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<T, ClusterError> {
        self.send(Call { name: Some(name), ..Call::new(Method::GET, resource, namespace) }).await
    }

    /// Reads every object that a label selector matches, in one namespace or in all. A long list
    /// takes a call for each 500 objects.
    pub async fn list<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        label_selector: Option<&str>,
    ) -> Result<Vec<T>, ClusterError> {
        let mut objects = Vec::new();
        self.read_pages(resource, namespace, label_selector, |it| objects.push(it)).await?;
        Ok(objects)
    }

    /// Like [`list`](Self::list), and keeps only one page in memory.
    #[cfg(feature = "unstable")]
    pub async fn for_each<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        label_selector: Option<&str>,
        visit: impl FnMut(T),
    ) -> Result<(), ClusterError> {
        self.read_pages(resource, namespace, label_selector, visit).await
    }

    /// All pages show the collection as it was when the first one was read.
    async fn read_pages<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        label_selector: Option<&str>,
        mut visit: impl FnMut(T),
    ) -> Result<(), ClusterError> {
        let first = Call { label_selector, ..Call::new(Method::GET, resource, namespace) };
        let mut token = None;
        loop {
            let call = Call { continue_token: token.as_deref(), ..first.clone() };
            let Page { metadata, items } = self.send(call).await?;
            let items: Vec<T> = items.unwrap_or_default();
            work::count(1 + items.len());
            items.into_iter().for_each(&mut visit);
            match metadata.r#continue {
                last if last.is_empty() => return Ok(()),
                next => token = Some(next),
            }
        }
    }

    /// Creates an object.
    pub async fn create<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        object: &Value,
    ) -> Result<T, ClusterError> {
        self.send(Call { body: Some(object), ..Call::new(Method::POST, resource, namespace) }).await
    }

    /// Applies a JSON merge patch. One with `metadata.resourceVersion` conflicts unless it is current.
    ///
    /// A list is applied as a JSON Patch instead, all or nothing. A failed `test` gives a 422.
    pub async fn patch<T: DeserializeOwned>(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        name: &str,
        patch: &Value,
    ) -> Result<T, ClusterError> {
        let call = Call::new(Method::PATCH, resource, namespace);
        self.send(Call { name: Some(name), body: Some(patch), ..call }).await
    }

    /// Deletes the object that has this uid. Another object of that name gives a conflict.
    pub async fn delete(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        name: &str,
        uid: &str,
    ) -> Result<(), ClusterError> {
        let options = json!({"preconditions": {"uid": uid}});
        let call = Call::new(Method::DELETE, resource, namespace);
        self.send::<IgnoredAny>(Call { name: Some(name), body: Some(&options), ..call })
            .await
            .map(drop)
    }

    /// Posts to a Service through the apiserver's proxy, also on a dry run, and gives the reply.
    ///
    /// A refusal may be the apiserver's or the Service's. Too long a reply counts as malformed.
    #[cfg(feature = "unstable")]
    pub async fn post_to_service(
        &self,
        service: &ServicePort,
        post: &ServicePost,
    ) -> Result<bytes::Bytes, ClusterError> {
        let name = service.proxy_name();
        let call = Call {
            name: Some(&name),
            proxied: Some(post),
            deadline: Some(self.deadline),
            ..Call::new(Method::POST, ServicePort::PROXY, Some(service.namespace()))
        };
        let reply = timeout_at(self.deadline, self.cluster.send(&call)).await;
        reply.map_err(|_| ClusterError::TimedOut)?
    }

    async fn send<T: DeserializeOwned>(&self, call: Call<'_>) -> Result<T, ClusterError> {
        call.namespace.map(|namespace| require(is_dns_label, namespace)).transpose()?;
        call.name.map(|name| require(is_dns_subdomain, name)).transpose()?;
        if !self.may_write && !call.changes_nothing() {
            return Err(ClusterError::DryRun(call.resource.plural));
        }
        let call = Call { deadline: Some(self.deadline), ..call };
        let reply = timeout_at(self.deadline, self.cluster.send(&call)).await;
        // serde's own message may quote the object.
        serde_json::from_slice(&reply.map_err(|_| ClusterError::TimedOut)??)
            .map_err(|_| ClusterError::Malformed(call.resource.plural))
    }
}

/// Names come from reviews, which may be forged, and go into URLs.
fn require(is_valid: fn(&str) -> bool, name: &str) -> Result<(), ClusterError> {
    if is_valid(name) { Ok(()) } else { Err(ClusterError::InvalidName(Quoted(name).to_string())) }
}
