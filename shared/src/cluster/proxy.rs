//! A kubeconfig's `proxy-url`. kube's own support would add an HTTP client for each kind of proxy
//! to every function.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

type Connector = BoxCloneSyncService<Uri, TokioIo<TcpStream>, BoxError>;

/// Connects through `proxy`, if there is one. `None` for a proxy that is neither HTTP nor SOCKS5.
pub(super) fn through(proxy: Option<&Uri>, tcp: HttpConnector) -> Option<Connector> {
    let Some(proxy) = proxy else { return Some(Connector::new(tcp.map_err(BoxError::from))) };
    match proxy.scheme_str()? {
        "http" => {
            let mut tunnel = Tunnel::new(proxy.clone(), tcp);
            if let Some((user, password)) = login(proxy) {
                let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
                tunnel = tunnel.with_auth(HeaderValue::try_from(format!("Basic {encoded}")).ok()?);
            }
            Some(Connector::new(tunnel.map_err(BoxError::from)))
        }
        "socks5" | "socks5h" => {
            let mut socks = SocksV5::new(proxy.clone(), tcp);
            if let Some((user, password)) = login(proxy) {
                socks = socks.with_auth(user, password);
            }
            Some(Connector::new(socks.map_err(BoxError::from)))
        }
        _ => None,
    }
}

fn login(proxy: &Uri) -> Option<(String, String)> {
    let (login, _) = proxy.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(user), decode(password)))
}
