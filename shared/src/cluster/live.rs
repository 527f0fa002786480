//! A real apiserver, reached from a process that may be frozen between any two calls.

use std::pin::pin;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures_util::future::{BoxFuture, Either, select};
use http::Response;
use kube::client::Body;
use tokio::time::{sleep_until, timeout};

use super::api::Cluster;
use super::call::Call;
use super::client::{connect, exchange, read};
use super::credentials::Credentials;
use super::credentials_error::CredentialsError;
use super::error::ClusterError;
use super::retry::{retry_at, suggests_rotation};
use super::session::{Origin, Session, SessionCache, warn_of_failed_refresh};

/// How long a pooled connection may stay silent before a new one is tried beside it.
const HEDGE_AFTER: Duration = Duration::from_millis(250);
/// A call that is not tried twice at once takes a new connection after this long a silence.
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

/// A cluster's API. Nothing is read or connected until the first call.
pub struct LiveCluster {
    sessions: SessionCache,
}

impl LiveCluster {
    /// The cluster that `credentials` lead to.
    pub fn new(credentials: Credentials) -> Self {
        Self { sessions: SessionCache::new(credentials) }
    }

    /// A client with the current credentials, for the commands, the registrar and watches.
    pub async fn client(&self) -> Result<kube::Client, CredentialsError> {
        Ok(self.sessions.get().await?.client)
    }

    /// If that works, the old connections are given up for later calls too.
    async fn send_on_new_connection(
        &self,
        session: &Session,
        call: &Call<'_>,
    ) -> Result<Response<Body>, ClusterError> {
        let client = connect(&session.signed)?;
        let response = exchange(&client, call).await?;
        self.sessions.update(session, |current| current.client = client);
        Ok(response)
    }

    /// A connection that was dropped during a freeze swallows a request without an error. The first
    /// attempt keeps running beside the second, in case the apiserver is merely slow.
    async fn send_hedged(
        &self,
        session: &Session,
        call: &Call<'_>,
    ) -> Result<Response<Body>, ClusterError> {
        let mut pooled = pin!(exchange(&session.client, call));
        let renewed = pin!(self.send_on_new_connection(session, call));
        match timeout(HEDGE_AFTER, &mut pooled).await {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(_)) => renewed.await,
            Err(_) => match select(pooled, renewed).await {
                Either::Left((Ok(response), _)) | Either::Right((Ok(response), _)) => Ok(response),
                Either::Left((Err(_), other)) => other.await,
                Either::Right((Err(_), other)) => other.await,
            },
        }
    }

    /// For a write, and for a list: that is often slow, and a second one would make it slower.
    async fn send_unhedged(
        &self,
        session: &Session,
        call: &Call<'_>,
    ) -> Result<Response<Body>, ClusterError> {
        if session.answered_at.elapsed().is_ok_and(|silence| silence < RECONNECT_AFTER) {
            let outcome = exchange(&session.client, call).await;
            if outcome.is_ok() || !call.changes_nothing() {
                return outcome;
            }
        }
        self.send_on_new_connection(session, call).await
    }

    /// Makes the call, and once more with the kubeconfig read again if that may have been rotated.
    async fn attempt(&self, call: &Call<'_>) -> Result<Response<Body>, ClusterError> {
        let session = self.sessions.get().await?;
        let is_new = session.origin == Origin::Opened;
        let outcome = if is_new {
            exchange(&session.client, call).await
        } else if call.changes_nothing() && !call.is_list() {
            self.send_hedged(&session, call).await
        } else {
            self.send_unhedged(&session, call).await
        };
        if outcome.is_ok() {
            self.sessions.update(&session, |current| current.answered_at = SystemTime::now());
        }
        if is_new || !suggests_rotation(call, &outcome) {
            return outcome;
        }
        match self.sessions.replace(&session).await {
            Ok(Some(rotated)) => exchange(&rotated.client, call).await,
            Ok(None) => outcome,
            Err(error) => {
                warn_of_failed_refresh(&error.into());
                outcome
            }
        }
    }
}

impl Cluster for LiveCluster {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Bytes, ClusterError>> {
        Box::pin(async move {
            loop {
                let response = self.attempt(call).await?;
                match retry_at(&response, call.deadline) {
                    Some(time) => sleep_until(time).await,
                    None => return read(response, call).await,
                }
            }
        })
    }
}
