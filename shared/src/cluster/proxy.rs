//! A kubeconfig's `proxy-url`. kube's own support would add an HTTP client for each kind of proxy
//! to every function.

use std::error::Error;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, Uri};
use hyper_rustls::MaybeHttpsStream;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

use super::credentials_error::CredentialsError;
use super::handshake;
use crate::causes::with_causes;

type Connector = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

/// Connects through the configuration's proxy, if it has one.
pub(super) fn through(
    config: &kube::Config,
    tcp: HttpConnector,
) -> Result<Connector, CredentialsError> {
    let plain = Connector::new(tcp.clone().map_response(Into::into).map_err(BoxError::from));
    let Some(proxy) = &config.proxy_url else { return Ok(plain) };
    match proxy.scheme_str() {
        Some("http") => tunnel(proxy, plain),
        // As with kubectl, the proxy's certificate is checked like the apiserver's.
        Some("https") => tunnel(proxy, Connector::new(handshake::secure(config, tcp)?)),
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(proxy.clone(), plain);
            if let Some((user, password)) = login(proxy) {
                socks = socks.with_auth(user, password);
            }
            Ok(Connector::new(socks.map_err(explain)))
        }
        // kube's own error would quote the URL, with its password.
        _ => Err(CredentialsError::BadSetting(
            "HTTPS_PROXY or proxy-url must start with http://, https:// or socks5://",
        )),
    }
}

fn tunnel(proxy: &Uri, connector: Connector) -> Result<Connector, CredentialsError> {
    let mut tunnel = Tunnel::new(proxy.clone(), connector);
    if let Some((user, password)) = login(proxy) {
        let header = format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")));
        let header = HeaderValue::try_from(header).map_err(|it| kube::Error::HttpError(it.into()));
        tunnel = tunnel.with_auth(header?);
    }
    Ok(Connector::new(tunnel.map_err(explain)))
}

/// A proxy from the environment is easily forgotten, so its failure says where it may be set.
fn explain(error: impl Error + 'static) -> BoxError {
    let remedy = "check the kubeconfig's proxy-url, or else HTTPS_PROXY and NO_PROXY";
    format!("cannot connect through the proxy: {}; {remedy}", with_causes(&error)).into()
}

fn login(proxy: &Uri) -> Option<(String, String)> {
    let (login, _) = proxy.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(user), decode(password)))
}
