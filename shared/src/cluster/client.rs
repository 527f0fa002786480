//! The one way to build a client for a cluster, and one exchange through it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use bytes::Bytes;
use http::Response;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use kube::client::{Body, ConfigExt};
use tower::util::MapErr;
use tower::{BoxError, ServiceBuilder};

use super::call::Call;
use super::credentials_error::CredentialsError;
use super::error::ClusterError;
use super::{handshake, proxy};
use crate::causes::with_causes;

/// kube's own client leaves Nagle's algorithm on, which adds 40 ms to each new connection.
pub(super) fn connect(config: &kube::Config) -> Result<kube::Client, CredentialsError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(Duration::from_secs(30)));
    let tcp = proxy::through(config, tcp)?;
    // Around TLS too, for a command whose calls have no deadline of their own.
    let mut connector = TimeoutConnector::new(handshake::secure(config, tcp)?);
    let limit = config.connect_timeout;
    connector.set_connect_timeout(limit);
    connector.set_write_timeout(config.write_timeout);
    let connector = MapErr::new(connector, move |error| handshake::explain(error, limit));
    let https = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .build::<_, Body>(connector);
    // kube runs a plugin here, and panics if its token cannot stand in a header.
    let login = catch_unwind(AssertUnwindSafe(|| config.auth_layer())).map_err(|_| {
        CredentialsError::BadSetting("its plugin gave a token with a control character in it")
    })?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(login?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(https);
    Ok(kube::Client::new(service, &config.default_namespace))
}

pub(super) async fn exchange(
    client: &kube::Client,
    call: &Call<'_>,
) -> Result<Response<Body>, ClusterError> {
    let request = call.to_request().map_err(|e| ClusterError::Unreachable(e.to_string()))?;
    client.send(request).await.map_err(unreachable)
}

pub(super) async fn read(response: Response<Body>, call: &Call<'_>) -> Result<Bytes, ClusterError> {
    crate::view! {
        struct Refusal {
            message: Option<String>,
        }
    }
    let status = response.status();
    let max_bytes = call.proxied.map_or(usize::MAX, |post| post.max_reply_bytes);
    let body = match Limited::new(response.into_body(), max_bytes).collect().await {
        Ok(body) => body.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => {
            return Err(ClusterError::Malformed(call.resource.plural));
        }
        Err(error) => return Err(ClusterError::Unreachable(with_causes(&*error))),
    };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_server_that_never_answers_the_handshake_is_given_up() {
        crate::tls::install_provider();
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("https://{}", silent.local_addr().unwrap());
        let mut config = kube::Config::new(url.parse().unwrap());
        config.connect_timeout = Some(Duration::from_millis(10));
        let client = connect(&config).unwrap();
        let reply = tokio::time::timeout(Duration::from_secs(60), client.apiserver_version()).await;
        let error = unreachable(reply.expect("the client gives up first").unwrap_err());
        assert!(error.to_string().contains("did not answer within 0.01 s: check its"), "{error}");
    }

    #[test]
    fn an_unknown_kind_of_proxy_is_refused_without_its_password() {
        let mut config = kube::Config::new("https://127.0.0.1".parse().unwrap());
        config.proxy_url = "socks4://user:secret@127.0.0.1".parse().ok();
        let error = connect(&config).err().unwrap().to_string();
        assert!(
            error.contains("proxy-url must start with") && !error.contains("secret"),
            "{error}"
        );
    }
}
