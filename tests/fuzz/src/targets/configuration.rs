//! One file, read as the configuration, as dispatch's webhook configurations and as the game
//! servers' providers. Whatever is refused is refused with the name of the file.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;
use shared::config::{ConfigError, Configuration};
use tempfile::TempDir;

use crate::pipeline::{CATALOG, CONFIG};

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

pub fn run(input: &[u8]) {
    let file = FOLDER.path().join("input");
    fs::write(&file, input).unwrap();
    for section in
        ["dispatch: {webhookConfigurations: [input]}", "gameServers: {providerConfig: input}"]
    {
        let text = format!("{{apiVersion: ravelin/v1, kind: Configuration, {section}}}");
        if let Err(error) = load(&FOLDER.path().join("ravelin.yaml"), &text) {
            assert!(error.to_string().contains("input"), "{error}");
        }
    }

    let Ok(text) = shared::file::read_text_from(input) else { return };
    let mut documents = shared::yaml::documents(&text).flatten();
    if !documents.any(|document| leaves_the_folder(&document.root.to_value()))
        && let Err(error) = load(&Path::new(CONFIG).join("input"), &text)
    {
        assert!(error.to_string().starts_with(CONFIG), "{error}");
    }
}

fn load(file: &Path, text: &str) -> Result<(), ConfigError> {
    let configuration = Configuration::parse_as(file, text, &CATALOG.sections())?;
    for cluster in configuration.clusters() {
        for instance in CATALOG.instances(cluster)? {
            for hook in instance.description.hooks() {
                assert!((1..=30).contains(&hook.timeout_seconds), "{hook:?}");
            }
        }
    }
    Ok(())
}

/// The fuzzer must not choose which of this machine's files are opened.
fn leaves_the_folder(value: &Value) -> bool {
    value.as_object().into_iter().flatten().any(|(key, value)| match key.as_str() {
        "providerConfig" | "webhookConfigurations" => value.to_string().contains('/'),
        _ => leaves_the_folder(value),
    })
}
