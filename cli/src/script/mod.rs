//! The bash scripts that `onboard` and `offboard` print. Whatever a user typed is a quoted variable.
//!
//! They run on the bash 3.2 of macOS, and with either version of the AWS CLI.

use std::ffi::OsStr;
use std::path::PathBuf;

use shared::quote::shell_word;

use crate::exit::usage;
use crate::options::{Common, dns_label};
use crate::output;
use crate::samconfig::{BUILT_TEMPLATE, SamConfig};

const DEFAULT_STACK: &str = "ravelin";
/// Holds the service accounts of a cluster that is not on EKS.
pub const NAMESPACE: &str = "ravelin";

/// Which cluster of which stack the steps are for.
#[derive(clap::Args)]
pub struct ClusterArgs {
    /// What to call the cluster in URLs, secrets and logs
    #[arg(value_parser = dns_label)]
    pub name: String,
    /// The CloudFormation stack, unless samconfig.toml names it [default: ravelin]
    #[arg(long)]
    stack: Option<String>,
    /// The stack's region [default: that of samconfig.toml, else the AWS CLI's]
    #[arg(long)]
    region: Option<String>,
    /// Where the cluster's tokens are kept [default: .ravelin/NAME]
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
}

impl ClusterArgs {
    pub fn folder(&self) -> PathBuf {
        self.folder.clone().unwrap_or_else(|| PathBuf::from(".ravelin").join(&self.name))
    }
}

/// The stack's configuration, which these commands cannot do without.
pub fn config_file(common: &Common) -> anyhow::Result<PathBuf> {
    common.config_file().ok_or_else(|| usage("give --config: the stack's is config/ravelin.yaml"))
}

pub struct Script(String);

impl Script {
    /// Starts with the variables that `common.sh` reads, except for `context`.
    pub fn new(common: &Common, args: &ClusterArgs) -> anyhow::Result<Self> {
        let sam = SamConfig::current()?;
        sam.parameters()?;
        let named = sam.setting("stack_name");
        let stack = args.stack.as_deref().or(named);
        let other_stack = named.filter(|named| Some(*named) != stack);
        let region = if let Some(named) = other_stack {
            output::note(format_args!(
                "samconfig.toml holds the parameters of stack {named}, so the steps neither use \
                 nor change them. They give Clusters on the command line."
            ));
            args.region.as_deref().or(sam.setting("region"))
        } else {
            sam.agreed("region", "--region", args.region.as_deref())?
        };
        let template = sam.setting("template_file").or(sam.setting("template"));

        let mut script = Self(
            "#!/usr/bin/env bash\n\
             # Read this, then run it from the folder that holds template.yaml.\n\
             set -euo pipefail\n\n"
                .to_owned(),
        );
        // A user's own command knows endpoints that `ravelin` does not.
        script.set("program", std::env::args_os().next().unwrap_or_else(|| "ravelin".into()));
        script.set("name", &args.name);
        script.set("stack", stack.unwrap_or(DEFAULT_STACK));
        script.set("uses_samconfig", other_stack.is_none().to_string());
        script.set("region", region.unwrap_or_default());
        script.set("profile", sam.setting("profile").unwrap_or_default());
        script.set("template", template.unwrap_or(BUILT_TEMPLATE));
        script.set("config", config_file(common)?);
        // No command takes ./-name for a flag.
        script.set("folder", PathBuf::from(".").join(args.folder()));
        script.set("kubeconfig", common.kubeconfig_file().unwrap_or_default());
        Ok(script)
    }

    pub fn set(&mut self, variable: &str, value: impl AsRef<OsStr>) {
        self.0 += &format!("{variable}={}\n", quote(value.as_ref()));
    }

    /// Prints the variables, the functions that every script has, and then `parts`.
    pub fn print(self, parts: &[&str]) -> anyhow::Result<()> {
        let start = [self.0.as_str(), include_str!("common.sh")];
        Ok(output::raw(&[&start, parts].concat().join("\n"))?)
    }
}

/// One word for bash. What could steer the reader's terminal is escaped, and so stays what it was.
fn quote(value: &OsStr) -> String {
    let is_plain = |text: &&str| text.split('\n').all(|line| output::one_line(line) == line);
    value
        .to_str()
        .filter(is_plain)
        .map(shell_word)
        .unwrap_or_else(|| format!("$'{}'", value.as_encoded_bytes().escape_ascii()))
}
