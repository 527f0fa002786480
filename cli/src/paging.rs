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
/// How often one page is asked for with a new token.
const MAX_RENEWALS: usize = 3;
pub const NAMESPACES: &str = "/api/v1/namespaces";

/// The pages of one collection.
pub struct Pages<'a> {
    client: &'a kube::Client,
    collection: Request,
    /// `None` after the last page.
    next: Option<ListParams>,
    /// Whether every page must show the same moment.
    is_snapshot: bool,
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
    /// A list that outlasts its token goes on where it was, with the objects as they are by then.
    pub fn new(client: &'a kube::Client, path: &str) -> Self {
        let next = Some(ListParams::default().limit(PAGE_SIZE));
        Self { client, collection: Request::new(path), next, is_snapshot: false }
    }

    /// A list that fails if it outlasts its token. A watch would miss changes to its earlier pages.
    pub fn snapshot(client: &'a kube::Client, path: &str) -> Self {
        Self { is_snapshot: true, ..Self::new(client, path) }
    }

    pub async fn next<T: DeserializeOwned>(&mut self) -> kube::Result<Option<Page<T>>> {
        let Some(mut params) = self.next.take() else { return Ok(None) };
        let mut renewals_left = if self.is_snapshot { 0 } else { MAX_RENEWALS };
        let page: Page<T> = loop {
            let request = self.collection.list(&params).map_err(kube::Error::BuildRequest)?;
            let reply = request_with_retries(self.client, request, CALL_TIMEOUT).await;
            match reply.as_ref().err().and_then(renewed_token) {
                Some(token) if renewals_left > 0 => params = params.continue_token(token),
                _ => break reply?,
            }
            renewals_left -= 1;
        };
        let token = page.metadata.continue_.as_deref().filter(|token| !token.is_empty());
        self.next = token.map(|token| params.continue_token(token));
        Ok(Some(page))
    }
}

/// An apiserver that has forgotten the moment at which a list began offers a token for the rest.
fn renewed_token(error: &kube::Error) -> Option<&str> {
    let kube::Error::Api(status) = error else { return None };
    let token = status.metadata.as_ref()?.continue_.as_deref()?;
    (status.code == 410 && !token.is_empty()).then_some(token)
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
        Some(kube::Error::Service(cause)) => with_causes(&**cause),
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
