//! Where an apiserver finds the endpoints.

use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{ServiceReference, WebhookClientConfig};
use shared::callers::Digest;
use shared::config::ClusterConfig;
use shared::names::is_dns_label;

use crate::error::Error;
use crate::route::Route;

/// The gateway or server in front of the endpoints.
#[derive(Clone, Debug, PartialEq)]
pub struct Address(Kind);

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Url { base: String, host: String },
    Service { namespace: String, name: String, port: u16 },
}

impl Address {
    /// A base URL, which may have a path.
    pub fn url(base: &str) -> Result<Self, &'static str> {
        let uri: http::Uri =
            base.parse().map_err(|_| "must be a URL such as https://example.com")?;
        let host = uri.host().filter(|host| !host.is_empty() && uri.scheme_str() == Some("https"));
        let host =
            host.ok_or("must start with https://, the only scheme that an apiserver calls")?;
        if base.contains(['?', '#', '@']) {
            return Err("may not have a query, a fragment or a user");
        }
        let (base, host) = (base.trim_end_matches('/'), host.trim_matches(['[', ']']));
        Ok(Self(Kind::Url { base: base.to_owned(), host: host.to_owned() }))
    }

    /// A Service in the guarded cluster, written `NAMESPACE/NAME[:PORT]`.
    pub fn service(text: &str) -> Result<Self, &'static str> {
        let parse = || {
            let (namespace, rest) = text.split_once('/')?;
            let (name, port) = rest.split_once(':').unwrap_or((rest, "443"));
            let port = port.parse().ok().filter(|&port| port != 0)?;
            (is_dns_label(namespace) && is_dns_label(name)).then(|| Kind::Service {
                namespace: namespace.into(),
                name: name.into(),
                port,
            })
        };
        parse().map(Self).ok_or("must be NAMESPACE/NAME or NAMESPACE/NAME:PORT")
    }

    /// The name that the server's certificate has to cover.
    pub fn host(&self) -> String {
        match &self.0 {
            Kind::Url { host, .. } => host.clone(),
            Kind::Service { namespace, name, .. } => format!("{name}.{namespace}.svc"),
        }
    }

    /// Whether `route` leads here.
    pub(crate) fn is_base_of(&self, route: &Route) -> bool {
        match (&self.0, route.service) {
            (Kind::Url { base, .. }, None) => route.base == base,
            (Kind::Service { namespace, name, .. }, Some(service)) => {
                service.namespace == *namespace && service.name == *name
            }
            _ => false,
        }
    }

    /// The namespace that the server runs in, if it runs in the cluster.
    pub(crate) fn namespace(&self) -> Option<&str> {
        match &self.0 {
            Kind::Url { .. } => None,
            Kind::Service { namespace, .. } => Some(namespace),
        }
    }
}

/// An address, and what a cluster needs to be let in there. Not `Debug`, because of the token.
#[derive(Clone)]
#[non_exhaustive]
pub struct Target {
    /// Where the endpoints are.
    pub address: Address,
    /// PEM. Without it an apiserver trusts its system's roots.
    pub ca_bundle: Option<Vec<u8>>,
    /// The cluster's path token.
    pub path_token: Option<String>,
    /// Whether `kube-system` is guarded too, at the risk of blocking the cluster's own repair.
    pub include_kube_system: bool,
}

impl Target {
    /// A target with a publicly trusted certificate and no token, that leaves `kube-system` out.
    pub fn new(address: Address) -> Self {
        Self { address, ca_bundle: None, path_token: None, include_kube_system: false }
    }

    /// What follows an endpoint's path for this cluster, given the entry to name there, if any.
    pub(crate) fn suffix(
        &self,
        cluster: &ClusterConfig,
    ) -> Result<impl Fn(Option<&str>) -> String, Error> {
        let name = &cluster.name;
        let token = self.token_for(cluster)?.map(|token| format!("/{token}")).unwrap_or_default();
        Ok(move |entry: Option<&str>| match entry {
            Some(entry) => format!("/{name}.{entry}{token}"),
            None if !cluster.is_listed() && token.is_empty() => String::new(),
            None => format!("/{name}{token}"),
        })
    }

    fn token_for(&self, cluster: &ClusterConfig) -> Result<Option<&str>, Error> {
        let (name, accepted) = (&cluster.name, &cluster.callers.path_tokens);
        let is_url_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        let problem = match &self.path_token {
            None if accepted.is_empty() => return Ok(None),
            None => "none was given",
            Some(token) if !token.bytes().all(is_url_safe) => {
                "it may hold only letters, digits, - and _"
            }
            Some(token) if accepted.contains(&Digest::of(token)) => return Ok(Some(token)),
            Some(_) => "its digest is not in the configuration's callers.pathTokens",
        };
        Err(Error::PathToken { cluster: name.clone(), problem })
    }

    pub(crate) fn client_config(&self, path: String) -> WebhookClientConfig {
        let (url, service) = match self.address.0.clone() {
            Kind::Url { base, .. } => (Some(base + &path), None),
            Kind::Service { namespace, name, port } => (
                None,
                Some(ServiceReference {
                    namespace,
                    name,
                    path: Some(path),
                    port: Some(port.into()),
                }),
            ),
        };
        WebhookClientConfig { url, service, ca_bundle: self.ca_bundle.clone().map(ByteString) }
    }
}
