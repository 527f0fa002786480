//! A YAML or JSON file as a value, and the way back from a place in that value to its line.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::place::Place;
use crate::file;
use crate::yaml::{self, Node};

/// What is wrong with the configuration, as `file:line: path: problem`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub(crate) fn new(message: String) -> Self {
        Self(message)
    }

    /// The same error, saying which of a file's objects it is in.
    #[cfg(feature = "unstable")]
    #[must_use]
    pub fn with_subject(self, subject: &str) -> Self {
        Self(format!("{} (in {subject})", self.0))
    }
}

#[derive(Debug, Default)]
pub(super) struct Document {
    pub(super) value: Value,
    file: PathBuf,
    /// The file's content, with lines.
    root: Node,
    has_text: bool,
    /// Where the only section of `value` stands in the file, if that has an upstream's format.
    section_place: Option<Place>,
    /// Only a section's reader knows which settings are files, so they are noted as it asks for them.
    named_files: Mutex<BTreeSet<String>>,
}

impl Document {
    pub(super) fn read(file: &Path) -> Result<Self, ConfigError> {
        Self::parse(file, &read_text(file)?)
    }

    /// Hands each document of a file that may hold several to `read`, one in memory at a time.
    #[cfg(feature = "unstable")]
    pub(super) fn read_each(
        file: &Path,
        mut read: impl FnMut(Self) -> Result<(), ConfigError>,
    ) -> Result<(), ConfigError> {
        Self::parse_each(file, &read_text(file)?).try_for_each(|document| read(document?))
    }

    pub(super) fn parse(file: &Path, text: &str) -> Result<Self, ConfigError> {
        let mut all = Self::parse_each(file, text).collect::<Result<Vec<_>, _>>()?;
        if all.len() > 1 {
            let (name, count) = (file.display(), all.len());
            return Err(ConfigError(format!("{name}: holds {count} documents, not one")));
        }
        let blank = Self { file: file.into(), has_text: !text.is_empty(), ..Self::default() };
        Ok(all.pop().unwrap_or(blank))
    }

    fn parse_each(file: &Path, text: &str) -> impl Iterator<Item = Result<Self, ConfigError>> {
        let name = file.display();
        yaml::documents(text).map(move |document| {
            let document = document.map_err(|error| ConfigError(format!("{name}:{error}")))?;
            if let Some((line, key)) = document.duplicates.first() {
                return Err(ConfigError(format!("{name}:{line}: duplicate key {key:?}")));
            }
            let (value, root) = (document.root.to_value(), document.root);
            Ok(Self { value, file: file.into(), root, has_text: true, ..Self::default() })
        })
    }

    pub(super) fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }

    pub(super) fn named_files(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.named_files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Only a file of no bytes is empty. One that is all commented out is more likely a mistake.
    pub(super) fn is_empty(&self) -> bool {
        !self.has_text
    }

    pub(super) fn nest_under(&mut self, key: &str, value: Value, written_at: Place) {
        self.value = json!({key: value});
        self.section_place = Some(written_at);
    }

    pub(super) fn at(&self, place: &Place) -> Option<&Value> {
        place.find_in(&self.value)
    }

    /// The keys of the map at `place`, of which there are none if it has no value.
    pub(super) fn keys(&self, place: &Place) -> Result<impl Iterator<Item = &str>, ConfigError> {
        let value = self.at(place).filter(|value| !value.is_null());
        let map =
            value.map(|value| value.as_object().ok_or_else(|| self.error(place, "must be a map")));
        Ok(map.transpose()?.into_iter().flat_map(|map| map.keys().map(String::as_str)))
    }

    pub(super) fn error(&self, place: &Place, problem: impl Display) -> ConfigError {
        let place = match &self.section_place {
            Some(section) => &section.join(&place.without_first(1)),
            None => place,
        };
        let separator = if place.steps().next().is_none() { "" } else { ": " };
        // The line of as much of `place` as exists.
        let (file, line) = (self.file.display(), self.root.nearest(place.steps()).line().max(1));
        ConfigError(format!("{file}:{line}: {place}{separator}{problem}"))
    }
}

fn read_text(path: &Path) -> Result<String, ConfigError> {
    file::read_text(path).map_err(|error| ConfigError(format!("{}: {error}", path.display())))
}
