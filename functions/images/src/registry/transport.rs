//! The one place that opens connections for a registry: over HTTPS, and to its listed hosts only.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::select_ok;
use futures_util::{FutureExt, TryFutureExt};
use http::header::{ACCEPT, AUTHORIZATION, LOCATION, RETRY_AFTER, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri};
use http_body_util::{BodyExt, Empty, LengthLimitError, Limited};
use rustls::ClientConfig;
use shared::authorities::Authorities;
use shared::https::{ClientBuilder, known_cause};
use shared::pool::{MAX_IDLE, Pool};
use shared::tls::trusting_built_in_roots;
use tokio::time::{Instant, sleep, timeout};

use super::host::{Host, resolve};
use crate::error::LookupError;
use crate::limits::{IMAGES_AT_ONCE, MAX_REDIRECTS};

/// A connection may have died unnoticed during a freeze, so a read that takes longer is sent again.
const STALLED_AFTER: Duration = Duration::from_secs(1);
/// The pause before a retry, if the registry names none.
const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// A request is repeated only if this much time would still be left for it.
const RETRY_NEEDS: Duration = Duration::from_millis(500);
const BROKEN: &str = "the connection broke";

type Client = shared::https::Client<Empty<Bytes>>;

pub(crate) struct Transport {
    hosts: Vec<Host>,
    /// The authorities of `caFile`, with the public ones.
    authorities: Option<Arc<Authorities>>,
    /// Made on first use, since a configuration may list many registries.
    tls: OnceLock<Option<ClientConfig>>,
    pool: Pool<Client>,
}

/// A GET or a HEAD. Not `Debug`, because its URL may be a signed one.
#[derive(Clone)]
pub(super) struct Request {
    pub(super) method: Method,
    pub(super) url: Uri,
    pub(super) accept: &'static str,
    pub(super) authorization: Option<HeaderValue>,
    pub(super) max_bytes: usize,
    pub(super) deadline: Instant,
}

/// An answer, read to its end.
pub(super) struct Reply {
    /// Where it came from, after any redirects.
    pub(super) url: Uri,
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
}

impl Reply {
    pub(super) fn header(&self, name: HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Every value of a header that may be repeated.
    pub(super) fn header_values(&self, name: HeaderName) -> impl Iterator<Item = &str> {
        self.headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok())
    }
}

impl Transport {
    pub(crate) fn new(hosts: Vec<Host>, authorities: Option<Arc<Authorities>>) -> Self {
        Self { hosts, authorities, tls: OnceLock::new(), pool: Pool::default() }
    }

    /// Sends a request, and follows its redirects.
    pub(super) async fn send(&self, mut request: Request) -> Result<Reply, LookupError> {
        for _ in 0..=MAX_REDIRECTS {
            let reply = self.send_with_retry(&request).await?;
            if !matches!(reply.status.as_u16(), 301..=303 | 307 | 308) {
                return Ok(reply);
            }
            let url = resolve(&request.url, reply.header(LOCATION).ok_or(LookupError::BadUrl)?)?;
            if Host::of(&url) != Host::of(&request.url) {
                request.authorization = None;
            }
            request.url = url;
        }
        Err(LookupError::TooMany(MAX_REDIRECTS, "redirects"))
    }

    async fn send_with_retry(&self, request: &Request) -> Result<Reply, LookupError> {
        let outcome = self.send_again_if_stalled(request).await;
        let (pause, max_idle) = match &outcome {
            Ok(reply) => (retry_pause(reply), MAX_IDLE),
            Err(LookupError::Connection(_)) => (Some(Duration::ZERO), Duration::ZERO),
            Err(_) => return outcome,
        };
        let time_left = request.deadline.saturating_duration_since(Instant::now());
        match pause.filter(|pause| *pause + RETRY_NEEDS < time_left) {
            Some(pause) => sleep(pause).then(|()| self.send_once(request, max_idle)).await,
            None => outcome,
        }
    }

    /// Repeats a stalled request on a new connection. The first answer wins.
    async fn send_again_if_stalled(&self, request: &Request) -> Result<Reply, LookupError> {
        let mut first = pin!(self.send_once(request, MAX_IDLE));
        if let Ok(outcome) = timeout(STALLED_AFTER, first.as_mut()).await {
            return outcome;
        }
        let second = pin!(self.send_once(request, Duration::ZERO));
        select_ok([first, second]).map_ok(|(reply, _)| reply).await
    }

    /// Takes new connections if those of the pool have been idle for `max_idle`.
    async fn send_once(&self, request: &Request, max_idle: Duration) -> Result<Reply, LookupError> {
        let host = Host::of(&request.url).ok_or(LookupError::BadUrl)?;
        if !self.hosts.contains(&host) {
            return Err(LookupError::UnlistedHost(host.to_string()));
        }
        let mut message = http::Request::new(Empty::new());
        (*message.method_mut(), *message.uri_mut()) = (request.method.clone(), request.url.clone());
        let agent = concat!("ravelin/", env!("CARGO_PKG_VERSION"));
        let headers = message.headers_mut();
        headers.insert(USER_AGENT, HeaderValue::from_static(agent));
        headers.insert(ACCEPT, HeaderValue::from_static(request.accept));
        headers.extend(request.authorization.clone().map(|value| (AUTHORIZATION, value)));

        let client = self.pool.get(max_idle, || self.new_client())?.client;
        let response = client.request(message).await.map_err(|error| {
            let otherwise = if error.is_connect() { "cannot connect" } else { BROKEN };
            LookupError::Connection(known_cause(&error).unwrap_or(otherwise))
        })?;
        let (head, body) = response.into_parts();
        let body = match Limited::new(body, request.max_bytes).collect().await {
            Ok(body) => body.to_bytes(),
            Err(error) if error.is::<LengthLimitError>() => {
                return Err(LookupError::TooLarge(request.max_bytes));
            }
            Err(_) => return Err(LookupError::Connection(BROKEN)),
        };
        Ok(Reply { url: request.url.clone(), status: head.status, headers: head.headers, body })
    }

    fn new_client(&self) -> Result<Client, LookupError> {
        let tls = self.tls.get_or_init(|| {
            self.authorities
                .as_ref()
                .map_or_else(trusting_built_in_roots, Authorities::client_config)
                .ok()
        });
        let builder =
            ClientBuilder::new(tls.clone().ok_or(LookupError::Connection("TLS failed"))?).nodelay();
        // Each image has a request in flight for each of the two formats of signatures.
        Ok(builder.max_idle_connections(2 * IMAGES_AT_ONCE).build())
    }
}

/// How long to wait before repeating a request, if its answer is worth that.
fn retry_pause(reply: &Reply) -> Option<Duration> {
    if reply.status != StatusCode::TOO_MANY_REQUESTS && !reply.status.is_server_error() {
        return None;
    }
    reply.header(RETRY_AFTER).map_or(Some(RETRY_PAUSE), |seconds| {
        seconds.parse::<u16>().ok().map(|seconds| Duration::from_secs(seconds.into()))
    })
}
