//! Manifests and indexes, as far as Ravelin reads them.

use std::fmt;

use serde_json::Value;
use shared::view::Strings;

use crate::error::LookupError;
use crate::limits::MAX_MANIFEST_ENTRIES;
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

    /// A layer, or an item of an index. Its `urls` are never read, since they may name any host.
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
        if body.iter().filter(|byte| b",{[".contains(byte)).count() > MAX_MANIFEST_ENTRIES {
            return Err(LookupError::TooMany(MAX_MANIFEST_ENTRIES, "entries in a manifest"));
        }
        if serde_json::from_slice(body).ok().is_none_or(|json| has_misspelt_key(&json)) {
            return Err(LookupError::Malformed("a manifest"));
        }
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

/// Whether a key differs from one that is read here in its case alone. A runtime written in Go reads
/// `Manifests` in place of `manifests`, and would so run an image that was never looked at.
fn has_misspelt_key(json: &Value) -> bool {
    const KEYS: &str = "schemaVersion mediaType artifactType layers manifests digest platform os architecture variant";
    // Go also folds these two into ASCII.
    let is_misspelt = |key: &str| {
        let folded = key.replace('\u{17f}', "s").replace('\u{212a}', "k");
        KEYS.split(' ').any(|known| known != key && known.eq_ignore_ascii_case(&folded))
    };
    match json {
        Value::Array(items) => items.iter().any(has_misspelt_key),
        Value::Object(fields) => fields.iter().any(|(key, value)| {
            is_misspelt(key) || key != "annotations" && has_misspelt_key(value)
        }),
        _ => false,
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

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(rest: &str) -> Option<LookupError> {
        Manifest::parse(format!(r#"{{"schemaVersion": 2, {rest}}}"#).as_bytes()).err()
    }

    #[test]
    fn a_key_that_go_would_read_in_place_of_ours_is_refused() {
        assert_eq!(parse(r#""manifests": [{"annotations": {"OS": "a"}, "Other": 1}]"#), None);
        for rest in [
            r#""manifests": [], "Manifests": [{}]"#,
            r#""manifests": [], "manife\u017fts": [{}]"#,
            r#""manifests": [], "manifests": [{}]"#,
            r#""manifests": [{"digest": "a", "DIGEST": "b"}]"#,
            r#""manifests": [{"platform": {"os": "unknown", "OS": "linux"}}]"#,
        ] {
            assert_eq!(parse(rest), Some(LookupError::Malformed("a manifest")), "{rest}");
        }
    }

    #[test]
    fn many_small_entries_are_refused_before_they_are_read() {
        let error = parse(&format!(r#""layers": [{}{{}}]"#, "{},".repeat(1_000_000)));
        assert!(matches!(error, Some(LookupError::TooMany(MAX_MANIFEST_ENTRIES, _))), "{error:?}");
    }
}
