//! A file of manifests, for the YAML reader and for `ravelin check` in each of its formats.

use std::fs;
use std::sync::LazyLock;

use serde_json::Value;
use shared::yaml;
use tempfile::NamedTempFile;

use crate::pipeline;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

pub fn run(input: &[u8]) {
    let Ok(text) = shared::file::read_text_from(input) else { return };
    let (mut must_fail, lines) = (false, 1..=text.split('\n').count() + 1);
    for document in yaml::documents(&text) {
        match document {
            Ok(document) => {
                let value = document.root.to_value();
                assert_eq!(read_json(&value.to_string()), value);
                must_fail |= is_pod(&value) && pipeline::is_privileged(&value);
            }
            Err(error) => {
                assert!(lines.contains(&error.line), "{error}");
                must_fail = true;
            }
        }
    }
    // kubectl reads JSON as JSON, so the reader may refuse none. Numbers may change their type.
    if let Ok(json @ Value::Object(_)) = serde_json::from_str(&text) {
        assert_eq!(without_numbers(read_json(&text)), without_numbers(json));
    }

    fs::write(FILE.path(), input).unwrap();
    let format = ["text", "json", "sarif", "junit"][input.len() % 4];
    let config = format!("--config={}/check.yaml", pipeline::CONFIG);
    let file = FILE.path().to_str().unwrap();
    let arguments = ["ravelin", "check", &config, "-o", format, file];
    let outcome = pipeline::block_on(ravelin::run_arguments(&pipeline::CATALOG, &arguments));
    assert!(!(must_fail && outcome.is_ok()), "the check passed");
}

fn read_json(json: &str) -> Value {
    match yaml::documents(json).collect::<Result<Vec<_>, _>>() {
        Ok(documents) => {
            assert_eq!(documents.len(), 1);
            documents[0].root.to_value()
        }
        Err(error) if error.problem.starts_with("nested more") => json.parse().unwrap(),
        Err(error) => panic!("JSON is refused: {error}"),
    }
}

fn is_pod(object: &Value) -> bool {
    object["apiVersion"] == "v1" && object["kind"] == "Pod" && object["items"].is_null()
}

fn without_numbers(value: Value) -> Value {
    match value {
        Value::Number(_) => 0.into(),
        Value::Array(items) => items.into_iter().map(without_numbers).collect(),
        Value::Object(map) => map.into_iter().map(|(key, it)| (key, without_numbers(it))).collect(),
        other => other,
    }
}
