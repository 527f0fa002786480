//! `HTTPS_PROXY` and `NO_PROXY`, as kubectl reads them. kube would send every server to the proxy.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

use super::credentials_error::CredentialsError;

/// The proxy that the environment, as `variable` reads it, sets for `server`.
pub(super) fn proxy_for(
    server: &Uri,
    variable: fn(&str) -> Option<String>,
) -> Result<Option<Uri>, CredentialsError> {
    let Some(proxy) = variable("HTTPS_PROXY").or_else(|| variable("https_proxy")) else {
        return Ok(None);
    };
    let excepted = variable("NO_PROXY").or_else(|| variable("no_proxy")).unwrap_or_default();
    if is_loopback(server) || excepted.split(',').any(|item| covers(item.trim(), server)) {
        return Ok(None);
    }
    let url = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    url.parse().map(Some).map_err(|_| CredentialsError::BadSetting("HTTPS_PROXY is not a URL"))
}

/// Whether a URL leads to this machine.
pub fn is_loopback(url: &Uri) -> bool {
    let host = plain_host(url.host().unwrap_or_default());
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn plain_host(host: &str) -> String {
    host.trim_matches(['[', ']']).to_ascii_lowercase()
}

/// Whether one item of `NO_PROXY` stands for `server`. An item that means nothing covers nothing.
fn covers(item: &str, server: &Uri) -> bool {
    let host = plain_host(server.host().unwrap_or_default());
    let address = host.parse::<IpAddr>().ok();
    if let Ok(network) = item.parse::<IpNet>() {
        return address.is_some_and(|address| network.contains(&address));
    }
    let (name, port) = match item.rsplit_once(':') {
        Some((name, port)) if name.ends_with(']') || !name.contains(':') => (name, Some(port)),
        _ => (item, None),
    };
    let default_port = if server.scheme_str() == Some("http") { 80 } else { 443 };
    if port.is_some_and(|port| port.parse() != Ok(server.port_u16().unwrap_or(default_port))) {
        return false;
    }
    let name = plain_host(name);
    match name.strip_prefix("*.").or(name.strip_prefix('.')) {
        _ if item == "*" => true,
        _ if address.is_some() => name.parse().ok() == address,
        Some(domain) => host.ends_with(&format!(".{domain}")),
        None => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_covers_a_domain_an_address_or_a_network_on_any_port_or_on_one() {
        for (server, covering, others) in [
            (
                "https://API.example.test",
                &["*", "example.test", ".example.test", "*.Example.test", "api.example.test:443"][..],
                &[
                    "",
                    ".",
                    ":",
                    "ample.test",
                    ".api.example.test",
                    "example.test:6443",
                    "0.0.0.0/0",
                ][..],
            ),
            (
                "https://192.0.2.7:6443",
                &["*", "192.0.2.7", "192.0.2.7:6443", "192.0.2.0/24"],
                &["", "2.7", "192.0.2.7:443", "192.0.3.0/24", "192.0.2.0/99", "<local>"],
            ),
            (
                "https://[2001:db8::1]:6443",
                &["2001:db8:0::1", "[2001:db8::1]:6443", "2001:db8::/32"],
                &["2001:db8::2", "[2001:db8::1]:443"],
            ),
        ] {
            let server = server.parse().unwrap();
            covering.iter().for_each(|item| assert!(covers(item, &server), "{item} {server}"));
            others.iter().for_each(|item| assert!(!covers(item, &server), "{item} {server}"));
        }
    }

    #[test]
    fn loopback_and_excepted_servers_do_without_the_proxy() {
        let environment = |name: &str| match name {
            "https_proxy" => Some("proxy.test:3128".to_owned()),
            "no_proxy" => Some(",[, inner.test ,".to_owned()),
            _ => None,
        };
        let proxy = |server: &str| proxy_for(&server.parse().unwrap(), environment).unwrap();
        assert_eq!(proxy("https://outer.test").unwrap(), "http://proxy.test:3128/");
        for host in ["inner.test", "localhost:6443", "127.0.0.2", "[::1]:6443"] {
            assert_eq!(proxy(&format!("https://{host}")), None, "{host}");
        }
    }
}
