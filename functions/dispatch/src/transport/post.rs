//! One request to a downstream, however it gets there.

use std::time::Duration;

use bytes::Bytes;

/// One POST request.
pub(crate) struct Post {
    pub(crate) body: Body,
    pub(crate) limit: Duration,
    pub(crate) max_reply_bytes: usize,
    /// Whether it does no harm for the hook to get the request twice.
    pub(crate) may_repeat: bool,
}

/// A request's body in two parts, so that several requests can share a large `tail`.
pub(crate) struct Body {
    pub(crate) head: Bytes,
    pub(crate) tail: Bytes,
}

impl Post {
    /// An apiserver rounds the timeout up. Here it is exact, so that a loop of dispatchers ends.
    pub(super) fn query(&self) -> String {
        match self.limit.subsec_millis() {
            0 => format!("timeout={}s", self.limit.as_secs()),
            _ => format!("timeout={}ms", self.limit.as_millis()),
        }
    }
}

impl Body {
    pub(crate) fn len(&self) -> usize {
        self.head.len() + self.tail.len()
    }
}
