//! The HTTP/1.1 client for every server but an apiserver, which kube talks to.

use std::error::Error;
use std::io;
use std::time::Duration;

use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::GaiResolver;
use hyper_util::rt::TokioExecutor;
use rustls::pki_types::ServerName;
use rustls::{CertificateError, ClientConfig};
use tower::util::MapErr;

/// A client that sends bodies of type `B`. It and its clones share one pool of connections.
pub type Client<B> = hyper_util::client::legacy::Client<HttpsConnector<HttpConnector<Resolver>>, B>;

type Resolver = MapErr<GaiResolver, fn(io::Error) -> DnsError>;

/// Among the causes of a failed request, this says that the host's name could not be resolved.
/// hyper has no public type for that.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct DnsError(io::Error);

/// Makes a [`Client`], which by default refuses `http://` URLs.
#[must_use]
pub struct ClientBuilder {
    tls: ClientConfig,
    tcp: HttpConnector<Resolver>,
    pool: hyper_util::client::legacy::Builder,
    allows_http: bool,
}

impl ClientBuilder {
    /// `tls` says whom the client trusts, and comes from [`tls`](crate::tls).
    pub fn new(tls: ClientConfig) -> Self {
        let resolver: Resolver = MapErr::new(GaiResolver::new(), DnsError);
        let mut tcp = HttpConnector::new_with_resolver(resolver);
        tcp.enforce_http(false);
        let pool = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        Self { tls, tcp, pool, allows_http: false }
    }

    /// Takes `http://` URLs too.
    pub fn allow_http(mut self) -> Self {
        self.allows_http = true;
        self
    }

    /// Sets `TCP_NODELAY`, so that a small write is sent at once.
    pub fn nodelay(mut self) -> Self {
        self.tcp.set_nodelay(true);
        self
    }

    /// Limits how long a TCP connection may take to open.
    pub fn connect_timeout(mut self, timeout: Option<Duration>) -> Self {
        self.tcp.set_connect_timeout(timeout);
        self
    }

    /// Limits how many idle connections to one host are kept.
    pub fn max_idle_connections(mut self, count: usize) -> Self {
        self.pool.pool_max_idle_per_host(count);
        self
    }

    /// The client, with an empty pool.
    pub fn build<B: http_body::Body<Data: Send> + Send>(self) -> Client<B> {
        let mut https = connector(self.tls, None, self.tcp);
        if !self.allows_http {
            https.enforce_https();
        }
        self.pool.build(https)
    }
}

/// Puts TLS around `tcp` for `https://` URLs. `name` is checked in place of the URL's host.
pub(crate) fn connector<C>(
    tls: ClientConfig,
    name: Option<ServerName<'static>>,
    tcp: C,
) -> HttpsConnector<C> {
    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = name {
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    https.enable_http1().wrap_connector(tcp)
}

/// Why a request failed, in words that quote no URL and no header.
pub fn known_cause(error: &(dyn Error + 'static)) -> Option<&'static str> {
    causes(error).find_map(describe)
}

/// An error and all that led to it.
pub(crate) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    // An `io::Error` skips the error that it wraps when asked for its source.
    std::iter::successors(Some(error), |&error| {
        let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        wrapped.map(|wrapped| wrapped as _).or_else(|| error.source())
    })
}

fn describe(cause: &(dyn Error + 'static)) -> Option<&'static str> {
    use rustls::CertificateError::{ExpiredContext, NotValidForNameContext};
    match cause.downcast_ref() {
        Some(rustls::Error::InvalidCertificate(fault)) => Some(match fault {
            ExpiredContext { .. } => "its certificate has expired",
            NotValidForNameContext { .. } => "its certificate is for another name",
            _ if is_unsupported_algorithm(fault) => {
                "its certificate is signed in a way that Ravelin cannot verify, such as ECDSA with \
                 SHA-512 or P-521: put that certificate itself in caBundle or caFile, or issue another"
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
        None => (cause.downcast_ref::<io::Error>()?.kind() == io::ErrorKind::ConnectionRefused)
            .then_some("connection refused"),
    }
}

/// Whether the certificate is signed in a way that ring cannot verify.
pub(crate) fn is_unsupported_algorithm(fault: &CertificateError) -> bool {
    matches!(
        fault,
        CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_that_cannot_be_resolved_gives_a_dns_error() {
        let tls = crate::tls::trusting_built_in_roots().unwrap();
        let client: Client<String> = ClientBuilder::new(tls).allow_http().build();
        // A name with an empty label cannot be put in a query, so no name server is asked.
        let error = client.get("http://a..invalid/".parse().unwrap()).await.unwrap_err();
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        assert!(causes.any(|cause| cause.is::<DnsError>()), "{error:?}");
    }
}
