//! Certificate authorities that a setting names.

use std::io;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use crate::https::is_unsupported_algorithm;
use crate::tls::{client_builder, provider};

/// The certificates of a PEM bundle, and the check of a server against them.
#[derive(Debug)]
pub struct Authorities {
    certificates: Vec<CertificateDer<'static>>,
    verifier: Arc<WebPkiServerVerifier>,
}

impl Authorities {
    /// Trusts the certificates in `pem` alone. `None` unless one of them is usable.
    pub fn only(pem: &[u8]) -> Option<Self> {
        Self::from_pem(pem, RootCertStore::empty())
    }

    /// The same, but also trusts Mozilla's roots, as compiled in.
    pub fn beside_built_in_roots(pem: &[u8]) -> Option<Self> {
        Self::from_pem(pem, RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() })
    }

    /// Like [`only`](Self::only), for certificates that are decoded already.
    pub(crate) fn from_der(all: &[Vec<u8>], provider: Arc<CryptoProvider>) -> Option<Self> {
        let certificates = all.iter().cloned().map(CertificateDer::from).collect();
        Self::new(certificates, RootCertStore::empty(), provider)
    }

    fn from_pem(pem: &[u8], roots: RootCertStore) -> Option<Self> {
        Self::new(CertificateDer::pem_slice_iter(pem).flatten().collect(), roots, provider())
    }

    fn new(
        certificates: Vec<CertificateDer<'static>>,
        mut roots: RootCertStore,
        provider: Arc<CryptoProvider>,
    ) -> Option<Self> {
        let (usable, _) = roots.add_parsable_certificates(certificates.iter().cloned());
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider);
        Some(Self { certificates, verifier: verifier.build().ok().filter(|_| usable > 0)? })
    }

    /// The certificates of the bundle.
    pub fn certificates(&self) -> &[CertificateDer<'static>] {
        &self.certificates
    }

    /// The configuration of a client that trusts them.
    pub fn client_config(self: &Arc<Self>) -> io::Result<ClientConfig> {
        let config = client_builder()?.dangerous().with_custom_certificate_verifier(self.clone());
        Ok(config.with_no_client_auth())
    }
}

/// Whether the only fault that was found lies in who issued the certificate. webpki raises these
/// only after it has checked the period of validity.
fn is_about_the_issuer(fault: &CertificateError) -> bool {
    match fault {
        CertificateError::Other(cause) => {
            cause.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
        }
        other => *other == CertificateError::UnknownIssuer || is_unsupported_algorithm(other),
    }
}

/// The usual checks, except that a certificate which is itself in the bundle needs no issuer. It
/// may even be an authority's, as `openssl req -x509` makes them. An apiserver accepts both.
impl ServerCertVerifier for Authorities {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.verifier.verify_server_cert(presented, intermediates, name, ocsp, now) {
            Err(Error::InvalidCertificate(fault))
                if is_about_the_issuer(&fault)
                    && self.certificates.iter().any(|trusted| trusted == presented) =>
            {
                verify_server_name(&presented.try_into()?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verifier.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verifier.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.verifier.supported_verify_schemes()
    }
}
