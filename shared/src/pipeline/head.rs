//! What Lambda and `ravelin serve` tell the pipeline of a request.

use std::time::Duration;

use http::{HeaderMap, HeaderName, header};

use crate::callers::Peer;

/// The headers that the pipeline reads. A function is handed no others.
pub(crate) const HEADERS: [HeaderName; 2] = [header::AUTHORIZATION, header::CONTENT_TYPE];

/// The query parameter in which an apiserver says how long it waits.
pub const TIMEOUT_PARAMETER: &str = "timeout";

/// What is known of a request before its body is read.
#[derive(Debug)]
#[non_exhaustive]
pub struct RequestHead<'a> {
    /// The path, without a gateway's stage.
    pub path: &'a str,
    /// The headers.
    pub headers: &'a HeaderMap,
    /// The value of [`TIMEOUT_PARAMETER`].
    pub timeout: Option<&'a str>,
    /// When the platform will end the process, counted from now.
    pub time_left: Option<Duration>,
    /// The other end.
    pub peer: Peer,
}

impl<'a> RequestHead<'a> {
    /// A request from an unknown peer, with no time limit of its own.
    pub fn new(path: &'a str, headers: &'a HeaderMap) -> Self {
        Self { path, headers, timeout: None, time_left: None, peer: Peer::default() }
    }
}
