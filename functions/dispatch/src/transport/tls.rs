//! Whom a downstream's certificate has to come from.

use std::io;
use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use shared::tls::{client_builder, provider, trusting_system_roots};

#[derive(Clone)]
pub(crate) enum Trust {
    System,
    Only(Arc<CaBundle>),
}

/// A `caBundle`.
#[derive(Debug)]
pub(crate) struct CaBundle {
    certificates: Vec<CertificateDer<'static>>,
    verifier: Arc<WebPkiServerVerifier>,
}

impl Trust {
    /// `None` unless `pem` holds a usable certificate.
    pub(crate) fn only(pem: &[u8]) -> Option<Self> {
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider());
        Some(Self::Only(Arc::new(CaBundle { certificates, verifier: verifier.build().ok()? })))
    }

    pub(crate) fn authorities(&self) -> Option<&[CertificateDer<'static>]> {
        match self {
            Self::System => None,
            Self::Only(bundle) => Some(&bundle.certificates),
        }
    }

    pub(super) fn client_config(&self) -> Result<ClientConfig, Arc<io::Error>> {
        static SYSTEM: LazyLock<Result<ClientConfig, Arc<io::Error>>> =
            LazyLock::new(|| Ok(trusting_system_roots()?));
        match self {
            Self::System => SYSTEM.clone(),
            Self::Only(bundle) => {
                let config =
                    client_builder()?.dangerous().with_custom_certificate_verifier(bundle.clone());
                Ok(config.with_no_client_auth())
            }
        }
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

/// Whether the certificate is signed in a way that ring cannot verify.
pub(super) fn is_unsupported_algorithm(fault: &CertificateError) -> bool {
    matches!(
        fault,
        CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. }
    )
}

/// The usual checks, except that a certificate which is itself in the bundle needs no issuer. It
/// may even be an authority's, as `openssl req -x509` makes them. An apiserver accepts both.
impl ServerCertVerifier for CaBundle {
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
