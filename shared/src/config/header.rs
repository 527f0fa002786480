//! A file's `apiVersion` and `kind`.

use serde_json::{Map, Value, json};

use super::document::{ConfigError, Document};
use super::format::{Sections, UpstreamFormat};
use super::place::Place;

const OWN: UpstreamFormat = UpstreamFormat::new("Configuration", &["ravelin/v1"]);

/// Checks the header, and rewrites an empty file or an upstream's format as ours.
pub(super) fn to_current_format(
    document: &mut Document,
    sections: &Sections,
) -> Result<(), ConfigError> {
    let upstreams = || sections.known().iter().filter_map(|it| Some((it.name, it.upstream?)));
    if document.is_empty() {
        document.value = upstreams().map(|(section, _)| (section, json!({}))).collect();
        return Ok(());
    }
    let root = Place::default();
    if !document.value.is_object() {
        return Err(document.error(&root, "must be a map with apiVersion and kind"));
    }

    let header = |key| document.value[key].as_str().unwrap_or_default();
    let (kind, api_version) = (header("kind"), header("apiVersion"));
    let upstream = upstreams().find(|(_, format)| format.kind == kind);
    let format = upstream.map_or(OWN, |(_, format)| format);
    if format.kind != kind {
        let kinds: Vec<_> = [OWN.kind].into_iter().chain(upstreams().map(|it| it.1.kind)).collect();
        return Err(document.error(&root.key("kind"), format!("must be {}", kinds.join(" or "))));
    }
    if !format.api_versions.contains(&api_version) {
        let problem = format!("must be {} for a {kind}", format.api_versions.join(" or "));
        return Err(document.error(&root.key("apiVersion"), problem));
    }
    if let Some((section, _)) = upstream {
        let mut settings: Map<_, _> = document.value.as_object().cloned().unwrap_or_default();
        settings.retain(|key, _| key != "apiVersion" && key != "kind");
        document.nest_under(section, Value::Object(settings));
    }
    Ok(())
}
