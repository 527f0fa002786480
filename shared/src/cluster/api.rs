//! What a [`Context`](crate::Context) makes its calls through.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;

use super::call::Call;
use super::error::ClusterError;
use crate::view::StringMap;

/// Something that answers API calls: a live apiserver, a cache in front of one, or files.
pub trait Cluster: Send + Sync {
    /// Makes one call and returns the JSON of its reply. The caller sets the deadline.
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Bytes, ClusterError>>;

    /// Whether it keeps every namespace in memory.
    fn watches_namespaces(&self) -> bool {
        false
    }

    /// The labels of a namespace, if they are in memory.
    fn watched_namespace(&self, _name: &str) -> Option<Arc<StringMap>> {
        None
    }
}
