//! Kubeconfigs, proxies and certificates that kubectl accepts, in commands and in secrets.

mod certificates;
mod files;
mod long_lists;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use harness::process::{self, Output};
use harness::support::onboard::with_cluster_settings;
use harness::{Cluster, Endpoint, cli, scratch};
use serde_json::{Value, json};

use crate::support::*;

fn admin() -> Value {
    scratch::read(shared_cluster().admin_kubeconfig()).parse().expect("it is JSON")
}

fn with_user(user: Value) -> PathBuf {
    let mut kubeconfig = admin();
    kubeconfig["users"][0]["user"] = user;
    scratch::file("kubeconfig", kubeconfig.to_string())
}

/// Scans the namespace `default`, with this value of `KUBECONFIG` and these other variables.
fn scan(kubeconfig: impl AsRef<OsStr>, environment: &[(&str, &str)]) -> Output {
    let mut command = cli::command();
    command.env("KUBECONFIG", kubeconfig).envs(environment.iter().copied());
    process::run(command.args(["scan", "-n", "default"]))
}

#[track_caller]
fn assert_scanned(output: Output) {
    assert_mentions(&output.success(), "\ndefault ");
}

/// Asserts that a command can use `kubeconfig`, and that a function can as its secret.
#[track_caller]
fn assert_works_everywhere(cluster: &Cluster, kubeconfig: &Path) {
    assert_scanned(scan(kubeconfig, &[]));
    let namespace = cluster.namespace(&[(ENFORCE, "baseline")]);
    assert_violation(&function(&from_secret(kubeconfig)).review(PATH, &privileged(&namespace)));
}
