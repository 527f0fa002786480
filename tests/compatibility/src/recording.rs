//! Compares what Ravelin does now with what the release did.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use harness::http::Response;
use harness::scratch;
use serde_json::{Value, json};

/// What `recorded/<name>.json` holds.
pub fn recording(name: &str) -> Value {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("recorded/{name}.json"));
    serde_json::from_str(&scratch::read(&file)).expect("a recording is JSON")
}

/// Asserts that `observed` is `recorded/<name>.json`, but for new keys in its maps.
#[track_caller]
pub fn assert_as_recorded(name: &str, observed: &Value) {
    let differences = differences(name, &recording(name), observed);
    if !differences.is_empty() {
        let executable = std::env::current_exe().expect("the executable has a path");
        let copy = executable.with_file_name(format!("observed-{name}.json"));
        std::fs::write(&copy, format!("{observed:#}\n")).expect("the build folder is writable");
        panic!("{}\nThe whole observation is in {}", differences.join("\n"), copy.display());
    }
}

/// One line for each value of `recorded` that `observed` lacks or has changed.
pub fn differences(path: &str, recorded: &Value, observed: &Value) -> Vec<String> {
    match (recorded, observed) {
        (Value::Object(recorded), Value::Object(observed)) => recorded
            .iter()
            .flat_map(|(key, old)| match observed.get(key) {
                Some(new) => differences(&format!("{path}.{key}"), old, new),
                None => vec![format!("{path}.{key} is gone")],
            })
            .collect(),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => (0..old.len())
            .flat_map(|index| differences(&format!("{path}[{index}]"), &old[index], &new[index]))
            .collect(),
        _ if recorded == observed => Vec::new(),
        _ => vec![format!("{path} was {recorded}, and is {observed}")],
    }
}

/// Names as the keys of a map, so that a recording allows more of them.
pub fn set(names: impl IntoIterator<Item = impl Into<String>>) -> Value {
    names.into_iter().map(|name| (name.into(), true)).collect()
}

/// A list as a map from the text at `pointer` in each item, so that a recording allows more items.
#[track_caller]
pub fn keyed(list: &Value, pointer: &str) -> Value {
    let key = |item: &Value| text(item.pointer(pointer).expect("each item has a key")).to_owned();
    items(list).iter().map(|item| (key(item), item.clone())).collect()
}

/// An answer's status and bytes. A patch is taken out and decoded, as its spelling is free.
#[track_caller]
pub fn answer(response: &Response) -> Value {
    let (status, content_type) = (response.status, response.header("content-type"));
    let mut answer = json!({"status": status, "contentType": content_type, "body": response.body});
    if let Some(encoded) = response.json()["response"]["patch"].as_str() {
        let decoded = BASE64_STANDARD.decode(encoded).expect("a patch is base64");
        let mut patch: Value = serde_json::from_slice(&decoded).expect("a patch is JSON");
        patch.sort_all_objects();
        // As text, because a new key in an operation would change the object.
        answer["patch"] = items(&patch).iter().map(Value::to_string).collect();
        answer["body"] = json!(response.body.replace(encoded, "PATCH"));
    }
    answer
}

/// The string that `value` must be.
#[track_caller]
pub fn text(value: &Value) -> &str {
    let Some(text) = value.as_str() else { panic!("{value} is no string") };
    text
}

/// The list that `value` must be.
#[track_caller]
pub fn items(value: &Value) -> &[Value] {
    let Some(items) = value.as_array() else { panic!("{value} is no list") };
    items
}

/// The entries of a map, of which anything else has none.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
