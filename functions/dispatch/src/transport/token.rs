//! A downstream's bearer token, from Secrets Manager.

use std::time::{Duration, SystemTime};

use http::HeaderValue;
use secrecy::ExposeSecret;
use shared::cluster::{Rereads, SecretError, read_secret};
use shared::quote::Quoted;
use tokio::sync::Mutex;
use tokio::time::timeout;

const MAX_AGE: Duration = Duration::from_secs(300);
/// How long reading the token again may hold up a call.
const REFRESH_TIMEOUT: Duration = Duration::from_millis(500);
/// How soon a failed attempt to read the token again is repeated.
const REFRESH_PAUSE: Duration = Duration::from_secs(30);

pub(super) struct Token {
    secret: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    current: Option<CachedHeader>,
    rereads: Rereads,
}

struct CachedHeader {
    header: HeaderValue,
    /// A wall-clock time, because the monotonic clock may stand still during a freeze.
    expiry: SystemTime,
}

/// Why there is no token. It names AWS resources, so it is for the log and not for users.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TokenError {
    #[error(transparent)]
    Unreadable(#[from] SecretError),
    #[error("secret {} must hold one token", Quoted(.secret))]
    NotOneToken { secret: String },
}

impl Token {
    pub(super) fn new(secret: String) -> Self {
        Self { secret, state: Mutex::default() }
    }

    /// The `Authorization` header. It is read again if it is old, or is the one that got a 401 and
    /// [`Rereads`] allows that.
    pub(super) async fn header(
        &self,
        rejected: Option<&HeaderValue>,
    ) -> Result<HeaderValue, TokenError> {
        let State { current, rereads } = &mut *self.state.lock().await;
        let now = SystemTime::now();
        let (header, age) = match &*current {
            Some(CachedHeader { header, expiry })
                if now < *expiry && (Some(header) != rejected || !rereads.allow(now)) =>
            {
                return Ok(header.clone());
            }
            // An outage of Secrets Manager must not stop calls with a token that still works.
            Some(last) => match timeout(REFRESH_TIMEOUT, self.read()).await {
                Ok(Ok(header)) => (header, MAX_AGE),
                _ => (last.header.clone(), REFRESH_PAUSE),
            },
            None => (self.read().await?, MAX_AGE),
        };
        Ok(current.insert(CachedHeader { header, expiry: SystemTime::now() + age }).header.clone())
    }

    async fn read(&self) -> Result<HeaderValue, TokenError> {
        let header = self.read_header().await;
        header.inspect_err(|error| {
            tracing::warn!(error = error.to_string(), "cannot read a bearer token")
        })
    }

    async fn read_header(&self) -> Result<HeaderValue, TokenError> {
        let text = read_secret(&self.secret).await?;
        let token = Some(text.expose_secret().trim()).filter(|token| !token.is_empty());
        let header = token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
        let mut header =
            header.ok_or_else(|| TokenError::NotOneToken { secret: self.secret.clone() })?;
        header.set_sensitive(true);
        Ok(header)
    }
}
