//! One plugin's settings in an apiserver's `AdmissionConfiguration`.

use super::document::{ConfigError, Document};
use super::format::UpstreamFormat;
use super::place::Place;

/// The file that an apiserver's `--admission-control-config-file` names.
pub(super) const LIST: UpstreamFormat = UpstreamFormat::new(
    "AdmissionConfiguration",
    &["apiserver.config.k8s.io/v1", "apiserver.k8s.io/v1alpha1"],
);

/// Where the settings of the plugin `name` stand. If they have a file of their own, that replaces
/// `document`. As for an apiserver, the first entry counts, and `configuration` wins over `path`.
pub(super) fn follow(document: &mut Document, name: &str) -> Result<Place, ConfigError> {
    let list = Place::default().key("plugins");
    let mut entries = document.value["plugins"].as_array().into_iter().flatten().enumerate();
    let Some((index, entry)) = entries.find(|(_, entry)| entry["name"] == name) else {
        return Err(document.error(&list, format!("has no entry with the name {name}")));
    };
    let place = list.index(index);
    if !entry["configuration"].is_null() {
        return Ok(place.key("configuration"));
    }
    let Some(path) = entry["path"].as_str().filter(|path| !path.is_empty()) else {
        return Err(document.error(&place, "needs configuration or path"));
    };
    let named = Document::read(&document.folder().join(path))
        .map_err(|error| document.error(&place.key("path"), error))?;
    named.named_files().insert(path.to_owned());
    *document = named;
    Ok(Place::default())
}
