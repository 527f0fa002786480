//! TOML as a JSON value, so that it is read as an included YAML file is.

use std::path::Path;

use serde_json::Value;

use crate::exit::usage;

pub fn parse_toml(path: &Path, text: &str) -> anyhow::Result<Value> {
    toml::from_str(text).map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        usage(format!("{}:{line}: {}", path.display(), error.message()))
    })
}
