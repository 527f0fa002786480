//! Lists of a live cluster, read a page at a time so that memory does not grow with the cluster.

use std::collections::BTreeMap;
use std::time::Duration;

use kube::api::{ListMeta, ListParams};
use kube::core::Request;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use shared::causes::with_causes;
use shared::cluster::request_with_retries;
use shared::view::{Metadata, StringMap};

const PAGE_SIZE: u32 = 250;
/// Longer than the minute after which an apiserver gives up by itself.
const CALL_TIMEOUT: Duration = Duration::from_secs(65);
pub const NAMESPACES: &str = "/api/v1/namespaces";

/// The pages of one collection.
pub struct Pages<'a> {
    client: &'a kube::Client,
    collection: Request,
    /// `None` after the last page.
    next: Option<ListParams>,
}

#[derive(Deserialize)]
pub struct Page<T> {
    #[serde(default)]
    pub metadata: ListMeta,
    items: Option<Vec<T>>,
}

#[derive(Deserialize)]
pub struct Namespace {
    pub metadata: Metadata,
}

/// A collection that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {what}: {}", describe(cause))]
pub struct Unreadable {
    what: String,
    cause: anyhow::Error,
}

impl<'a> Pages<'a> {
    pub fn new(client: &'a kube::Client, path: &str) -> Self {
        let next = Some(ListParams::default().limit(PAGE_SIZE));
        Self { client, collection: Request::new(path), next }
    }

    pub async fn next<T: DeserializeOwned>(&mut self) -> kube::Result<Option<Page<T>>> {
        let Some(params) = self.next.take() else { return Ok(None) };
        let request = self.collection.list(&params).map_err(kube::Error::BuildRequest)?;
        let page: Page<T> = request_with_retries(self.client, request, CALL_TIMEOUT).await?;
        let token = page.metadata.continue_.as_deref().filter(|token| !token.is_empty());
        self.next = token.map(|token| params.continue_token(token));
        Ok(Some(page))
    }
}

impl<T> Page<T> {
    pub fn into_items(self) -> Vec<T> {
        self.items.unwrap_or_default()
    }
}

impl Unreadable {
    pub fn new(what: &str, cause: impl Into<anyhow::Error>) -> Self {
        Self { what: what.to_owned(), cause: cause.into() }
    }

    /// Whether the apiserver said that the user may not list it.
    pub fn is_forbidden(&self) -> bool {
        matches!(self.cause.downcast_ref(), Some(kube::Error::Api(status)) if status.code == 403)
    }
}

fn describe(cause: &anyhow::Error) -> String {
    match cause.downcast_ref() {
        Some(kube::Error::Api(status)) => status.message.clone(),
        _ => with_causes(cause.as_ref()),
    }
}

/// Hands each object of the collection at `path`, which errors call `what`, to `visit`.
pub async fn each<T: DeserializeOwned>(
    client: &kube::Client,
    path: &str,
    what: &str,
    mut visit: impl FnMut(T) -> anyhow::Result<()>,
) -> Result<(), Unreadable> {
    let mut pages = Pages::new(client, path);
    let read = async {
        while let Some(page) = pages.next().await? {
            page.into_items().into_iter().try_for_each(&mut visit)?;
        }
        Ok(())
    };
    read.await.map_err(|cause: anyhow::Error| Unreadable::new(what, cause))
}

/// Reads the one object at `path`, which errors call `what`.
pub async fn one<T: DeserializeOwned>(
    client: &kube::Client,
    path: &str,
    what: &str,
) -> Result<T, Unreadable> {
    let request =
        http::Request::get(path).body(Vec::new()).map_err(|it| Unreadable::new(what, it))?;
    request_with_retries(client, request, CALL_TIMEOUT)
        .await
        .map_err(|it| Unreadable::new(what, it))
}

/// Hands every namespace, or just one, to `visit`. `only` is a DNS label.
pub async fn each_namespace<T: DeserializeOwned>(
    client: &kube::Client,
    only: Option<&str>,
    mut visit: impl FnMut(T) -> anyhow::Result<()>,
) -> Result<(), Unreadable> {
    let Some(name) = only else { return each(client, NAMESPACES, "namespaces", visit).await };
    let namespace = one(client, &format!("{NAMESPACES}/{name}"), "namespaces").await?;
    visit(namespace).map_err(|cause| Unreadable::new("namespaces", cause))
}

/// The labels of every namespace, or of just one.
pub async fn namespaces(
    client: &kube::Client,
    only: Option<&str>,
) -> Result<BTreeMap<String, StringMap>, Unreadable> {
    let mut found = BTreeMap::new();
    let add = |Namespace { metadata }| {
        found.insert(metadata.name, metadata.labels.0);
        Ok(())
    };
    each_namespace(client, only, add).await?;
    Ok(found)
}
