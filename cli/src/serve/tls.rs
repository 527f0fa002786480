//! The server's certificate, read again whenever its files change.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::Context;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{SupportedProtocolVersion, version};
use shared::tls::provider;
use time::OffsetDateTime;

use super::authority::{self, Authority};
use super::reload;
use crate::exit::usage;
use crate::file::read_pem;

#[derive(clap::Args)]
#[group(id = "tls")]
pub struct Args {
    /// The server's certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_private_key_file")]
    tls_cert_file: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    tls_private_key_file: Option<PathBuf>,
    /// Where a CA and a certificate are made and kept, if no certificate is given
    #[arg(long, value_name = "DIR", default_value = "ravelin-certs")]
    cert_dir: PathBuf,
    /// The oldest version of TLS to accept
    #[arg(long, value_name = "VERSION", default_value = "VersionTLS12")]
    tls_min_version: TlsVersion,
    /// The CA that signs the certificates in callers.clientCertificates
    #[arg(long, value_name = "FILE")]
    pub client_ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TlsVersion {
    #[value(name = "VersionTLS12")]
    Tls12,
    #[value(name = "VersionTLS13")]
    Tls13,
}

impl Args {
    pub fn versions(&self) -> &'static [&'static SupportedProtocolVersion] {
        static ONLY_TLS13: [&SupportedProtocolVersion; 1] = [&version::TLS13];
        match self.tls_min_version {
            TlsVersion::Tls13 => &ONLY_TLS13,
            TlsVersion::Tls12 => rustls::ALL_VERSIONS,
        }
    }
}

/// The server's certificate and key.
pub struct Identity {
    files: Files,
    ca_file: Option<PathBuf>,
    /// The CA that renews the certificate, if the server made it.
    authority: Option<Authority>,
    current: Arc<CurrentCertificate>,
}

struct Files {
    certificate: PathBuf,
    key: PathBuf,
}

#[derive(Debug)]
struct CurrentCertificate(RwLock<Arc<CertifiedKey>>);

impl Identity {
    /// `host` is a name that a certificate of our own making has to cover.
    pub fn load(args: &Args, host: Option<String>) -> anyhow::Result<Self> {
        let (files, ca_file, authority) = match (&args.tls_cert_file, &args.tls_private_key_file) {
            (Some(certificate), Some(key)) => {
                (Files { certificate: certificate.clone(), key: key.clone() }, None, None)
            }
            _ => {
                let authority = Authority::in_directory(&args.cert_dir, host);
                if let Some(authority) = &authority {
                    authority.renew(OffsetDateTime::now_utc()).map_err(usage)?;
                }
                let [certificate, key, ca] =
                    [authority::CERTIFICATE, authority::KEY, authority::CA_CERTIFICATE]
                        .map(|name| args.cert_dir.join(name));
                (Files { certificate, key }, ca.exists().then_some(ca), authority)
            }
        };
        let current =
            Arc::new(CurrentCertificate(RwLock::new(Arc::new(files.read().map_err(usage)?))));
        Ok(Self { files, ca_file, authority, current })
    }

    /// The CA beside the certificate in `--cert-dir`.
    pub fn ca_file(&self) -> Option<PathBuf> {
        self.ca_file.clone()
    }

    /// Gives each handshake the certificate of that moment.
    pub fn resolver(&self) -> Arc<dyn ResolvesServerCert> {
        Arc::clone(&self.current) as _
    }

    pub async fn keep_current(self) {
        reload::repeatedly("keeping the current certificate", || self.refresh()).await
    }

    fn refresh(&self) -> anyhow::Result<()> {
        if let Some(authority) = &self.authority {
            authority.renew(OffsetDateTime::now_utc())?;
        }
        let read = self.files.read()?;
        let mut current = self.current.0.write().unwrap_or_else(PoisonError::into_inner);
        if current.cert != read.cert {
            *current = Arc::new(read);
            tracing::info!("serving a new certificate");
        }
        Ok(())
    }
}

impl Files {
    /// Fails unless certificate and key match, which they do not halfway through a rotation.
    fn read(&self) -> anyhow::Result<CertifiedKey> {
        let (certificate, key) = (self.certificate.display(), self.key.display());
        let chain = read_certificates(&self.certificate)?;
        // The parser's own error can quote a line of the key.
        let private = PrivateKeyDer::from_pem_slice(read_pem(&self.key)?.as_bytes());
        let private = private.ok().with_context(|| format!("{key} holds no PEM private key"))?;
        CertifiedKey::from_der(chain, private, &provider())
            .with_context(|| format!("cannot use {certificate} with {key}"))
    }
}

pub fn read_certificates(path: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let pem = read_pem(path)?;
    let chain = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>().ok();
    chain
        .filter(|chain| !chain.is_empty())
        .with_context(|| format!("{} holds no PEM certificate", path.display()))
}

impl ResolvesServerCert for CurrentCertificate {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(Arc::clone(&self.0.read().unwrap_or_else(PoisonError::into_inner)))
    }
}
