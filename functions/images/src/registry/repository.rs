//! The calls about one repository: tags, manifests, blobs and referrers.

use bytes::Bytes;
use http::header::{CONTENT_TYPE, LINK};
use http::{HeaderName, Method, StatusCode, Uri};
use tokio::time::Instant;

use super::client::Registry;
use super::host::resolve;
use super::manifest::{ACCEPT, Descriptor, Manifest};
use super::transport::{Reply, Request};
use crate::cache::Fact;
use crate::error::{LookupError, Server};
use crate::limits::{MAX_BLOB_BYTES, MAX_MANIFEST_BYTES, MAX_PAGES, MAX_REFERRERS};
use crate::reference::Digest;

const CONTENT_DIGEST: HeaderName = HeaderName::from_static("docker-content-digest");

/// One review's access to a repository.
#[derive(Clone, Copy)]
pub(crate) struct RepositoryClient<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) path: &'a str,
    /// A retry that cannot end by then is not begun.
    pub(crate) deadline: Instant,
}

/// What a tag stands for.
#[derive(Clone, Debug)]
pub(crate) enum Resolution {
    Found(Digest),
    Unknown,
    Schema1,
}

impl Fact for Resolution {}

impl RepositoryClient<'_> {
    /// Asks with a HEAD, which Docker Hub does not count against its limit.
    pub(crate) async fn resolve(&self, tag: &str) -> Result<Resolution, LookupError> {
        let Some(head) = self.manifest_reply(Method::HEAD, tag).await? else {
            return Ok(Resolution::Unknown);
        };
        let media_type = head.header(CONTENT_TYPE).and_then(|it| it.split(';').next());
        let is_known = ACCEPT.split(", ").any(|known| Some(known) == media_type);
        let digest = head.header(CONTENT_DIGEST).and_then(|it| it.to_owned().try_into().ok());
        if let Some(digest) = digest.filter(|_| is_known) {
            return Ok(Resolution::Found(digest));
        }
        Ok(match self.manifest_reply(Method::GET, tag).await? {
            None => Resolution::Unknown,
            Some(reply) if Manifest::parse(&reply.body)?.is_schema_1() => Resolution::Schema1,
            Some(reply) => Resolution::Found(Digest::of(&reply.body)),
        })
    }

    pub(crate) async fn tagged(&self, tag: &str) -> Result<Option<Manifest>, LookupError> {
        let reply = self.manifest_reply(Method::GET, tag).await?;
        reply.map(|reply| Manifest::parse(&reply.body)).transpose()
    }

    pub(crate) async fn manifest(&self, digest: &Digest) -> Result<Option<Manifest>, LookupError> {
        let reply = self.manifest_reply(Method::GET, digest.as_str()).await?;
        reply.map(|reply| Manifest::parse(&verified(reply.body, digest)?)).transpose()
    }

    /// A blob that a manifest names, so its absence is the registry's fault.
    pub(crate) async fn blob(&self, digest: &Digest) -> Result<Bytes, LookupError> {
        let request = self.request(self.registry.url(self.path, &format!("blobs/{digest}"))?);
        let request = Request { accept: "*/*", max_bytes: MAX_BLOB_BYTES, ..request };
        verified(successful(self.registry.send(self.path, request).await?)?.body, digest)
    }

    /// The manifests that name `digest` as their subject, and that `is_wanted` picks.
    pub(crate) async fn referrers(
        &self,
        digest: &Digest,
        is_wanted: fn(&Descriptor) -> bool,
    ) -> Result<Vec<Descriptor>, LookupError> {
        let wanted = |index: Manifest| {
            let all = index.into_children().ok_or(LookupError::Malformed("a list of referrers"))?;
            Ok(all.into_iter().filter(is_wanted).collect::<Vec<_>>())
        };
        let mut url = self.registry.url(self.path, &format!("referrers/{digest}"))?;
        let mut found = Vec::new();
        for page in 0..MAX_PAGES {
            let outcome = self.registry.send(self.path, self.request(url)).await;
            if page == 0 && lacks_referrers_api(&outcome) {
                let index = self.tagged(&format!("sha256-{}", digest.hex())).await?;
                return index.map_or(Ok(Vec::new()), wanted);
            }
            let reply = successful(outcome?)?;
            found.extend(wanted(Manifest::parse(&reply.body)?)?);
            if found.len() > MAX_REFERRERS {
                return Err(LookupError::TooMany(MAX_REFERRERS, "referrers"));
            }
            match next_page(&reply) {
                Some(target) => url = resolve(&reply.url, target)?,
                None => return Ok(found),
            }
        }
        Err(LookupError::TooMany(MAX_PAGES, "pages of referrers"))
    }

    async fn manifest_reply(
        &self,
        method: Method,
        name: &str,
    ) -> Result<Option<Reply>, LookupError> {
        let request = self.request(self.registry.url(self.path, &format!("manifests/{name}"))?);
        let reply = self.registry.send(self.path, Request { method, ..request }).await?;
        (reply.status != StatusCode::NOT_FOUND).then(|| successful(reply)).transpose()
    }

    fn request(&self, url: Uri) -> Request {
        Request {
            method: Method::GET,
            url,
            accept: ACCEPT,
            authorization: None,
            max_bytes: MAX_MANIFEST_BYTES,
            deadline: self.deadline,
        }
    }
}

/// GitHub's registry redirects the call to a web page.
fn lacks_referrers_api(outcome: &Result<Reply, LookupError>) -> bool {
    match outcome {
        Ok(reply) => matches!(reply.status.as_u16(), 400 | 404 | 405),
        Err(error) => matches!(error, LookupError::UnlistedHost(_)),
    }
}

/// The target of `Link: <target>; rel="next"`.
fn next_page(reply: &Reply) -> Option<&str> {
    let links = reply.header_values(LINK).flat_map(|header| header.split('<'));
    let (target, _) = links.filter_map(|link| link.split_once('>')).find(|(_, parameters)| {
        parameters.replace(['"', ' '], "").to_ascii_lowercase().contains("rel=next")
    })?;
    Some(target)
}

fn successful(reply: Reply) -> Result<Reply, LookupError> {
    match reply.status {
        StatusCode::OK => Ok(reply),
        other => Err(LookupError::Status { server: Server::Registry, code: other.as_u16() }),
    }
}

fn verified(content: Bytes, digest: &Digest) -> Result<Bytes, LookupError> {
    if Digest::of(&content) == *digest { Ok(content) } else { Err(LookupError::WrongDigest) }
}
