//! A whole configuration, and the settings that it gives each cluster.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::document::{ConfigError, Document};
use super::format::Sections;
use super::header;
use super::keys::{CLUSTER_KEYS, KeyCheck, TOP_LEVEL_KEYS};
use super::place::Place;
use super::section::Section;
use crate::callers::Callers;
use crate::names::is_dns_label;
use crate::quote::Quoted;

/// The cluster of a URL that names none, and the only one when the file lists none.
pub(crate) const DEFAULT_CLUSTER: &str = "default";

/// A configuration whose common keys are valid. Sections are checked by whoever reads them.
#[derive(Debug)]
pub struct Configuration {
    clusters: Vec<ClusterConfig>,
    top_level: ClusterConfig,
}

/// The settings of one cluster: the top-level ones, with its own laid over them.
#[derive(Clone, Debug)]
pub struct ClusterConfig {
    /// The name in URLs and logs.
    pub name: String,
    /// Its kubeconfig context, or `None` for the current one.
    pub context: Option<String>,
    /// Who may call on its behalf.
    pub callers: Callers,
    document: Arc<Document>,
    /// Where its settings stand in the file, from the general to the specific.
    layers: Vec<Place>,
}

impl Configuration {
    /// Reads the file at `path`. With none, only the sections that have an upstream format are on.
    pub fn load(path: Option<&Path>, sections: &Sections) -> Result<Self, ConfigError> {
        Self::new(path.map_or_else(|| Ok(Document::default()), Document::read)?, sections)
    }

    /// Like [`load`](Self::load), for YAML or JSON that is already in memory.
    pub fn parse(text: &str, sections: &Sections) -> Result<Self, ConfigError> {
        Self::parse_as(Path::new("configuration"), text, sections)
    }

    /// Like [`parse`](Self::parse), as though `text` stood in `file`.
    pub fn parse_as(file: &Path, text: &str, sections: &Sections) -> Result<Self, ConfigError> {
        Self::new(Document::parse(file, text)?, sections)
    }

    /// Every cluster, by name.
    pub fn clusters(&self) -> &[ClusterConfig] {
        &self.clusters
    }

    /// The settings that every cluster starts from, under the name `default`.
    pub fn top_level(&self) -> &ClusterConfig {
        &self.top_level
    }

    fn new(mut document: Document, sections: &Sections) -> Result<Self, ConfigError> {
        header::to_current_format(&mut document, sections)?;
        let document = Arc::new(document);
        let root = Place::default();
        let mut keys = KeyCheck::new(&document, sections);
        keys.check(&root, TOP_LEVEL_KEYS)?;
        let top_level = ClusterConfig::new(DEFAULT_CLUSTER, &document, vec![root.clone()])?;

        let listing = root.key("clusters");
        if document.at(&listing).is_none() {
            check_tokens(std::slice::from_ref(&top_level))?;
            return Ok(Self { clusters: vec![top_level.clone()], top_level });
        }
        let mut clusters = Vec::new();
        for name in document.keys(&listing)? {
            let place = listing.key(name);
            if !is_dns_label(name) {
                return Err(document.error(&place, "a cluster's name must be a DNS label"));
            }
            keys.check(&place, CLUSTER_KEYS)?;
            clusters.push(ClusterConfig::new(name, &document, vec![root.clone(), place])?);
        }
        check_tokens(&clusters)?;
        Ok(Self { clusters, top_level })
    }
}

impl ClusterConfig {
    fn new(name: &str, document: &Arc<Document>, layers: Vec<Place>) -> Result<Self, ConfigError> {
        let mut cluster = Self {
            name: name.to_owned(),
            context: None,
            callers: Callers::default(),
            document: Arc::clone(document),
            layers,
        };
        let context = cluster.section("context").map(|section| section.parse()).transpose()?;
        let callers = cluster.section("callers").map(|section| section.parse()).transpose()?;
        cluster.context = context.flatten();
        cluster.callers = callers.unwrap_or_default();
        Ok(cluster)
    }

    /// Whether it stands under `clusters`, and is not just the default of a file without that key.
    pub fn is_listed(&self) -> bool {
        self.layers.len() > 1
    }

    /// The settings under `key`, if the file has that key for this cluster.
    pub fn section(&self, key: &str) -> Option<Section<'_>> {
        let places = self.layers.iter().map(|layer| layer.key(key));
        Section::merged(&self.name, &self.document, places)
    }

    /// Like [`section`](Self::section), but a missing one reads as if it had no settings.
    pub fn section_or_empty(&self, key: &str) -> Section<'_> {
        let place = Place::default().key(key);
        self.section(key).unwrap_or_else(|| Section::empty(&self.name, &self.document, place))
    }
}

/// A token opens one cluster, in one role: a path token leaks, and must not unlock anything else.
fn check_tokens(clusters: &[ClusterConfig]) -> Result<(), ConfigError> {
    let mut owners = HashMap::new();
    for cluster in clusters {
        let Some(section) = cluster.section("callers") else { continue };
        let Callers { path_tokens, bearer_tokens, .. } = &cluster.callers;
        for (key, digests) in [("pathTokens", path_tokens), ("bearerTokens", bearer_tokens)] {
            for (index, digest) in digests.iter().enumerate() {
                if let Some((other, other_key)) = owners.insert(digest, (&cluster.name, key)) {
                    let other = Quoted(other);
                    let problem = format!("already in the {other_key} of cluster {other}");
                    return Err(section.invalid(&format!("{key}[{index}]"), problem));
                }
            }
        }
    }
    Ok(())
}
