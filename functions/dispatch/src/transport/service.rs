//! Requests to one Service, through the apiserver of the cluster that sent the review.

use bytes::Bytes;
use shared::Context;
use shared::cluster::{ClusterError, ServicePort, ServicePost};

use super::error::TransportError;
use super::post::Post;

#[derive(Clone)]
pub(crate) struct ServiceTarget {
    pub(crate) port: ServicePort,
    /// Starts with a slash, and needs no escaping.
    pub(crate) path: String,
}

impl ServiceTarget {
    /// The body of a successful answer.
    pub(super) async fn post(
        &self,
        post: &Post,
        context: &Context<'_>,
    ) -> Result<Bytes, TransportError> {
        let proxied = ServicePost {
            path_and_query: format!("{}?{}", self.path, post.query()),
            body: [&*post.body.head, &*post.body.tail].concat().into(),
            max_reply_bytes: post.max_reply_bytes,
        };
        let reply = context.within(post.limit).post_to_service(&self.port, &proxied).await;
        reply.map_err(|error| match error {
            // The message may be the hook's own, and quote the object.
            ClusterError::Refused { code, .. } => {
                TransportError::ProxyStatus { service: self.port.clone(), code }
            }
            ClusterError::TimedOut => TransportError::TimedOut,
            ClusterError::Malformed(_) => TransportError::ResponseTooLarge,
            other => {
                tracing::warn!(error = other.to_string(), "cannot use the apiserver's proxy");
                TransportError::NoApiserver
            }
        })
    }
}
