//! The two ways to reach a hook.

use bytes::Bytes;
use shared::Context;

use super::error::TransportError;
use super::post::Post;
use super::service::ServiceTarget;
use super::url::UrlTarget;

pub(crate) enum Target {
    Url(Box<UrlTarget>),
    Service(ServiceTarget),
}

impl Target {
    /// The body of a successful answer.
    pub(crate) async fn post(
        &self,
        post: &Post,
        context: &Context<'_>,
    ) -> Result<Bytes, TransportError> {
        match self {
            Self::Url(target) => target.post(post).await,
            Self::Service(target) => target.post(post, context).await,
        }
    }
}
