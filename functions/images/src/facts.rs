//! What registries and ECR say about images. Facts are cached, and verdicts never are.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::time::Instant;

use crate::cache::Cache;
use crate::ecr::{Ecr, Scan};
use crate::error::LookupError;
use crate::limits::MAX_CANDIDATES;
use crate::reference::{Digest, Repository};
use crate::registry::{Descriptor, RepositoryClient, Resolution};
use crate::settings::{RegistryAccess, Rule};
use crate::signature::{self, Found};

/// A scan for each architecture, or `None` if the registry has no such image.
pub(crate) type Scans = Result<Option<Arc<[Scan]>>, LookupError>;

pub(crate) struct Facts {
    tags: Cache<(Repository, String), Result<Resolution, LookupError>>,
    /// The number is that of the rule, and stands for its keys.
    signers: Cache<(Repository, Digest, usize), Found>,
    scans: Cache<(Repository, Digest), Scans>,
}

/// One repository, and the time until which it may be asked.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) access: &'a RegistryAccess,
    pub(crate) repository: &'a Repository,
    pub(crate) deadline: Instant,
}

impl<'a> Source<'a> {
    fn client(self) -> RepositoryClient<'a> {
        let Self { access, repository, deadline } = self;
        RepositoryClient { registry: &access.registry, path: &repository.path, deadline }
    }

    async fn in_time<T>(
        self,
        lookup: impl Future<Output = Result<T, LookupError>>,
    ) -> Result<T, LookupError> {
        tokio::time::timeout_at(self.deadline, lookup).await.unwrap_or(Err(LookupError::TimedOut))
    }
}

impl Facts {
    pub(crate) fn new(max_age: Duration) -> Self {
        // A tag may move at any moment, so its lookups are only merged.
        let tags = Cache::new(Duration::ZERO);
        Self { tags, signers: Cache::new(max_age), scans: Cache::new(max_age) }
    }

    pub(crate) async fn resolve(
        &self,
        source: Source<'_>,
        tag: &str,
    ) -> Result<Resolution, LookupError> {
        let (key, client) = ((source.repository.clone(), tag.to_owned()), source.client());
        source.in_time(self.tags.get(key, Box::pin(client.resolve(tag)))).await
    }

    pub(crate) async fn signer(&self, source: Source<'_>, digest: &Digest, rule: &Rule) -> Found {
        let key = (source.repository.clone(), digest.clone(), rule.index);
        let search = signature::signer(source.client(), digest, &rule.keys);
        source.in_time(self.signers.get(key, search)).await
    }

    pub(crate) async fn scans(&self, source: Source<'_>, digest: &Digest, ecr: &Ecr) -> Scans {
        let key = (source.repository.clone(), digest.clone());
        source
            .in_time(self.scans.get(key, Box::pin(read_scans(source.client(), ecr, digest))))
            .await
    }
}

/// ECR does not scan an index, and a node may run any of its children.
async fn read_scans(client: RepositoryClient<'_>, ecr: &Ecr, digest: &Digest) -> Scans {
    let Some(manifest) = client.manifest(digest).await? else { return Ok(None) };
    let Some(mut children) = manifest.into_children() else {
        return Ok(Some([ecr.scan(client.path, digest).await?].into()));
    };
    children.retain(|child| !child.is_build_attestation());
    if children.is_empty() {
        return Ok(Some([Scan::unscanned("its index lists no image")].into()));
    }
    if children.len() > MAX_CANDIDATES {
        return Err(LookupError::TooMany(MAX_CANDIDATES, "images in its index"));
    }
    let scans = children.iter().map(|child| read_child_scan(client.path, ecr, child));
    Ok(Some(try_join_all(scans).await?.into()))
}

async fn read_child_scan(path: &str, ecr: &Ecr, child: &Descriptor) -> Result<Scan, LookupError> {
    let scan = if child.is_index() {
        Scan::unscanned("its index lists another index")
    } else {
        ecr.scan(path, &child.digest()?).await?
    };
    Ok(Scan {
        platform: child.platform.as_ref().map(ToString::to_string).unwrap_or_default(),
        ..scan
    })
}
