//! A file's `apiVersion` and `kind`.

use serde_json::{Map, Value, json};

use super::document::{ConfigError, Document};
use super::format::{Sections, UpstreamFormat};
use super::place::Place;
use super::plugin;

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
    let with_plugin = upstreams().find_map(|(section, it)| Some((section, it, it.plugin?)));
    let mut formats = vec![OWN];
    formats.extend(upstreams().map(|(_, format)| format));
    formats.extend(with_plugin.map(|_| plugin::LIST));

    let root = Place::default();
    let kind = check(document, &root, &formats)?;
    if let Some((section, format, name)) = with_plugin.filter(|_| kind == plugin::LIST.kind) {
        let place = plugin::follow(document, name)?;
        check(document, &place, &[format])?;
        read_as_section(document, place, section);
    } else if let Some((section, _)) = upstreams().find(|(_, format)| format.kind == kind) {
        read_as_section(document, root, section);
    }
    Ok(())
}

/// The kind of the map at `place`, which must have the header of one of `formats`.
fn check(
    document: &Document,
    place: &Place,
    formats: &[UpstreamFormat],
) -> Result<&'static str, ConfigError> {
    let Some(map) = document.at(place).filter(|value| value.is_object()) else {
        return Err(document.error(place, "must be a map with apiVersion and kind"));
    };
    let Some(format) = formats.iter().find(|format| map["kind"] == format.kind) else {
        let kinds: Vec<_> = formats.iter().map(|format| format.kind).collect();
        return Err(document.error(&place.key("kind"), format!("must be {}", kinds.join(" or "))));
    };
    if !format.api_versions.iter().any(|version| map["apiVersion"] == *version) {
        let problem = format!("must be {} for a {}", format.api_versions.join(" or "), format.kind);
        return Err(document.error(&place.key("apiVersion"), problem));
    }
    Ok(format.kind)
}

fn read_as_section(document: &mut Document, place: Place, section: &str) {
    let mut settings: Map<_, _> =
        document.at(&place).and_then(Value::as_object).cloned().unwrap_or_default();
    settings.retain(|key, _| key != "apiVersion" && key != "kind");
    document.nest_under(section, Value::Object(settings), place);
}
