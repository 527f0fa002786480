//! The one way to build a client for a cluster, and one exchange through it.

use std::time::Duration;

use bytes::Bytes;
use http::Response;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use kube::client::{Body, ConfigExt};
use tower::{BoxError, ServiceBuilder};

use super::call::Call;
use super::credentials::CredentialsError;
use super::error::ClusterError;
use crate::causes::with_causes;

/// kube's own client leaves Nagle's algorithm on, which adds 40 ms to each new connection.
pub(super) fn connect(config: &kube::Config) -> Result<kube::Client, CredentialsError> {
    let build = || -> kube::Result<_> {
        if config.proxy_url.is_some() {
            return config.clone().try_into();
        }
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(config.connect_timeout);
        tcp.set_keepalive(Some(Duration::from_secs(30)));
        let https = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
            .build::<_, Body>(config.rustls_https_connector_with_connector(tcp)?);
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer()?)
            .layer(config.extra_headers_layer()?)
            .map_err(BoxError::from)
            .service(https);
        Ok(kube::Client::new(service, &config.default_namespace))
    };
    build().map_err(|error| CredentialsError::Client(error.into()))
}

pub(super) async fn exchange(
    client: &kube::Client,
    call: &Call<'_>,
) -> Result<Response<Body>, ClusterError> {
    let request = call.to_request().map_err(|e| ClusterError::Unreachable(e.to_string()))?;
    client.send(request).await.map_err(unreachable)
}

pub(super) async fn read(response: Response<Body>) -> Result<Bytes, ClusterError> {
    crate::view! {
        struct Refusal {
            message: Option<String>,
        }
    }
    let status = response.status();
    let body = response.into_body().collect_bytes().await.map_err(unreachable)?;
    if status.is_success() {
        return Ok(body);
    }
    let Refusal { message } = serde_json::from_slice(&body).unwrap_or_default();
    let message = message.unwrap_or_else(|| format!("the apiserver answered {status}"));
    Err(ClusterError::Refused { code: status.as_u16(), message })
}

fn unreachable(error: kube::Error) -> ClusterError {
    ClusterError::Unreachable(match &error {
        kube::Error::Service(cause) => with_causes(&**cause),
        _ => with_causes(&error),
    })
}
