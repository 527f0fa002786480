//! A whole configuration, and the settings that it gives each cluster.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::document::{ConfigError, Document};
use super::format::Sections;
use super::header;
use super::keys::{CLUSTER_KEYS, KeyCheck, TOP_LEVEL_KEYS};
use super::loaded::LoadedSettings;
use super::place::Place;
use super::section::Section;
use crate::callers::Callers;
use crate::names::is_dns_label;
use crate::quote::Quoted;

/// The cluster of a URL that names none, and the only one when the file lists none.
pub const DEFAULT_CLUSTER: &str = "default";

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

    /// Like [`load`](Self::load), but it goes on past a bad key, and gives every problem that it
    /// met. A setting at fault is left at its default, so the result is only fit to be checked.
    pub fn inspect(
        path: &Path,
        sections: &Sections,
    ) -> Result<(Self, Vec<ConfigError>), ConfigError> {
        Self::with_problems(Document::read(path)?, sections)
    }

    /// The files that the sections read so far refer to, as they are written there.
    pub fn named_files(&self) -> Vec<String> {
        self.top_level.document.named_files().iter().cloned().collect()
    }

    fn new(document: Document, sections: &Sections) -> Result<Self, ConfigError> {
        let (configuration, problems) = Self::with_problems(document, sections)?;
        problems.into_iter().next().map_or(Ok(configuration), Err)
    }

    fn with_problems(
        mut document: Document,
        sections: &Sections,
    ) -> Result<(Self, Vec<ConfigError>), ConfigError> {
        header::to_current_format(&mut document, sections)?;
        let document = Arc::new(document);
        let root = Place::default();
        let mut keys = KeyCheck::new(&document, sections);
        let mut problems = keys.check(&root, TOP_LEVEL_KEYS);
        let top_level =
            ClusterConfig::new(DEFAULT_CLUSTER, &document, vec![root.clone()], &mut problems);

        let listing = root.key("clusters");
        let mut clusters = Vec::new();
        if document.at(&listing).is_none() {
            clusters.push(top_level.clone());
        }
        let names = document.keys(&listing).map_err(|error| problems.push(error));
        for name in names.into_iter().flatten() {
            let place = listing.key(name);
            if !is_dns_label(name) {
                problems.push(document.error(&place, "a cluster's name must be a DNS label"));
            }
            problems.extend(keys.check(&place, CLUSTER_KEYS));
            let layers = vec![root.clone(), place];
            clusters.push(ClusterConfig::new(name, &document, layers, &mut problems));
        }
        problems.extend(reused_tokens(&clusters));
        Ok((Self { clusters, top_level }, problems))
    }
}

impl ClusterConfig {
    fn new(
        name: &str,
        document: &Arc<Document>,
        layers: Vec<Place>,
        problems: &mut Vec<ConfigError>,
    ) -> Self {
        let mut cluster = Self {
            name: name.to_owned(),
            context: None,
            callers: Callers::default(),
            document: Arc::clone(document),
            layers,
        };
        cluster.context = cluster.setting("context", problems);
        cluster.callers = cluster.setting("callers", problems);
        cluster
    }

    fn setting<T: DeserializeOwned + Default>(
        &self,
        key: &str,
        problems: &mut Vec<ConfigError>,
    ) -> T {
        let parsed = self.section(key).map(|section| section.parse());
        parsed
            .and_then(|parsed| parsed.map_err(|error| problems.push(error)).ok())
            .unwrap_or_default()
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

    /// Whether this cluster replaces the top level's list under `key` in `section` by its own.
    #[cfg(feature = "unstable")]
    pub fn has_own_list(&self, section: &str, key: &str) -> bool {
        self.overrides(section).is_some_and(|own| own[key].is_array())
    }

    /// What this cluster lays over the top-level section `key`. Two clusters of one configuration
    /// for which this is equal have the same section.
    pub(crate) fn overrides(&self, key: &str) -> Option<&Value> {
        self.document.at(self.layers.get(1)?)?.get(key)
    }

    /// What an endpoint runs with, once it has read `section`.
    pub(crate) fn loaded(&self, section: Section) -> LoadedSettings {
        let (section, files) = section.into_values();
        self.with_own_keys(section.into(), files.into())
    }

    /// Like [`loaded`](Self::loaded), when another cluster has read the same section.
    pub(crate) fn loaded_like(&self, other: &LoadedSettings) -> LoadedSettings {
        self.with_own_keys(Arc::clone(&other.section), Arc::clone(&other.files))
    }

    fn with_own_keys(&self, section: Arc<Value>, files: Arc<Value>) -> LoadedSettings {
        let callers = self.section_or_empty("callers").into_values().0;
        let keys = self.layers.iter().filter_map(|layer| self.document.keys(layer).ok()).flatten();
        let is_section = |key: &&str| !TOP_LEVEL_KEYS.contains(key) && !CLUSTER_KEYS.contains(key);
        let names: BTreeSet<_> = keys.filter(is_section).collect();
        let section_names = names.into_iter().map(str::to_owned).collect();
        LoadedSettings { section, files, callers, section_names }
    }
}

/// A token opens one cluster, in one role: a path token leaks, and must not unlock anything else.
fn reused_tokens(clusters: &[ClusterConfig]) -> Vec<ConfigError> {
    let (mut owners, mut problems) = (HashMap::new(), Vec::new());
    for cluster in clusters {
        let Some(section) = cluster.section("callers") else { continue };
        let Callers { path_tokens, bearer_tokens, .. } = &cluster.callers;
        for (key, digests) in [("pathTokens", path_tokens), ("bearerTokens", bearer_tokens)] {
            for (index, digest) in digests.iter().enumerate() {
                if let Some((other, other_key)) = owners.insert(digest, (&cluster.name, key)) {
                    let other = Quoted(other);
                    let problem = format!("already in the {other_key} of cluster {other}");
                    problems.push(section.invalid(&format!("{key}[{index}]"), problem));
                }
            }
        }
    }
    problems
}
