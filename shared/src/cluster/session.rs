//! Keeps a cluster's credentials and connections, and renews them when they are old or rejected.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::Mutex;
use tokio::time::timeout;

use super::client::connect;
use super::credentials::{Credentials, CredentialsError};
use super::eks::EksLogin;
use super::error::ClusterError;

/// How long a kubeconfig is used before it is read again. Well inside an EKS token's 15 minutes.
const MAX_AGE: Duration = Duration::from_secs(300);
/// How long reading it again may hold up a call, and how soon a failed attempt is repeated.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(1);
const REFRESH_PAUSE: Duration = Duration::from_secs(30);

/// Holds the current session. Nothing is read until one is asked for.
pub(super) struct SessionCache {
    credentials: Credentials,
    current: Mutex<Option<Session>>,
}

#[derive(Clone)]
pub(super) struct Session {
    /// As read, so that an EKS token can be signed again while the source is unavailable.
    kubeconfig: Arc<kube::Config>,
    /// With that token filled in.
    pub(super) signed: Arc<kube::Config>,
    pub(super) client: kube::Client,
    /// By the wall clock, because the monotonic one may stand still during a freeze.
    good_until: SystemTime,
    pub(super) answered_at: SystemTime,
    pub(super) origin: Origin,
}

/// How a call came by its session.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// The call opened it, so neither its credentials nor a connection can be stale.
    Opened,
    Cached,
}

impl SessionCache {
    pub(super) fn new(credentials: Credentials) -> Self {
        Self { credentials, current: Mutex::new(None) }
    }

    /// The session to use. `rejected` is one that has just failed.
    pub(super) async fn get(
        &self,
        rejected: Option<&Session>,
    ) -> Result<Session, CredentialsError> {
        let mut slot = self.current.lock().await;
        let is_rejected = |s: &Session| rejected.is_some_and(|r| Arc::ptr_eq(&r.signed, &s.signed));
        let session = match &*slot {
            Some(current) if is_rejected(current) => self.open().await?,
            Some(current) if SystemTime::now() < current.good_until => return Ok(current.clone()),
            Some(expired) => self.refresh(expired).await?,
            None => self.open().await?,
        };
        *slot = Some(Session { origin: Origin::Cached, ..session.clone() });
        Ok(session)
    }

    async fn open(&self) -> Result<Session, CredentialsError> {
        self.start(Arc::new(self.credentials.load().await?), MAX_AGE).await
    }

    /// An outage of Secrets Manager must not stop lookups with credentials that still work.
    async fn refresh(&self, expired: &Session) -> Result<Session, CredentialsError> {
        let error = match timeout(REFRESH_TIMEOUT, self.open()).await {
            Ok(Ok(session)) => return Ok(session),
            Ok(Err(error)) => error.into(),
            Err(_) => ClusterError::TimedOut,
        };
        warn_of_failed_refresh(&error);
        self.start(Arc::clone(&expired.kubeconfig), REFRESH_PAUSE).await
    }

    async fn start(
        &self,
        kubeconfig: Arc<kube::Config>,
        age: Duration,
    ) -> Result<Session, CredentialsError> {
        let mut signed = kube::Config::clone(&kubeconfig);
        if matches!(self.credentials, Credentials::Secret { .. })
            && let Some(login) = signed.auth_info.exec.take().as_ref().and_then(EksLogin::parse)
        {
            signed.auth_info.token =
                Some(Box::pin(login.token()).await.map_err(CredentialsError::EksToken)?);
        }
        let (client, now) = (connect(&signed)?, SystemTime::now());
        Ok(Session {
            kubeconfig,
            signed: Arc::new(signed),
            client,
            good_until: now + age,
            answered_at: now,
            origin: Origin::Opened,
        })
    }

    /// Changes the stored session, unless it has been or is being replaced.
    pub(super) fn update(&self, session: &Session, change: impl FnOnce(&mut Session)) {
        if let Ok(Some(current)) = self.current.try_lock().as_deref_mut()
            && Arc::ptr_eq(&current.signed, &session.signed)
        {
            change(current);
        }
    }
}

pub(super) fn warn_of_failed_refresh(error: &ClusterError) {
    tracing::warn!(%error, "cannot read the kubeconfig again; keeping the last one");
}

#[cfg(test)]
mod tests {
    use rustls::NamedGroup::{X25519, secp256r1, secp384r1};
    use rustls::server::Acceptor;

    use super::*;

    /// A cache, and a way to write its kubeconfig for a server.
    fn local_cache() -> (SessionCache, impl Fn(&str)) {
        let file = tempfile::NamedTempFile::new().unwrap();
        let credentials = Credentials::Local { file: Some(file.path().into()), context: None };
        (SessionCache::new(credentials), move |server| {
            let kubeconfig = serde_json::json!({
                "clusters": [{"name": "c", "cluster": {"server": server}}],
                "contexts": [{"name": "c", "context": {"cluster": "c"}}],
                "current-context": "c",
            });
            std::fs::write(&file, kubeconfig.to_string()).unwrap();
        })
    }

    #[tokio::test]
    async fn the_cheapest_key_exchange_is_offered_first() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let (cache, write) = local_cache();
        write(&format!("https://{}", listener.local_addr().unwrap()));
        let server = std::thread::spawn(move || {
            let (mut socket, mut acceptor) = (listener.accept().unwrap().0, Acceptor::default());
            loop {
                assert_ne!(acceptor.read_tls(&mut socket).unwrap(), 0);
                if let Some(accepted) = acceptor.accept().ok().unwrap() {
                    break accepted.client_hello().named_groups().unwrap().to_vec();
                }
            }
        });
        cache.get(None).await.unwrap().client.apiserver_version().await.unwrap_err();
        assert_eq!(server.join().unwrap(), [X25519, secp256r1, secp384r1]);
    }

    #[tokio::test]
    async fn a_kubeconfig_is_read_again_when_it_is_old_and_kept_if_that_fails() {
        let (cache, write) = local_cache();
        let port = async || cache.get(None).await.unwrap().signed.cluster_url.port_u16();
        let age = async || cache.current.lock().await.as_mut().unwrap().good_until -= MAX_AGE;

        write("http://127.0.0.1:1");
        assert_eq!(port().await, Some(1));
        write("http://127.0.0.1:2");
        assert_eq!(port().await, Some(1));
        age().await;
        assert_eq!(port().await, Some(2));
        write("no URL");
        age().await;
        assert_eq!(port().await, Some(2));
    }
}
