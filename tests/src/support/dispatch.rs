//! Configurations and requests for the dispatcher.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::common::{kubeconfig_for, text};
use crate::environment::config_file;
use crate::webhooks::{Call, configuration, dispatch_section};
use crate::{Emulator, Environment, Review, Server, fault, programs};

/// The validating dispatcher's path.
pub const VALIDATE: &str = "/dispatch/validate";
/// The mutating dispatcher's path.
pub const MUTATE: &str = "/dispatch/mutate";
/// Each stage of admission, with its path.
pub const STAGES: [(&str, &str); 2] = [("Validating", VALIDATE), ("Mutating", MUTATE)];

/// `entry` with further fields.
pub fn with(mut entry: Value, fields: Value) -> Value {
    for (key, value) in fields.as_object().expect("the fields are a map") {
        entry[key] = value.clone();
    }
    entry
}

/// `entry`, failing open.
pub fn ignoring(entry: Value) -> Value {
    with(entry, json!({"failurePolicy": "Ignore"}))
}

/// The `dispatch` section for these hooks.
pub fn section(validating: &[Value], mutating: &[Value]) -> Value {
    dispatch_section(&[
        configuration("Validating", "checks", validating),
        configuration("Mutating", "changes", mutating),
    ])
}

/// A configuration file with this `dispatch` section.
pub fn config(section: &Value) -> PathBuf {
    config_file(json!({"dispatch": section, "callers": {"trustNetwork": true}}))
}

/// `ravelin serve`, without a cluster behind it.
pub fn serve(section: &Value) -> Server {
    Server::on(&kubeconfig_for(&fault::dead_address())).config(&config(section)).start_unready()
}

/// The function for `path`, under the emulator.
pub fn function(path: &str, section: &Value, environment: Environment) -> Emulator {
    let binary = programs::binary(&path[1..].replace('/', "-"));
    Emulator::start(&binary, &environment.config(&config(section)))
}

/// A ConfigMap with one key.
pub fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"a": "1"}})
}

/// The creation of a ConfigMap in the namespace `shop`.
pub fn creation() -> Review {
    Review::create("shop", config_map("settings"))
}

/// The decoded patch that `verdict` must have.
pub fn patch_of(verdict: &Value) -> Value {
    let patch = BASE64_STANDARD.decode(text(&verdict["patch"])).expect("a patch is base64");
    serde_json::from_slice(&patch).expect("a patch is JSON")
}

/// The paths of these calls, separated by spaces.
pub fn paths(calls: &[Call]) -> String {
    calls.iter().map(|call| call.path.as_str()).collect::<Vec<_>>().join(" ")
}
