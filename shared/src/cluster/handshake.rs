//! TLS to an apiserver, and what to tell the user when a connection cannot be opened.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use hyper_rustls::HttpsConnector;
use kube::client::{ConfigExt, RustlsTlsError};
use rustls::pki_types::ServerName;
use rustls::{AlertDescription, CertificateError};
use tower::BoxError;

use super::credentials_error::CredentialsError;
use crate::authorities::Authorities;
use crate::causes::with_causes;
use crate::https::{self, is_unsupported_algorithm};

/// Puts TLS around `tcp`. As with kubectl, the server's own certificate may be the authority.
pub(super) fn secure<C>(
    config: &kube::Config,
    tcp: C,
) -> Result<HttpsConnector<C>, CredentialsError> {
    let mut tls = config.rustls_client_config().map_err(explain_settings)?;
    // With `root_cert_file`, which a pod has, kube's verifier follows changes to that file.
    if let (Some(roots), None, false) =
        (&config.root_cert, &config.root_cert_file, config.accept_invalid_certs)
        && let Some(authorities) = Authorities::from_der(roots, Arc::clone(tls.crypto_provider()))
    {
        tls.dangerous().set_certificate_verifier(Arc::new(authorities));
    }
    let name = config.tls_server_name.clone().map(ServerName::try_from).transpose();
    let name = name.map_err(|_| {
        CredentialsError::BadSetting("tls-server-name must be a host name, without a port")
    })?;
    Ok(https::connector(tls, name, tcp))
}

fn explain_settings(error: kube::Error) -> CredentialsError {
    match &error {
        kube::Error::RustlsTls(RustlsTlsError::InvalidPrivateKey(cause)) => match cause {
            rustls::Error::InvalidCertificate(fault) if is_version_1(fault) => {
                CredentialsError::BadSetting(
                    "the client certificate is of X.509 version 1, which Ravelin cannot use: issue \
                     it again with an extension, such as extendedKeyUsage=clientAuth, or use a token",
                )
            }
            rustls::Error::General(_) => CredentialsError::BadSetting(
                "the client key is damaged, or of a kind that Ravelin cannot use, such as P-521: use \
                 P-256, P-384, Ed25519 or RSA of 2048 to 4096 bits, or a token",
            ),
            _ => error.into(),
        },
        _ => error.into(),
    }
}

/// Names the remedy of a failed connection, if it is known. `limit` is the time that one may take.
pub(super) fn explain(error: BoxError, limit: Option<Duration>) -> BoxError {
    let is_overdue = |it: &(dyn Error + 'static)| it.is::<tokio::time::error::Elapsed>();
    if let Some(limit) = limit.filter(|_| https::causes(&*error).any(is_overdue)) {
        let seconds = limit.as_secs_f32();
        return format!(
            "the apiserver did not answer within {seconds} s: check its address, and that the \
             network or the proxy lets you reach it"
        )
        .into();
    }
    let tls_error = https::causes(&*error).find_map(|cause| cause.downcast_ref());
    let advice = match tls_error {
        // rustls would list every algorithm that it knows, in hex.
        Some(rustls::Error::InvalidCertificate(fault)) if is_unsupported_algorithm(fault) => {
            return "the apiserver's certificate is signed in a way that Ravelin cannot verify, such \
                    as ECDSA with SHA-512 or P-521: put that certificate itself in the kubeconfig's \
                    certificate-authority, or issue another"
                .into();
        }
        Some(rustls::Error::InvalidCertificate(fault)) => match fault {
            CertificateError::UnknownIssuer => {
                "the kubeconfig's certificate-authority must hold the apiserver's certificate, or \
                 its issuer"
            }
            CertificateError::NotValidForNameContext { .. } => {
                "set the kubeconfig's tls-server-name to a name in the certificate"
            }
            _ if is_version_1(fault) => "issue the apiserver a certificate of X.509 version 3",
            _ => return error,
        },
        Some(rustls::Error::AlertReceived(AlertDescription::HandshakeFailure)) => {
            "if the apiserver has a P-521 key, which Ravelin cannot verify, give it another"
        }
        _ => return error,
    };
    format!("{}; {advice}", with_causes(&*error)).into()
}

fn is_version_1(fault: &CertificateError) -> bool {
    matches!(fault, CertificateError::Other(cause)
        if cause.0.downcast_ref() == Some(&webpki::Error::UnsupportedCertVersion))
}
