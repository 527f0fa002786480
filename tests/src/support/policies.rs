//! Policies and their bindings, and a configuration that names them.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::check::documents;
use super::common::merged;
use crate::environment::config_file;
use crate::scratch;

/// Where the `policies` endpoint is served.
pub const POLICIES_PATH: &str = "/policies/validate";
const API_VERSION: &str = "admissionregistration.k8s.io/v1";

/// A rule for the creation of one resource, in the version `v1`.
pub fn creating(group: &str, resource: &str) -> Value {
    json!({"operations": ["CREATE"], "apiGroups": [group], "apiVersions": ["v1"], "resources": [resource]})
}

/// A policy that refuses every new ConfigMap, but for what the merge patch `spec` changes.
pub fn policy(name: &str, spec: Value) -> Value {
    let usual = json!({
        "matchConstraints": {"resourceRules": [creating("", "configmaps")]},
        "validations": [{"expression": "false"}],
    });
    object("ValidatingAdmissionPolicy", name, merged(usual, spec))
}

/// A binding that denies by the policy of its own name, but for what `spec` changes.
pub fn binding(name: &str, spec: Value) -> Value {
    let usual = json!({"policyName": name, "validationActions": ["Deny"]});
    object("ValidatingAdmissionPolicyBinding", name, merged(usual, spec))
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A ConfigMap.
pub fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

/// A configuration whose section names `policies.yaml`, which holds `objects`, and has `more`.
pub fn policies_config(objects: &[Value], more: Value) -> PathBuf {
    let config =
        config_file(json!({"policies": merged(json!({"files": ["policies.yaml"]}), more)}));
    scratch::write(&config.with_file_name("policies.yaml"), documents(objects));
    config
}
