//! TLS handshakes, under the client authorities that `--client-ca-file` holds now.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::Context;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{ResolvesServerCert, WebPkiClientVerifier};
use rustls::{RootCertStore, ServerConfig, SupportedProtocolVersion};
use shared::callers::Digest;
use shared::tls::provider;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::reload;
use super::tls::{Args, Identity, read_certificates};

pub struct Acceptor {
    settings: Settings,
    current: RwLock<Arc<Trust>>,
}

struct Settings {
    versions: &'static [&'static SupportedProtocolVersion],
    certificate: Arc<dyn ResolvesServerCert>,
    client_ca_file: Option<PathBuf>,
}

/// What follows from one set of client authorities.
struct Trust {
    authorities: Vec<CertificateDer<'static>>,
    verifier: Arc<dyn ClientCertVerifier>,
    /// A resumed session skips the verifier, so each set has a configuration, and so a session
    /// cache, of its own.
    config: Arc<ServerConfig>,
}

/// The certificate that a client showed in its handshake.
pub struct ClientCertificate {
    pub digest: Digest,
    leaf: CertificateDer<'static>,
    intermediates: Vec<CertificateDer<'static>>,
    verified_by: Arc<Trust>,
}

/// What the authorities of now make of a certificate from an earlier handshake.
#[derive(Clone, Copy, PartialEq)]
pub enum Recheck {
    Unchanged,
    StillTrusted,
    Untrusted,
}

impl Acceptor {
    pub fn new(args: &Args, identity: &Identity) -> anyhow::Result<Self> {
        let settings = Settings {
            versions: args.versions(),
            certificate: identity.resolver(),
            client_ca_file: args.client_ca_file.clone(),
        };
        let current = Arc::new(settings.trust(settings.read_authorities()?)?).into();
        Ok(Self { settings, current })
    }

    pub async fn accept<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        stream: S,
    ) -> std::io::Result<(TlsStream<S>, Option<ClientCertificate>)> {
        let trust = self.current();
        let stream = TlsAcceptor::from(Arc::clone(&trust.config)).accept(stream).await?;
        let chain = stream.get_ref().1.peer_certificates().and_then(<[_]>::split_first);
        let certificate = chain.map(|(leaf, intermediates)| ClientCertificate {
            digest: Digest::of(leaf),
            leaf: leaf.clone(),
            intermediates: intermediates.to_vec(),
            verified_by: trust,
        });
        Ok((stream, certificate))
    }

    /// For each request, because a connection that is in use never ends by itself.
    pub fn recheck(&self, certificate: &ClientCertificate) -> Recheck {
        let ClientCertificate { leaf, intermediates, verified_by, .. } = certificate;
        let trust = self.current();
        if Arc::ptr_eq(&trust, verified_by) {
            return Recheck::Unchanged;
        }
        match trust.verifier.verify_client_cert(leaf, intermediates, UnixTime::now()) {
            Ok(_) => Recheck::StillTrusted,
            Err(_) => Recheck::Untrusted,
        }
    }

    pub async fn keep_current(self: Arc<Self>) {
        reload::repeatedly("keeping the current client authorities", || self.refresh()).await
    }

    fn refresh(&self) -> anyhow::Result<()> {
        let authorities = self.settings.read_authorities()?;
        if authorities != self.current().authorities {
            let trust = Arc::new(self.settings.trust(authorities)?);
            *self.current.write().unwrap_or_else(PoisonError::into_inner) = trust;
            tracing::info!("trusting new client authorities");
        }
        Ok(())
    }

    fn current(&self) -> Arc<Trust> {
        Arc::clone(&self.current.read().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Settings {
    fn read_authorities(&self) -> anyhow::Result<Vec<CertificateDer<'static>>> {
        self.client_ca_file.as_deref().map_or(Ok(Vec::new()), read_certificates)
    }

    fn trust(&self, authorities: Vec<CertificateDer<'static>>) -> anyhow::Result<Trust> {
        let verifier = match &self.client_ca_file {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(path) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(authorities.iter().cloned());
                // The kubelet has no certificate for /healthz. The pipeline demands one for reviews.
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider())
                    .allow_unauthenticated()
                    .build()
                    .with_context(|| path.display().to_string())?
            }
        };
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(self.versions)?
            .with_client_cert_verifier(Arc::clone(&verifier))
            .with_cert_resolver(Arc::clone(&self.certificate));
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Trust { authorities, verifier, config: config.into() })
    }
}
