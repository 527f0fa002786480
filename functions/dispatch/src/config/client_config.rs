//! Reads a `clientConfig`. No error quotes it, because a URL may hold a token.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use serde::Deserialize;
use serde_json::Value;

use super::invalid::{InvalidField, require};
use crate::endpoints;
use crate::hook::Address;
use crate::transport::{Target, Trust};

shared::view! {
    #[serde(deny_unknown_fields)]
    struct ClientConfig {
        url: Option<String>,
        service: Option<Value>,
        ca_bundle: String,
    }
}

pub(super) fn read(
    client_config: &Value,
    token_secret: Option<&str>,
) -> Result<Address, InvalidField> {
    let config = <ClientConfig as Deserialize>::deserialize(client_config).map_err(|_| {
        InvalidField::new("", "must be a map with a url, and optionally a caBundle")
    })?;
    let problem = "a Service cannot be reached from outside its cluster: use url";
    require(config.service.is_none(), "service", problem)?;
    let url = config.url.ok_or_else(|| InvalidField::new("url", "is required"))?;
    let trust = parse_ca_bundle(&config.ca_bundle)?;
    Ok(Address { url, trust, token_secret: token_secret.map(str::to_owned) })
}

/// Puts a cluster's name into the address.
pub(super) fn target(address: &Address, cluster: &str) -> Result<Target, InvalidField> {
    let fill = |text: &String| text.replace("{cluster}", cluster);
    let Address { url, trust, token_secret } = address;
    Ok(Target::new(parse_url(&fill(url))?, trust.clone(), token_secret.as_ref().map(fill)))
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
        return Err(invalid("leads to the dispatcher itself, which would call itself without end"));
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
