//! A Service, as the apiserver's proxy names it.

use std::fmt;

use super::call::Resource;
use crate::names::is_dns_label;

/// An HTTPS port of a Service. It displays as `NAMESPACE/NAME:PORT`.
#[derive(Clone, Debug, PartialEq)]
pub struct ServicePort {
    namespace: String,
    name: String,
    port: u16,
}

impl ServicePort {
    /// The subresource through which an apiserver reaches a Service.
    pub const PROXY: Resource = Resource::new("", "v1", "services").sub("proxy");

    /// `None` unless a Service can have these names and this port.
    pub fn new(namespace: &str, name: &str, port: u16) -> Option<Self> {
        (is_dns_label(namespace) && is_dns_label(name) && port > 0).then(|| Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            port,
        })
    }

    /// The Service's namespace.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Its name in the proxy's URL. RBAC and admission see this in place of the Service's name.
    pub fn proxy_name(&self) -> String {
        format!("https:{}:{}", self.name, self.port)
    }
}

impl fmt::Display for ServicePort {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}:{}", self.namespace, self.name, self.port)
    }
}
