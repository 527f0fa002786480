//! What a deployment adds to a function: the stack, callers, credentials and operations.

mod callers;
mod cargo_lambda;
mod credentials;
mod metrics;
mod offboard;
mod onboard;
mod operations;
mod own_endpoint;
mod proxy;
mod registrar;
mod registrar_failures;
mod rehearsal;
mod sam_local;
mod stack;
mod steps;

use std::path::{Path, PathBuf};

use harness::environment::config_file;
use harness::process::Process;
use harness::scratch;
use serde_json::{Value, json};
use shared::callers::Digest;

const TOKEN: &str = "rvl_the-path-token-of-a-test";

fn digest(token: &str) -> String {
    Digest::of(token).to_string()
}

/// A configuration with Pod Security's defaults and one cluster, `prod`.
fn prod_config(callers: Value) -> PathBuf {
    config_file(json!({"podSecurity": {}, "clusters": {"prod": {"callers": callers}}}))
}

fn json_file(file: &Path) -> Value {
    serde_json::from_str(&scratch::read(file)).expect("the file is JSON")
}

/// The token and the CA data of a kubeconfig that the harness wrote.
fn secrets_in(kubeconfig: &Path) -> [String; 2] {
    let kubeconfig = json_file(kubeconfig);
    [
        &kubeconfig["users"][0]["user"]["token"],
        &kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"],
    ]
    .map(|value| crate::support::text(value).to_owned())
}

#[track_caller]
fn assert_not_logged(process: &Process, secrets: &[impl AsRef<str>]) {
    let log = process.stdout() + &process.stderr();
    assert!(!log.is_empty(), "there is no log to look through");
    for secret in secrets {
        assert!(!log.contains(secret.as_ref()), "a secret is in the log:\n{log}");
    }
}
