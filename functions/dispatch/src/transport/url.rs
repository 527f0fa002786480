//! Requests to one URL, over connections that are kept between reviews.

use std::time::Duration;

use bytes::buf::Chain;
use bytes::{Buf, Bytes};
use http::{HeaderValue, Response, StatusCode, Uri, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use shared::https::ClientBuilder;
use shared::pool::{MAX_IDLE, Pool, Pooled};
use tokio::time::{Instant, sleep};

use super::error::TransportError;
use super::post::Post;
use super::tls::Trust;
use super::token::Token;

/// After this long the function may have been frozen, and have missed the end of a connection.
const MAYBE_FROZEN: Duration = Duration::from_secs(1);
/// How often an apiserver follows a `Retry-After`.
const MAX_RETRIES: usize = 10;
const MAX_IDLE_CONNECTIONS: usize = 25;

type Buffers = Full<Chain<Bytes, Bytes>>;
type Client = shared::https::Client<Buffers>;

/// Where a hook is. Not `Debug`, because its URL may hold a token.
pub(crate) struct UrlTarget {
    url: Uri,
    trust: Trust,
    token: Option<Token>,
    pool: Pool<Client>,
}

impl UrlTarget {
    /// `token_secret` is the name or ARN of the secret that holds a bearer token.
    pub(crate) fn new(url: Uri, trust: Trust, token_secret: Option<String>) -> Self {
        Self { url, trust, token: token_secret.map(Token::new), pool: Pool::default() }
    }

    /// The body of a successful answer. Redirects are not followed: they would carry the token.
    pub(super) async fn post(&self, post: &Post) -> Result<Bytes, TransportError> {
        let deadline = Instant::now() + post.limit;
        let mut token = self.authorization(None).await?;
        let mut response = self.send(post, token.as_ref()).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            let rotated = self.authorization(token.as_ref()).await?;
            if rotated != token {
                token = rotated;
                response = self.send(post, token.as_ref()).await?;
            }
        }
        for _ in 0..MAX_RETRIES {
            let time_left = deadline.saturating_duration_since(Instant::now());
            let Some(pause) = retry_after(&response).filter(|pause| *pause < time_left) else {
                break;
            };
            sleep(pause).await;
            response = self.send(post, token.as_ref()).await?;
        }
        read(response, post.max_reply_bytes).await
    }

    async fn authorization(
        &self,
        rejected: Option<&HeaderValue>,
    ) -> Result<Option<HeaderValue>, TransportError> {
        match &self.token {
            Some(token) => Ok(Some(token.header(rejected).await?)),
            None => Ok(None),
        }
    }

    async fn send(
        &self,
        post: &Post,
        token: Option<&HeaderValue>,
    ) -> Result<Response<Incoming>, TransportError> {
        let pooled = |max_idle| self.pool.get(max_idle, || self.new_client());
        let Pooled { client, idle_for } = pooled(MAX_IDLE)?;
        let response = match client.request(self.request(post, token)?).await {
            Err(error) if post.may_repeat && idle_for > MAYBE_FROZEN && !error.is_connect() => {
                pooled(Duration::ZERO)?.client.request(self.request(post, token)?).await
            }
            response => response,
        };
        response.map_err(|error| {
            if error.is_connect() {
                TransportError::Connect(error.into())
            } else {
                TransportError::ConnectionBroke(error.into())
            }
        })
    }

    fn request(
        &self,
        post: &Post,
        token: Option<&HeaderValue>,
    ) -> Result<http::Request<Buffers>, TransportError> {
        let url = format!("{}?{}", self.url, post.query());
        let mut request = http::Request::post(url)
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::ACCEPT, "application/json, */*")
            .header(header::USER_AGENT, concat!("ravelin/", env!("CARGO_PKG_VERSION")));
        if let Some(token) = token {
            request = request.header(header::AUTHORIZATION, token);
        }
        let body = Full::new(post.body.head.clone().chain(post.body.tail.clone()));
        request.body(body).map_err(TransportError::UrlTooLong)
    }

    fn new_client(&self) -> Result<Client, TransportError> {
        let tls = self.trust.client_config().map_err(TransportError::NoRoots)?;
        Ok(ClientBuilder::new(tls).nodelay().max_idle_connections(MAX_IDLE_CONNECTIONS).build())
    }
}

fn retry_after(response: &Response<Incoming>) -> Option<Duration> {
    let status = response.status();
    let seconds = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    (status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error())
        .then(|| Duration::from_secs(seconds))
}

async fn read(response: Response<Incoming>, max_bytes: usize) -> Result<Bytes, TransportError> {
    if !response.status().is_success() {
        return Err(TransportError::Status(response.status().as_u16()));
    }
    match Limited::new(response.into_body(), max_bytes).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(TransportError::ResponseTooLarge),
        Err(error) => Err(TransportError::ConnectionBroke(error)),
    }
}
