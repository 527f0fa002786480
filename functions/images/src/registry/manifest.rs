//! Manifests and indexes, as far as Ravelin reads them.

use std::fmt;

use shared::view::Strings;

use crate::error::LookupError;
use crate::reference::Digest;

/// Every type of manifest. Without the two list types, a registry picks one architecture by itself.
pub(super) const ACCEPT: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json";

shared::view! {
    /// An image's manifest, which has `layers`, or an index, which has `manifests`.
    pub(crate) struct Manifest {
        schema_version: u8,
        media_type: String,
        pub(crate) layers: Vec<Descriptor>,
        manifests: Option<Vec<Descriptor>>,
        pub(crate) annotations: Strings,
    }

    /// Its `urls` are never read, since they may name any host.
    pub(crate) struct Descriptor {
        pub(crate) media_type: String,
        pub(crate) artifact_type: String,
        digest: String,
        pub(crate) annotations: Strings,
        pub(crate) platform: Option<Platform>,
    }

    pub(crate) struct Platform {
        os: String,
        architecture: String,
        variant: String,
    }
}

impl Manifest {
    /// Takes schema 1 too, so that the caller can say what is wrong with it.
    pub(super) fn parse(body: &[u8]) -> Result<Self, LookupError> {
        // A runtime might take a document with both lists for another image than Ravelin does.
        let is_valid = |it: &Self| {
            matches!(it.schema_version, 1 | 2) && (it.manifests.is_none() || it.layers.is_empty())
        };
        let manifest = serde_json::from_slice(body).ok().filter(is_valid);
        manifest.ok_or(LookupError::Malformed("a manifest"))
    }

    pub(super) fn is_schema_1(&self) -> bool {
        self.schema_version == 1
    }

    /// What an index lists, or `None` for an image's manifest.
    pub(crate) fn into_children(self) -> Option<Vec<Descriptor>> {
        self.manifests.or_else(|| is_index(&self.media_type).then(Vec::new))
    }
}

impl Descriptor {
    pub(crate) fn digest(&self) -> Result<Digest, LookupError> {
        self.digest.clone().try_into().map_err(|_| LookupError::Malformed("a digest"))
    }

    pub(crate) fn is_index(&self) -> bool {
        is_index(&self.media_type)
    }

    /// BuildKit lists its attestations in an index, under a platform that no node has.
    pub(crate) fn is_build_attestation(&self) -> bool {
        self.platform.as_ref().is_some_and(|it| it.os == "unknown" && it.architecture == "unknown")
    }
}

fn is_index(media_type: &str) -> bool {
    ACCEPT.split(", ").take(2).any(|index| index == media_type)
}

/// Such as `linux/arm/v7`. The index's author chose the words, so only short and plain ones show.
impl fmt::Display for Platform {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let parts = [&self.os, &self.architecture, &self.variant].map(|part| {
            part.chars().filter(char::is_ascii_alphanumeric).take(16).collect::<String>()
        });
        out.write_str(parts.join("/").trim_end_matches('/'))
    }
}
