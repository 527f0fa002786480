//! Why a request to a downstream got no usable answer.

use std::error::Error;
use std::io;
use std::sync::Arc;

use shared::cluster::ServicePort;
use shared::https::known_cause;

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
