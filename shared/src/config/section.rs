//! One family's settings.

use std::fmt::Display;
use std::path::PathBuf;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::document::{ConfigError, Document};
use super::loaded::NamedFiles;
use super::place::Place;

/// The settings under one key, for one cluster. Its errors point at the line that is at fault.
#[derive(Debug)]
pub struct Section<'a> {
    value: Value,
    cluster: &'a str,
    document: &'a Document,
    /// The places that were merged, from the general to the specific. Never empty.
    places: Vec<Place>,
    files: NamedFiles,
}

impl<'a> Section<'a> {
    pub(super) fn merged(
        cluster: &'a str,
        document: &'a Document,
        places: impl Iterator<Item = Place>,
    ) -> Option<Self> {
        let mut section = Self {
            value: Value::Null,
            cluster,
            document,
            places: Vec::new(),
            files: NamedFiles::default(),
        };
        for place in places {
            if let Some(value) = document.at(&place) {
                overlay(&mut section.value, value);
                section.places.push(place);
            }
        }
        (!section.places.is_empty()).then_some(section)
    }

    pub(super) fn empty(cluster: &'a str, document: &'a Document, place: Place) -> Self {
        Self {
            value: Value::Null,
            cluster,
            document,
            places: vec![place],
            files: NamedFiles::default(),
        }
    }

    /// The settings, and the contents of the files that were resolved through them.
    pub(super) fn into_values(self) -> (Value, Value) {
        (self.value, self.files.into_value(self.document.folder()))
    }

    /// The settings at `places`, whose files count as this section's.
    #[cfg(feature = "unstable")]
    fn within(&self, places: impl Iterator<Item = Place>) -> Option<Self> {
        let part = Self::merged(self.cluster, self.document, places)?;
        Some(Self { files: self.files.clone(), ..part })
    }

    /// Reads the settings. Declare `T` with [`view!`](crate::view!) and `deny_unknown_fields`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        serde_path_to_error::deserialize(&self.value)
            .map_err(|error| self.error(&Place::from(error.path()), without_value(error.inner())))
    }

    /// The name of the cluster that these settings are for.
    pub fn cluster(&self) -> &str {
        self.cluster
    }

    /// The part under `key`, which may hold dots.
    #[cfg(feature = "unstable")]
    pub fn part(&self, key: &str) -> Option<Self> {
        self.within(self.places.iter().map(|place| place.key(key)))
    }

    /// The items of the list under `key`, of which there are none if it has no value.
    #[cfg(feature = "unstable")]
    pub fn items(&self, key: &str) -> Result<Vec<Self>, ConfigError> {
        let Some(list) = self.part(key) else { return Ok(Vec::new()) };
        let count = list.parse::<Option<Vec<IgnoredAny>>>()?.unwrap_or_default().len();
        // A list is replaced, not merged, so only the last one that is written counts.
        let is_list = |place: &&Place| self.document.at(place).is_some_and(Value::is_array);
        let place = list.places.iter().rfind(is_list);
        let item = |index| self.within(place.map(|at| at.index(index)).into_iter());
        Ok((0..count).filter_map(item).collect())
    }

    /// Hands each YAML or JSON document in a file that a setting names to `read`.
    #[cfg(feature = "unstable")]
    pub fn read_each(
        &self,
        file: &str,
        mut read: impl FnMut(&Section) -> Result<(), ConfigError>,
    ) -> Result<(), ConfigError> {
        let mut contents = Vec::new();
        Document::read_each(&self.resolve(file), |document| {
            let whole = Section::merged(self.cluster, &document, [Place::default()].into_iter());
            whole.iter().try_for_each(&mut read)?;
            contents.push(document.value);
            Ok(())
        })?;
        self.record_contents(file, contents.into());
        Ok(())
    }

    /// Has what was read from a file stand for it in the digest of the settings, in place of its
    /// text, so that its comments and layout do not count.
    #[cfg(feature = "unstable")]
    pub fn record_contents(&self, file: &str, contents: Value) {
        self.files.set_contents(file, contents);
    }

    /// A file that a setting names. A relative path starts at the configuration's own folder.
    ///
    /// The file's text counts among the settings that `ravelin status` compares.
    pub fn resolve(&self, file: &str) -> PathBuf {
        self.document.named_files().insert(file.to_owned());
        self.files.add(file);
        self.document.folder().join(file)
    }

    /// An error about the setting at `path` in this section, such as `exemptions.namespaces[1]`.
    pub fn invalid(&self, path: &str, problem: impl Display) -> ConfigError {
        self.error(&Place::parse(path), problem)
    }

    fn error(&self, within: &Place, problem: impl Display) -> ConfigError {
        let candidates = || self.places.iter().rev().map(|place| place.join(within));
        let written = candidates().find(|place| self.document.at(place).is_some());
        self.document.error(&written.or_else(|| candidates().next()).unwrap_or_default(), problem)
    }
}

/// Text in the wrong place may be a token that was pasted there.
fn without_value(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message
        .strip_prefix("invalid type: string ")
        .and_then(|rest| rest.rsplit_once(", expected "))
    {
        Some((_, expected)) => format!("invalid type: string, expected {expected}"),
        None => message,
    }
}

/// Maps merge key by key; lists and plain values replace; a key without a value changes nothing.
fn overlay(base: &mut Value, over: &Value) {
    match (base, over) {
        (_, Value::Null) => {}
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                overlay(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, _) => *base = over.clone(),
    }
}
