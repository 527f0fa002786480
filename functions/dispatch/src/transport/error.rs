//! Why a request to a downstream got no usable answer.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use shared::cluster::ServicePort;
use shared::https::DnsError;

use super::tls::is_unsupported_algorithm;
use super::token::TokenError;

type BoxError = Box<dyn Error + Send + Sync>;

/// A failed request, displayed in Ravelin's own words. Never print its sources: libraries and
/// servers quote URLs and headers, which may hold a token.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TransportError {
    #[error("no time is left")]
    NoTimeLeft,
    #[error("context deadline exceeded")]
    TimedOut,
    #[error("its bearer token cannot be read")]
    Token(#[from] TokenError),
    #[error("this system trusts no authority: set caBundle")]
    NoRoots(#[source] Arc<io::Error>),
    #[error("its URL is too long")]
    UrlTooLong(#[source] http::Error),
    #[error("{}", known_cause(&**.0).unwrap_or("cannot connect"))]
    Connect(#[source] BoxError),
    #[error("{}", known_cause(&**.0).unwrap_or("the connection broke"))]
    ConnectionBroke(#[source] BoxError),
    #[error("the server answered HTTP {0}")]
    Status(u16),
    #[error("the response is too large")]
    ResponseTooLarge,
    #[error("the call to Service {service} through the apiserver got HTTP {code}{}", hint(*code))]
    ProxyStatus { service: ServicePort, code: u16 },
    #[error("Ravelin cannot reach the apiserver, through which it calls a Service")]
    NoApiserver,
}

/// What an apiserver means by a code. The hook may have given the same one for its own reasons.
fn hint(code: u16) -> &'static str {
    match code {
        403 => ": apply the output of `ravelin rbac`",
        404 => ": check the Service's name and the path",
        503 => ": check that the Service has this port, and a ready pod",
        _ => "",
    }
}

fn known_cause(error: &(dyn Error + 'static)) -> Option<&'static str> {
    // An `io::Error` skips the error that it wraps when asked for its source.
    let mut causes = std::iter::successors(Some(error), |&error| {
        let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        wrapped.map(|wrapped| wrapped as _).or_else(|| error.source())
    });
    causes.find_map(describe)
}

fn describe(cause: &(dyn Error + 'static)) -> Option<&'static str> {
    use rustls::CertificateError::{ExpiredContext, NotValidForNameContext};
    match cause.downcast_ref() {
        Some(rustls::Error::InvalidCertificate(fault)) => Some(match fault {
            ExpiredContext { .. } => "its certificate has expired",
            NotValidForNameContext { .. } => "its certificate is for another name",
            _ if is_unsupported_algorithm(fault) => {
                "its certificate is signed in a way that Ravelin cannot verify, such as ECDSA with \
                 SHA-512 or P-521: put that certificate itself in caBundle, or issue another"
            }
            _ => "its certificate is not trusted",
        }),
        Some(rustls::Error::AlertReceived(rustls::AlertDescription::HandshakeFailure)) => Some(
            "TLS failed: the server may want a client certificate, or have a P-521 key, which \
             Ravelin cannot verify",
        ),
        Some(_) => Some("TLS failed"),
        None if cause.downcast_ref().is_some_and(hyper::Error::is_parse) => {
            Some("the response is not HTTP")
        }
        None if cause.is::<DnsError>() => Some("its host name cannot be resolved"),
        None => (cause.downcast_ref::<io::Error>()?.kind() == ErrorKind::ConnectionRefused)
            .then_some("connection refused"),
    }
}
