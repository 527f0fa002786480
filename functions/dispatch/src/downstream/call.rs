//! Sends a review to a hook, within its time limit.

use std::time::Duration;

use shared::{Context, Request};
use tokio::time::{Instant, timeout};

use super::error::CallError;
use super::reply::{self, Reply};
use super::review::{self, Objects};
use crate::hook::{Downstream, SideEffects};
use crate::transport::{Post, TransportError};

/// What came of asking a hook.
pub(crate) struct Outcome {
    pub(crate) result: Result<Reply, CallError>,
    pub(crate) elapsed: Duration,
}

/// Sends `hook` the request, and waits no longer than its own timeout or `limit`.
pub(crate) async fn call(
    hook: &Downstream,
    request: &Request,
    objects: &Objects,
    context: &Context<'_>,
    limit: Duration,
) -> Outcome {
    let (start, limit) = (Instant::now(), limit.min(hook.timeout));
    let result = if hook.needs_conversion(request) {
        Err(CallError::NeedsConversion)
    } else if request.dry_run && hook.side_effects == SideEffects::Some {
        Ok(Reply::no_dry_run(&hook.name))
    } else if limit.as_millis() == 0 {
        Err(TransportError::NoTimeLeft.into())
    } else {
        let exchange = timeout(limit, exchange(hook, request, objects, context, limit)).await;
        exchange.unwrap_or_else(|_| Err(TransportError::TimedOut.into()))
    };
    Outcome { result, elapsed: start.elapsed() }
}

async fn exchange(
    hook: &Downstream,
    request: &Request,
    objects: &Objects,
    context: &Context<'_>,
    limit: Duration,
) -> Result<Reply, CallError> {
    let uid = uuid::Uuid::new_v4().to_string();
    let body = review::encode(hook, &uid, request, objects);
    let post = Post {
        max_reply_bytes: reply::max_bytes(hook.stage, body.len()),
        body,
        limit,
        may_repeat: hook.side_effects == SideEffects::None || request.dry_run || hook.shadow,
    };
    reply::verify(hook, &uid, &hook.target.post(&post, context).await?)
}
