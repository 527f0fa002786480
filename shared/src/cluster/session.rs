//! Keeps a cluster's credentials and connections, and renews them when they are old or rejected.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::Mutex;
use tokio::time::timeout;

use super::client::connect;
use super::credentials::Credentials;
use super::credentials_error::CredentialsError;
use super::eks::EksLogin;
use super::error::ClusterError;
use super::rereads::Rereads;

/// How long a kubeconfig is used before it is read again. Well inside an EKS token's 15 minutes.
const MAX_AGE: Duration = Duration::from_secs(300);
/// How long reading it again may hold up a call, and how soon a failed attempt is repeated.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(1);
const REFRESH_PAUSE: Duration = Duration::from_secs(30);

/// Holds the current session. Nothing is read until one is asked for.
pub(super) struct SessionCache {
    credentials: Credentials,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    current: Option<Session>,
    rereads: Rereads,
}

impl State {
    fn keep(&mut self, session: Session) -> Session {
        self.current = Some(Session { origin: Origin::Cached, ..session.clone() });
        session
    }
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
        Self { credentials, state: Mutex::default() }
    }

    /// The session to use.
    pub(super) async fn get(&self) -> Result<Session, CredentialsError> {
        let mut state = self.state.lock().await;
        let session = match &state.current {
            Some(current) if SystemTime::now() < current.good_until => return Ok(current.clone()),
            Some(expired) => self.refresh(expired).await?,
            None => self.open().await?,
        };
        Ok(state.keep(session))
    }

    /// A newer session than one that has just failed, or `None` during a pause between reads.
    pub(super) async fn replace(
        &self,
        rejected: &Session,
    ) -> Result<Option<Session>, CredentialsError> {
        let mut state = self.state.lock().await;
        if let Some(current) = &state.current
            && !Arc::ptr_eq(&current.signed, &rejected.signed)
        {
            return Ok(Some(current.clone()));
        }
        if !state.rereads.allow(SystemTime::now()) {
            return Ok(None);
        }
        let session = self.open().await?;
        Ok(Some(state.keep(session)))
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
        if let Ok(State { current: Some(current), .. }) = self.state.try_lock().as_deref_mut()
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
        cache.get().await.unwrap().client.apiserver_version().await.unwrap_err();
        assert_eq!(server.join().unwrap(), [X25519, secp256r1, secp384r1]);
    }

    #[tokio::test]
    async fn a_kubeconfig_is_read_again_when_it_is_old_and_kept_if_that_fails() {
        let (cache, write) = local_cache();
        let port = async || cache.get().await.unwrap().signed.cluster_url.port_u16();
        let age = async || cache.state.lock().await.current.as_mut().unwrap().good_until -= MAX_AGE;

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
