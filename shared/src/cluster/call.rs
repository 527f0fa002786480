//! API calls as values.

use std::fmt;

use aws_smithy_http::query::fmt_string as percent_encode;
use bytes::Bytes;
use http::Method;
use serde_json::Value;
use tokio::time::Instant;

/// The objects in one reply to a list, as kubectl asks for.
const PAGE_SIZE: usize = 500;

/// A collection in the API, or a subresource of its objects. It displays as in an RBAC rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// Empty for the core group.
    pub group: &'static str,
    /// Such as `v1`.
    pub version: &'static str,
    /// Such as `pods`.
    pub plural: &'static str,
    /// Such as `status`.
    pub subresource: Option<&'static str>,
}

impl Resource {
    /// Core `configmaps`.
    pub const CONFIG_MAPS: Self = Self::new("", "v1", "configmaps");
    /// Core `namespaces`.
    pub const NAMESPACES: Self = Self::new("", "v1", "namespaces");
    /// Core `pods`.
    pub const PODS: Self = Self::new("", "v1", "pods");

    pub(crate) const ACCESS_REVIEWS: Self =
        Self::new("authorization.k8s.io", "v1", "selfsubjectaccessreviews");

    /// Any other collection.
    pub const fn new(group: &'static str, version: &'static str, plural: &'static str) -> Self {
        Self { group, version, plural, subresource: None }
    }

    /// A subresource of this collection's objects.
    #[must_use]
    pub const fn sub(self, subresource: &'static str) -> Self {
        Self { subresource: Some(subresource), ..self }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.plural)?;
        self.subresource.map_or(Ok(()), |subresource| write!(out, "/{subresource}"))
    }
}

/// A POST of JSON to a Service.
#[derive(Debug)]
pub struct ServicePost {
    /// The path from its first slash on, with the query. It goes into a URL as it is.
    pub path_and_query: String,
    /// What is sent.
    pub body: Bytes,
    /// A longer reply is an error.
    pub max_reply_bytes: usize,
}

/// One API call. Its names have been validated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// PATCH is a JSON Patch if the body is a list, and otherwise a JSON merge patch.
    pub method: Method,
    /// The collection.
    pub resource: Resource,
    /// `None` for a cluster-scoped collection, or for a list across namespaces.
    pub namespace: Option<&'a str>,
    /// `None` for the whole collection.
    pub name: Option<&'a str>,
    /// What narrows a list.
    pub label_selector: Option<&'a str>,
    /// Where a list goes on, after its first page.
    pub(crate) continue_token: Option<&'a str>,
    /// What is sent.
    pub body: Option<&'a Value>,
    /// What is sent in place of `body`, for the apiserver to pass on to a Service.
    pub proxied: Option<&'a ServicePost>,
    /// When the caller gives up.
    pub(crate) deadline: Option<Instant>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(method: Method, resource: Resource, namespace: Option<&'a str>) -> Self {
        Self {
            method,
            resource,
            namespace,
            name: None,
            label_selector: None,
            continue_token: None,
            body: None,
            proxied: None,
            deadline: None,
        }
    }

    /// Whether it may be made on a dry run, and twice at once.
    pub(crate) fn changes_nothing(&self) -> bool {
        self.method == Method::GET || self.resource == Resource::ACCESS_REVIEWS
    }

    pub(super) fn is_list(&self) -> bool {
        self.method == Method::GET && self.name.is_none()
    }

    pub(super) fn to_request(&self) -> http::Result<http::Request<kube::client::Body>> {
        let Resource { group, version, plural, subresource } = self.resource;
        let mut segments = if group.is_empty() { vec!["/api"] } else { vec!["/apis", group] };
        segments.push(version);
        segments.extend(self.namespace.into_iter().flat_map(|name| ["namespaces", name]));
        segments.extend([Some(plural), self.name, subresource].into_iter().flatten());
        let mut uri = segments.join("/");
        if self.is_list() {
            uri += &format!("?limit={PAGE_SIZE}");
            let options =
                [("labelSelector", self.label_selector), ("continue", self.continue_token)];
            for (name, value) in options {
                uri.extend(value.map(|value| format!("&{name}={}", percent_encode(value))));
            }
        }
        let body = match self.proxied {
            Some(post) => {
                uri += &post.path_and_query;
                post.body.clone()
            }
            None => self.body.map(|body| body.to_string().into()).unwrap_or_default(),
        };
        let content_type = match self.method {
            Method::PATCH if self.body.is_some_and(Value::is_array) => {
                "application/json-patch+json"
            }
            Method::PATCH => "application/merge-patch+json",
            _ => "application/json",
        };
        http::Request::builder()
            .method(&self.method)
            .uri(uri)
            .header(http::header::ACCEPT, "application/json")
            .header(http::header::CONTENT_TYPE, content_type)
            .body(body.into())
    }
}
