//! The token folders and the secrets of `ravelin onboard`.

use std::fs;
use std::path::{Path, PathBuf};

use compatibility::fixtures::{BEARER_TOKEN, PATH_TOKEN, input, unreachable_cluster};
use harness::{cli, process, scratch};

/// A folder in which the release has onboarded `prod`.
fn onboarded() -> PathBuf {
    let folder = scratch::folder("stack");
    fs::create_dir_all(folder.join(".ravelin/prod")).expect("the folder is writable");
    scratch::write(&folder.join("ravelin.yaml"), scratch::read(&input("onboarded.yaml")));
    scratch::write(&folder.join(".ravelin/prod/path-token"), format!("{PATH_TOKEN}\n"));
    scratch::write(&folder.join(".ravelin/prod/bearer-token"), format!("{BEARER_TOKEN}\n"));
    folder
}

/// The steps for the cluster `name`, with that name filled in.
fn onboard(folder: &Path, name: &str, flag: &str) -> String {
    let mut command = cli::command();
    command.current_dir(folder).env("KUBECONFIG", unreachable_cluster());
    command.args(["onboard", name, flag, "--config", "ravelin.yaml"]);
    process::run(&mut command).success().replace("$name", name)
}

fn token(folder: &Path, file: &str) -> String {
    scratch::read(&folder.join(".ravelin").join(file)).trim().to_owned()
}

#[test]
fn stored_tokens_are_found_and_kept() {
    let folder = onboarded();
    // It refuses a cluster that is listed already, unless it finds that cluster's tokens.
    onboard(&folder, "prod", "--bearer-token");
    let rotation = onboard(&folder, "prod", "--rotate");
    assert!(rotation.contains("registrar/prod/path-tokens"), "{rotation}");
    assert_eq!(token(&folder, "prod/path-token"), PATH_TOKEN);
    assert_eq!(token(&folder, "prod/bearer-token"), BEARER_TOKEN);
    assert!(token(&folder, "prod/next-path-token").starts_with("rvl_"));
}

#[test]
fn a_new_cluster_gets_the_same_files_and_secrets() {
    let folder = onboarded();
    let steps = onboard(&folder, "new", "--bearer-token");
    for secret in ["kubeconfig/new", "registrar/new/kubeconfig", "registrar/new/path-tokens"] {
        assert!(steps.contains(secret), "no {secret} in: {steps}");
    }
    for file in ["new/path-token", "new/bearer-token"] {
        assert!(token(&folder, file).starts_with("rvl_"), "{file}");
    }
}
