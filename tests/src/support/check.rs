//! Inputs for `ravelin check`, and its reports.

use serde_json::{Value, json};

use super::common::text;
use crate::process::{self, Output};
use crate::{cli, scratch};

/// A pod in YAML, whose last lines are those of its container.
pub const POD: &str = "apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: app
      image: app
";
/// The flags that choose the level `baseline`.
pub const BASELINE: &[&str] = &["--level", "baseline"];

/// [`POD`], with this YAML as the value of `privileged`.
pub fn privileged_if(value: &str) -> String {
    format!("{POD}      securityContext: {{privileged: {value}}}\n")
}

/// A Namespace.
pub fn namespace_object(name: &str, labels: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
}

/// These objects as a YAML stream.
pub fn documents(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

/// Runs `ravelin check` on one file, named `in.yaml`, from the folder that holds it.
pub fn check(contents: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    let file = scratch::file("in.yaml", contents);
    let folder = file.parent().expect("a file is in a folder");
    process::run(cli::command().current_dir(folder).args(["check", "in.yaml"]).args(flags))
}

/// The exit code and the JSON report.
pub fn check_json(contents: impl AsRef<[u8]>, flags: &[&str]) -> (i32, Value) {
    let output = check(contents, &[flags, &["--output", "json"]].concat());
    let report = serde_json::from_str(&output.stdout);
    (output.code.expect("it exits"), report.unwrap_or_else(|_| panic!("{}", output.stderr)))
}

/// The list that `value` must be.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// A result's violations, as a denial words them.
pub fn details(result: &Value) -> String {
    let words = |it: &Value| format!("{} ({})", text(&it["reason"]), text(&it["detail"]));
    list(&result["violations"]).iter().map(words).collect::<Vec<_>>().join(", ")
}
