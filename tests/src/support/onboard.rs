//! A folder to run `ravelin onboard` in.

use std::path::{Path, PathBuf};

use crate::{cli, process, programs, scratch};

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
    /// A new folder with the shipped configuration, for the cluster in `kubeconfig`.
    pub fn new(kubeconfig: &Path) -> Self {
        let folder = scratch::folder("checkout");
        let config = folder.join("ravelin.yaml");
        scratch::write(&config, scratch::read(&programs::repository().join("config/ravelin.yaml")));
        Self { folder, config, stack: scratch::unique("hooks"), kubeconfig: kubeconfig.to_owned() }
    }

    /// Runs `ravelin onboard prod` there.
    pub fn onboard(&self, flags: &[&str]) -> process::Output {
        let mut command = cli::command();
        command.current_dir(&self.folder).env("KUBECONFIG", &self.kubeconfig);
        process::run(
            command
                .args(["onboard", "prod", "--config", "ravelin.yaml", "--stack", &self.stack])
                .args(flags),
        )
    }

    /// A token that `onboard` has saved.
    pub fn token(&self, name: &str) -> String {
        scratch::read(&self.folder.join(".ravelin/prod").join(name)).trim().to_owned()
    }
}
