//! The AWS SDK's HTTP client.
//!
//! The SDK's own reads every root certificate of the system, which takes longer than a start, and
//! links a second HTTP stack.

use std::io;
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use rustls::ClientConfig;
use tower::BoxError;

use crate::env::is_set;
use crate::https::ClientBuilder;
use crate::tls;

pub(super) fn client() -> SharedHttpClient {
    http_client_fn(|settings, _| {
        SharedHttpConnector::new(UnpooledConnector { connect_timeout: settings.connect_timeout() })
    })
}

/// Pools nothing: calls are minutes apart, and a connection kept across a freeze may be dead.
#[derive(Clone, Copy, Debug)]
struct UnpooledConnector {
    connect_timeout: Option<Duration>,
}

impl HttpConnector for UnpooledConnector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let call = self.send(request);
        // The SDK tries again after an I/O error.
        HttpConnectorFuture::new(async { call.await.map_err(ConnectorError::io) })
    }
}

impl UnpooledConnector {
    async fn send(self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let builder = ClientBuilder::new(tls_config()?).allow_http().nodelay();
        let client = builder.connect_timeout(self.connect_timeout).build();
        let response = client.request(request.try_into_http1x()?).await?;
        Ok(response.map(SdkBody::from_body_1_x).try_into()?)
    }
}

/// Trusts Mozilla's roots, as compiled in, unless the environment names others.
fn tls_config() -> io::Result<ClientConfig> {
    if is_set("SSL_CERT_FILE") || is_set("SSL_CERT_DIR") {
        tls::trusting_system_roots()
    } else {
        tls::trusting_built_in_roots()
    }
}
