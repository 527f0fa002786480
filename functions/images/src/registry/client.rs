//! Requests to one registry, and the sign-in that it asks for.

use std::time::Duration;

use http::header::WWW_AUTHENTICATE;
use http::{HeaderValue, Method, StatusCode, Uri};
use tokio::time::Instant;

use super::challenge::Challenge;
use super::credentials::{Authorization, CredentialSource, Credentials, MAX_AGE};
use super::host::Host;
use super::transport::{Reply, Request, Transport};
use crate::cache::Cache;
use crate::error::{LookupError, Server};
use crate::limits::MAX_BLOB_BYTES;

/// The token protocol's default for `expires_in`.
const DEFAULT_TOKEN_SECONDS: u64 = 60;
/// A token is given up this long before its end.
const TOKEN_MARGIN_SECONDS: u64 = 10;

pub(crate) struct Registry {
    /// The host that serves `/v2/`.
    api: Host,
    transport: Transport,
    credentials: Option<Credentials>,
    /// What the last challenge led to, by the repository's path.
    authorizations: Cache<String, Result<Authorization, LookupError>>,
}

shared::view! {
    struct TokenAnswer {
        token: Option<String>,
        #[serde(rename = "access_token")]
        access_token: Option<String>,
        #[serde(rename = "expires_in")]
        expires_in: Option<u64>,
    }
}

impl Registry {
    pub(crate) fn new(api: Host, transport: Transport, source: Option<CredentialSource>) -> Self {
        let credentials = source.map(Credentials::new);
        Self { api, transport, credentials, authorizations: Cache::new(MAX_AGE) }
    }

    /// The URL of something below the repository at `path`.
    pub(super) fn url(&self, path: &str, below: &str) -> Result<Uri, LookupError> {
        format!("https://{}/v2/{path}/{below}", self.api).parse().map_err(|_| LookupError::BadUrl)
    }

    /// Sends a request about the repository at `path`. If it is refused, signs in again once.
    pub(super) async fn send(&self, path: &str, request: Request) -> Result<Reply, LookupError> {
        if !self.is_own(&request.url) {
            return self.transport.send(request).await;
        }
        let held = self.held_authorization(path).await?;
        let reply = self.transport.send(Request { authorization: held.clone(), ..request.clone() });
        let reply = reply.await?;
        // Another host's challenge gets no answer.
        if !is_refusal(reply.status) || !self.is_own(&reply.url) {
            return Ok(reply);
        }
        if let Some(refused) = &held {
            self.forget(path, refused);
        }
        let renewed = match preferred_challenge(&reply) {
            Some(challenge) => self.sign_in(path, challenge, request.deadline).await?,
            // ECR answers an expired token with a 403, and no challenge.
            None => self.held_authorization(path).await?,
        };
        if renewed.is_none() || renewed == held {
            return Ok(reply);
        }
        self.transport.send(Request { authorization: renewed, ..request }).await
    }

    fn is_own(&self, url: &Uri) -> bool {
        Host::of(url).as_ref() == Some(&self.api)
    }

    /// What can be sent without waiting for a challenge.
    async fn held_authorization(&self, path: &str) -> Result<Option<HeaderValue>, LookupError> {
        let unasked = self.credentials.as_ref().filter(|it| it.are_sent_unasked());
        Ok(match (self.authorizations.peek(&path.to_owned()), unasked) {
            (Some(known), _) => Some(known?.header),
            (None, Some(credentials)) => Some(credentials.get().await?.header),
            (None, None) => None,
        })
    }

    fn forget(&self, path: &str, refused: &HeaderValue) {
        self.authorizations
            .forget_if(&path.to_owned(), |it| it.as_ref().is_ok_and(|it| it.header == refused));
        self.credentials.iter().for_each(|credentials| credentials.forget(refused));
    }

    /// `None` if the challenge asks for credentials, and there are none.
    async fn sign_in(
        &self,
        path: &str,
        challenge: Challenge,
        deadline: Instant,
    ) -> Result<Option<HeaderValue>, LookupError> {
        let key = path.to_owned();
        let authorization = match (challenge, &self.credentials) {
            (Challenge::Basic, None) => return Ok(None),
            (Challenge::Basic, Some(it)) => self.authorizations.get(key, it.get()).await,
            (Challenge::Bearer { realm, service }, _) => {
                let url = token_url(&realm, service.as_deref(), path)?;
                self.authorizations.get(key, self.fetch_token(url, deadline)).await
            }
        };
        Ok(Some(authorization?.header))
    }

    async fn fetch_token(&self, url: Uri, deadline: Instant) -> Result<Authorization, LookupError> {
        let ask = |authorization| {
            self.transport.send(Request {
                method: Method::GET,
                url: url.clone(),
                accept: "application/json",
                authorization,
                max_bytes: MAX_BLOB_BYTES,
                deadline,
            })
        };
        let Some(credentials) = &self.credentials else { return read_token(&ask(None).await?) };
        let sent = credentials.get().await?.header;
        let mut reply = ask(Some(sent.clone())).await?;
        if is_refusal(reply.status) {
            credentials.forget(&sent);
            let rotated = credentials.get().await?.header;
            if rotated != sent {
                reply = ask(Some(rotated)).await?;
            }
        }
        read_token(&reply)
    }
}

fn is_refusal(status: StatusCode) -> bool {
    matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

/// `Bearer` comes first, because it works without credentials too.
fn preferred_challenge(reply: &Reply) -> Option<Challenge> {
    let challenges = reply.header_values(WWW_AUTHENTICATE).flat_map(Challenge::parse_all);
    challenges.min_by_key(|challenge| *challenge == Challenge::Basic)
}

fn token_url(realm: &str, service: Option<&str>, path: &str) -> Result<Uri, LookupError> {
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(service.map(|service| ("service", service)))
        .append_pair("scope", &format!("repository:{path}:pull"))
        .finish();
    let separator = if realm.contains('?') { '&' } else { '?' };
    format!("{realm}{separator}{query}").parse().map_err(|_| LookupError::BadUrl)
}

fn read_token(reply: &Reply) -> Result<Authorization, LookupError> {
    if reply.status != StatusCode::OK {
        let (server, code) = (Server::TokenService, reply.status.as_u16());
        return Err(LookupError::Status { server, code });
    }
    let authorization = serde_json::from_slice(&reply.body).ok().and_then(|answer: TokenAnswer| {
        let token = answer.token.filter(|token| !token.is_empty()).or(answer.access_token)?;
        let seconds = answer.expires_in.unwrap_or(DEFAULT_TOKEN_SECONDS);
        let max_age = Duration::from_secs(seconds.saturating_sub(TOKEN_MARGIN_SECONDS));
        Authorization::new("Bearer", &token, max_age)
    });
    authorization.ok_or(LookupError::Malformed("a token"))
}
