//! The HTTP/1.1 client for every server but an apiserver, which kube talks to.

use std::io;
use std::time::Duration;

use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::GaiResolver;
use hyper_util::rt::TokioExecutor;
use rustls::ClientConfig;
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
        let https = HttpsConnectorBuilder::new().with_tls_config(self.tls);
        let https = if self.allows_http { https.https_or_http() } else { https.https_only() };
        self.pool.build(https.enable_http1().wrap_connector(self.tcp))
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error;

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
