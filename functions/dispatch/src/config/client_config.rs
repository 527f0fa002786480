//! Reads a `clientConfig`. No error quotes it, because a URL may hold a token.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use serde::Deserialize;
use serde_json::Value;
use shared::cluster::ServicePort;
use shared::config::{InvalidField, require};
use shared::names::{is_dns_label, is_dns_subdomain};

use crate::endpoints;
use crate::hook::Address;
use crate::transport::{ServiceTarget, Target, Trust, UrlTarget};

const LEADS_TO_DISPATCHER: &str =
    "leads to the dispatcher itself, which would call itself without end";

shared::view! {
    #[serde(deny_unknown_fields)]
    struct ClientConfig {
        url: Option<String>,
        service: Option<Value>,
        ca_bundle: String,
    }

    #[serde(deny_unknown_fields)]
    struct Service {
        namespace: String,
        name: String,
        path: String,
        port: Option<u16>,
    }
}

pub(super) fn read(
    client_config: &Value,
    token_secret: Option<&str>,
    has_service_proxy: bool,
) -> Result<Address, InvalidField> {
    let config = <ClientConfig as Deserialize>::deserialize(client_config).map_err(|_| {
        InvalidField::new("", "must be a map with a url or a service, and optionally a caBundle")
    })?;
    let Some(service) = config.service else {
        let url = config.url.ok_or_else(|| InvalidField::new("url", "is required"))?;
        let trust = parse_ca_bundle(&config.ca_bundle)?;
        return Ok(Address::Url { url, trust, token_secret: token_secret.map(str::to_owned) });
    };
    let problem = "a Service cannot be reached from outside its cluster: use url, or set \
                   dispatch.serviceProxy to call it through the apiserver";
    require(has_service_proxy, "service", problem)?;
    require(config.url.is_none(), "url", "may not be set beside service")?;
    let problem = "the apiserver's proxy passes no token on: use url, or remove bearerTokenSecret";
    require(token_secret.is_none(), "service", problem)?;
    let target = parse_service(&service).map_err(|invalid| invalid.within("service"))?;
    Ok(Address::Service { target, has_ca_bundle: !config.ca_bundle.is_empty() })
}

/// Puts a cluster's name into the address.
pub(super) fn target(address: &Address, cluster: &str) -> Result<Target, InvalidField> {
    let fill = |text: &String| text.replace("{cluster}", cluster);
    Ok(match address {
        Address::Url { url, trust, token_secret } => {
            let (url, token_secret) = (parse_url(&fill(url))?, token_secret.as_ref().map(fill));
            Target::Url(UrlTarget::new(url, trust.clone(), token_secret).into())
        }
        Address::Service { target, .. } => Target::Service(target.clone()),
    })
}

fn parse_service(service: &Value) -> Result<ServiceTarget, InvalidField> {
    let problem = "must be a map with a namespace and a name, and optionally a path and a port";
    let Service { namespace, name, path, port } = <Service as Deserialize>::deserialize(service)
        .map_err(|_| InvalidField::new("", problem))?;
    require(is_dns_label(&namespace), "namespace", "must be a lowercase RFC 1123 label")?;
    require(is_dns_label(&name), "name", "must be a lowercase RFC 1123 label")?;
    let port = ServicePort::new(&namespace, &name, port.unwrap_or(443))
        .ok_or_else(|| InvalidField::new("port", "must be from 1 to 65535"))?;

    // An apiserver checks a path in the same way. The check keeps it from leading out of the proxy.
    let path = if path.is_empty() { "/".to_owned() } else { path };
    let mut segments = path.strip_suffix('/').unwrap_or(&path).split('/');
    let is_path = segments.next() == Some("") && segments.all(is_dns_subdomain);
    let problem =
        "must start with a slash, and each segment must be a lowercase RFC 1123 subdomain";
    require(is_path, "path", problem)?;
    require(!is_dispatcher(&path), "path", LEADS_TO_DISPATCHER)?;
    Ok(ServiceTarget { port, path })
}

fn parse_ca_bundle(base64: &str) -> Result<Trust, InvalidField> {
    if base64.is_empty() {
        return Ok(Trust::System);
    }
    let pem = BASE64_STANDARD.decode(base64.split_whitespace().collect::<String>());
    let trust = pem.ok().and_then(|pem| Trust::only(&pem));
    trust
        .ok_or_else(|| InvalidField::new("caBundle", "must be PEM certificates, encoded in base64"))
}

fn parse_url(text: &str) -> Result<Uri, InvalidField> {
    let invalid = |problem| InvalidField::new("url", problem);
    if text.contains(['{', '}']) {
        return Err(invalid("may hold no placeholder but {cluster}"));
    }
    let url: Uri =
        text.parse().map_err(|_| invalid("must be a URL such as https://example.com/validate"))?;
    let host = url.host().filter(|host| !host.is_empty() && url.scheme_str() == Some("https"));
    let host = host.ok_or_else(|| invalid("must start with https://"))?;
    let authority = url.authority().map_or("", |authority| authority.as_str());
    if text.contains(['?', '#']) || authority.contains('@') {
        return Err(invalid("may not have a query, a fragment or a user"));
    }
    // The client would take a port that it cannot read for 443.
    if authority != host && url.port().is_none() {
        return Err(invalid("has an invalid port"));
    }
    if is_dispatcher(url.path()) {
        return Err(invalid(LEADS_TO_DISPATCHER));
    }
    Ok(url)
}

/// A function does not know its own host, so the path has to tell.
fn is_dispatcher(path: &str) -> bool {
    let segments = path.split('/').filter(|segment| !matches!(*segment, "" | "."));
    let path = format!("/{}/", segments.collect::<Vec<_>>().join("/"));
    [endpoints::VALIDATE_PATH, endpoints::MUTATE_PATH]
        .iter()
        .any(|own| path.contains(&format!("{own}/")))
}
