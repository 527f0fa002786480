//! Refuses the keys that are neither common ones nor sections.
//!
//! A function that is not told the other families' sections has to guess. It refuses every key that
//! was probably meant for itself, since ignoring that would weaken its verdicts.

use std::collections::HashMap;

use serde_json::Value;

use super::document::{ConfigError, Document};
use super::format::{SectionFormat, Sections};
use super::place::Place;

const CALLERS: &str = "callers";
pub(super) const TOP_LEVEL_KEYS: &[&str] = &["apiVersion", "kind", CALLERS, "clusters"];
pub(super) const CLUSTER_KEYS: &[&str] = &["context", CALLERS];

/// Checks the keys of one document.
pub(super) struct KeyCheck<'a> {
    document: &'a Document,
    sections: &'a Sections,
    /// What [`is_reserved`] said of each key. It parses a schema, and every cluster may repeat a key.
    reserved: HashMap<&'a str, bool>,
}

impl<'a> KeyCheck<'a> {
    pub(super) fn new(document: &'a Document, sections: &'a Sections) -> Self {
        Self { document, sections, reserved: HashMap::new() }
    }

    /// The problems of the map at `place`, which may hold the `common` keys beside the sections.
    pub(super) fn check(&mut self, place: &Place, common: &[&str]) -> Vec<ConfigError> {
        let Self { document, sections, .. } = *self;
        let mut known = common.to_vec();
        if let Sections::Named(_, names) = sections {
            known.extend(names.iter().map(String::as_str));
        }
        for section in sections.known() {
            known.extend((!known.contains(&section.name)).then_some(section.name));
        }
        let keys = match document.keys(place) {
            Ok(keys) => keys,
            Err(error) => return vec![error],
        };
        let mut problems = Vec::new();
        for key in keys.filter(|key| !known.contains(key)) {
            let place = place.key(key);
            if !self.may_be_other_section(key, document.at(&place).unwrap_or(&Value::Null)) {
                let problem = format!("unknown key, expected one of {}", known.join(", "));
                problems.push(document.error(&place, problem));
            }
        }
        problems
    }

    fn may_be_other_section(&mut self, key: &'a str, value: &Value) -> bool {
        let Sections::Own(own) = self.sections else { return false };
        let wraps_what_is_read = [own.name, CALLERS].iter().any(|name| value.get(name).is_some());
        (value.is_object() || value.is_null())
            && !wraps_what_is_read
            && !*self.reserved.entry(key).or_insert_with(|| is_reserved(key, own))
    }
}

/// Whether a function with the section `own` takes `key` for a mistake, and not for another section:
/// it is close to a key that the function reads, or is a setting of `own` that lost its indentation.
pub fn is_reserved(key: &str, own: &SectionFormat) -> bool {
    let plain = |name: &str| name.replace(['-', '_', ' '], "").to_lowercase();
    let written = plain(key);
    let mut read = TOP_LEVEL_KEYS.iter().chain(CLUSTER_KEYS).chain([&own.name]);
    read.any(|name| is_misspelling(&written, &plain(name)))
        || [own.name, CALLERS].iter().any(|name| written.contains(&plain(name)))
        || own.schema.parse::<Value>().is_ok_and(|schema| schema["properties"].get(key).is_some())
}

/// One slip in a short name, or two in a long one.
fn is_misspelling(key: &str, name: &str) -> bool {
    let slips = if name.len() < 8 { 1 } else { 2 };
    key.len().abs_diff(name.len()) <= slips && strsim::osa_distance(key, name) <= slips
}
