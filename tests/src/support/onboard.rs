//! A folder to run `ravelin onboard` and `ravelin offboard` in.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::process::{self, Output};
use crate::support::common::merged;
use crate::{cli, programs, scratch};

/// An operator's checkout.
pub struct Checkout {
    /// Where commands run.
    pub folder: PathBuf,
    /// The configuration in that folder.
    pub config: PathBuf,
    /// The stack's name.
    pub stack: String,
    /// The operator's kubeconfig.
    pub kubeconfig: PathBuf,
}

impl Checkout {
    /// A new folder with the shipped configuration and a build, for the cluster in `kubeconfig`.
    pub fn new(kubeconfig: &Path) -> Self {
        let folder = scratch::folder("checkout");
        let config = folder.join("ravelin.yaml");
        scratch::write(&config, scratch::read(&programs::repository().join("config/ravelin.yaml")));
        let build = folder.join(".aws-sam/build");
        std::fs::create_dir_all(&build).expect("the scratch folder is writable");
        scratch::write(&build.join("template.yaml"), "");
        Self { folder, config, stack: scratch::unique("hooks"), kubeconfig: kubeconfig.to_owned() }
    }

    /// Its `samconfig.toml`, which does not exist at first.
    pub fn samconfig(&self) -> PathBuf {
        self.folder.join("samconfig.toml")
    }

    /// Runs `ravelin` there, with the configuration.
    pub fn run(&self, arguments: &[&str]) -> Output {
        process::run(self.enter(&mut cli::command()).args(arguments).arg("--config=ravelin.yaml"))
    }

    /// Runs `ravelin onboard prod` there.
    pub fn onboard(&self, flags: &[&str]) -> Output {
        self.run(&[&["onboard", "prod", "--stack", &self.stack], flags].concat())
    }

    /// Runs `ravelin offboard prod` there.
    pub fn offboard(&self, flags: &[&str]) -> Output {
        self.run(&[&["offboard", "prod", "--stack", &self.stack], flags].concat())
    }

    /// Makes `command` run there, with the operator's kubeconfig.
    pub fn enter<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.current_dir(&self.folder).env("KUBECONFIG", &self.kubeconfig)
    }

    /// Runs `code` in bash, with the variables and the functions of the printed `steps`.
    pub fn with_variables(&self, steps: &str, code: &str) -> Output {
        let (start, _) = steps.split_once("\nstep \"1.").expect("there is a first step");
        let script = format!("{start}\n{code}");
        process::run(self.enter(&mut programs::command("bash")).args(["-c", &script]))
    }

    /// Runs only the step that adds the entry to the configuration.
    pub fn add_entry(&self, steps: &str) -> Output {
        let (_, rest) = steps.split_once("step \"5.").expect("there is a fifth step");
        self.with_variables(steps, rest.lines().nth(1).expect("it has a command"))
    }

    /// A token that `onboard` has saved.
    pub fn token(&self, name: &str) -> String {
        scratch::read(&self.folder.join(".ravelin/prod").join(name)).trim().to_owned()
    }
}

/// A copy of a kubeconfig that the harness wrote, with other settings for its cluster.
pub fn with_cluster_settings(kubeconfig: &Path, settings: Value) -> PathBuf {
    let mut copy: Value = serde_json::from_str(&scratch::read(kubeconfig)).expect("it is JSON");
    let cluster = &mut copy["clusters"][0]["cluster"];
    *cluster = merged(cluster.take(), settings);
    scratch::file("kubeconfig", copy.to_string())
}
