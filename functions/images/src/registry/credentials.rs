//! What Ravelin signs in with: a secret's `user:password`, or ECR's token.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use secrecy::ExposeSecret;
use shared::cluster::{Rereads, read_secret};

use crate::cache::{Cache, Fact};
use crate::ecr::Ecr;
use crate::error::LookupError;

/// For credentials and tokens alike. An ECR token lasts for 12 hours at most, and may end sooner
/// with the session that asked for it.
pub(super) const MAX_AGE: Duration = Duration::from_mins(15);

pub(crate) enum CredentialSource {
    /// The name or ARN of a secret.
    Secret(String),
    Ecr(Arc<Ecr>),
}

/// The value of an `Authorization` header.
#[derive(Clone)]
pub(super) struct Authorization {
    pub(super) header: HeaderValue,
    max_age: Duration,
}

impl Authorization {
    /// `None` if the token cannot be sent in a header.
    pub(super) fn new(scheme: &str, token: &str, max_age: Duration) -> Option<Self> {
        let mut header = HeaderValue::try_from(format!("{scheme} {token}")).ok()?;
        header.set_sensitive(true);
        (!token.is_empty()).then_some(Self { header, max_age })
    }
}

impl Fact for Authorization {
    fn max_age(&self) -> Duration {
        self.max_age
    }
}

pub(super) struct Credentials {
    source: CredentialSource,
    current: Cache<(), Result<Authorization, LookupError>>,
    rereads: Mutex<Rereads>,
}

impl Credentials {
    pub(super) fn new(source: CredentialSource) -> Self {
        Self { source, current: Cache::new(MAX_AGE), rereads: Mutex::default() }
    }

    /// Whether the registry is known to want `Basic`, which spares waiting for its challenge.
    pub(super) fn are_sent_unasked(&self) -> bool {
        matches!(self.source, CredentialSource::Ecr(_))
    }

    /// The `Basic` header.
    pub(super) async fn get(&self) -> Result<Authorization, LookupError> {
        // Boxed, because the AWS SDK's futures are large, and most calls never run this one.
        self.current.get((), async { Box::pin(self.read()).await }).await
    }

    /// Has credentials that were refused read again, unless that has been done too often of late.
    pub(super) fn forget(&self, refused: &HeaderValue) {
        let may_reread =
            || self.rereads.lock().unwrap_or_else(PoisonError::into_inner).allow(SystemTime::now());
        self.current.forget_if(&(), |current| {
            current.as_ref().is_ok_and(|it| it.header == refused) && may_reread()
        });
    }

    async fn read(&self) -> Result<Authorization, LookupError> {
        let token = match &self.source {
            CredentialSource::Ecr(ecr) => ecr.token().await?,
            CredentialSource::Secret(id) => {
                let secret = read_secret(id).await.map_err(|error| {
                    tracing::warn!(
                        error = error.to_string(),
                        "cannot read a registry's credentials"
                    );
                    LookupError::UnreadableSecret
                })?;
                let text = secret.expose_secret().trim();
                if !text.contains(':') || text.starts_with('{') {
                    return Err(LookupError::MalformedSecret);
                }
                BASE64_STANDARD.encode(text)
            }
        };
        Authorization::new("Basic", &token, MAX_AGE).ok_or(LookupError::Malformed("a token"))
    }
}
