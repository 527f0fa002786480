//! The settings that an endpoint has loaded, kept so that they can be compared with a file.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use crate::callers::Digest;
use crate::file;

/// One section for one cluster, with the files that it names and the cluster's `callers`.
#[derive(Debug)]
pub struct LoadedSettings {
    pub(super) section: Arc<Value>,
    pub(super) files: Arc<Value>,
    pub(super) callers: Value,
    pub(super) section_names: Vec<String>,
}

impl LoadedSettings {
    /// The same for every way of writing these settings down. It is computed only when asked for.
    ///
    /// Functions and commands of different releases compare it, so its input may not change.
    pub fn digest(&self) -> Digest {
        let mut all =
            json!({"section": *self.section, "files": *self.files, "callers": self.callers});
        drop_nulls(&mut all);
        // A section without a value has no settings, as an empty one.
        if let Some(parts) = all.as_object_mut() {
            parts.retain(|_, part| *part != json!({}));
        }
        all.sort_all_objects();
        Digest::of(all.to_string())
    }

    /// The names of all sections that the configuration has for the cluster, sorted.
    pub fn section_names(&self) -> &[String] {
        &self.section_names
    }
}

/// A key without a value reads as one that is left out.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|_, value| !value.is_null());
            map.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// The files that a section and its parts have resolved, by their names as written.
#[derive(Clone, Debug, Default)]
pub(super) struct NamedFiles(Arc<Mutex<BTreeMap<String, Option<Value>>>>);

impl NamedFiles {
    pub(super) fn add(&self, name: &str) {
        self.lock().entry(name.to_owned()).or_default();
    }

    pub(super) fn set_contents(&self, name: &str, contents: Value) {
        self.lock().insert(name.to_owned(), Some(contents));
    }

    /// The contents by name. A file in a format that only its endpoint knows counts by its lines.
    pub(super) fn into_value(self, folder: &Path) -> Value {
        let digest_of_lines = |name: &str| {
            let path = Some(folder.join(name)).filter(|path| path.is_file())?;
            let text = file::read_pem(&path).ok()?;
            Some(Digest::of(text.replace("\r\n", "\n")).to_string())
        };
        let files = std::mem::take(&mut *self.lock()).into_iter().map(|(name, contents)| {
            let contents = contents.unwrap_or_else(|| digest_of_lines(&name).into());
            (name, contents)
        });
        files.collect()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Option<Value>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
