//! Refuses the keys that are neither common ones nor sections.
//!
//! A function knows one section, and the file holds other families' too. It refuses every key that
//! was probably meant for itself, since ignoring that would weaken its verdicts.

use serde_json::Value;

use super::document::{ConfigError, Document};
use super::format::{SectionFormat, Sections};
use super::place::Place;

pub(super) const TOP_LEVEL_KEYS: &[&str] = &["apiVersion", "kind", "callers", "clusters"];
pub(super) const CLUSTER_KEYS: &[&str] = &["context", "callers"];

/// Checks the map at `place`, which may hold the `common` keys beside the sections.
pub(super) fn check_keys(
    document: &Document,
    place: &Place,
    common: &[&str],
    sections: &Sections,
) -> Result<(), ConfigError> {
    let names = sections.known().iter().map(|section| section.name);
    let known: Vec<_> = common.iter().copied().chain(names).collect();
    for key in document.keys(place)?.filter(|key| !known.contains(key)) {
        let place = place.key(key);
        let is_map = document.at(&place).is_some_and(|it| it.is_object() || it.is_null());
        if !matches!(sections, Sections::Own(own) if is_map && !is_reserved(key, own)) {
            let problem = format!("unknown key, expected one of {}", known.join(", "));
            return Err(document.error(&place, problem));
        }
    }
    Ok(())
}

/// Whether a function with the section `own` takes `key` for a mistake, and not for another section:
/// it is close to a key that the function reads, or is a setting of `own` that lost its indentation.
pub fn is_reserved(key: &str, own: &SectionFormat) -> bool {
    let mut read = TOP_LEVEL_KEYS.iter().chain(CLUSTER_KEYS).chain([&own.name]);
    read.any(|name| is_misspelling(key, name))
        || own.schema.parse::<Value>().is_ok_and(|schema| schema["properties"].get(key).is_some())
}

/// Case, hyphens and underscores aside, one slip in a short name or two in a long one.
fn is_misspelling(key: &str, name: &str) -> bool {
    let [key, name] = [key, name].map(|text| text.replace(['-', '_', ' '], "").to_lowercase());
    let slips = if name.len() < 8 { 1 } else { 2 };
    key.len().abs_diff(name.len()) <= slips && strsim::osa_distance(&key, &name) <= slips
}
