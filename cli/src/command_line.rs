//! The commands, and which module runs each.

use catalog::Catalog;
use clap::{CommandFactory, Parser, Subcommand};

use crate::options::Common;
use crate::{check, editors, onboard, rbac, register, scan, serve, status, suspend, template};
use crate::{internal, offboard, validate};

/// Kubernetes admission webhooks that run outside the cluster they guard.
///
/// Exits 0 for success, 1 for findings or a refusal, and 2 for bad usage or unreadable input.
#[derive(Parser)]
#[command(name = "ravelin", version, propagate_version = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Make a cluster's tokens, and print the steps that put it behind the stack
    Onboard(onboard::Args),
    /// Print the steps that undo `onboard`, registrations first
    Offboard(offboard::Args),
    /// Check the configuration of every cluster, without AWS or a cluster
    Validate(validate::Args),
    /// What the steps of `onboard` and `offboard` call. Any release may change it
    #[command(hide = true)]
    Internal(internal::Args),
    /// Make a cluster call the endpoints, once a probe has shown that they work
    Register(register::Args),
    /// Remove every webhook configuration that Ravelin made
    Unregister,
    /// Print the role that the endpoints need, for `kubectl apply -f -`
    Rbac(rbac::Args),
    /// Say what is registered, whether it works, and whether it is what the configuration says
    Status(status::Args),
    /// Stop a cluster from calling Ravelin, without calling AWS
    Suspend(suspend::SuspendArgs),
    /// Undo `suspend`, once a probe has shown that the endpoints work
    Resume(suspend::ResumeArgs),
    /// Serve the endpoints over HTTPS, without Lambda
    Serve(serve::Args),
    /// Give a cluster's Pod Security verdict on manifests, without the cluster
    Check(check::Args),
    /// Show what keeps each namespace of a cluster from a stricter level
    Scan(scan::Args),
    /// Print the script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the JSON Schema of the configuration, for editors
    Schema,
    /// Print the stack's template.yaml, for the endpoints that this command knows
    Template(template::Args),
}

impl Cli {
    pub async fn run(self, catalog: &Catalog) -> anyhow::Result<()> {
        let common = &self.common;
        match self.command {
            Command::Onboard(args) => onboard::run(catalog, common, &args),
            Command::Offboard(args) => offboard::run(catalog, common, &args),
            Command::Validate(args) => validate::run(catalog, common, &args),
            Command::Internal(args) => internal::run(catalog, common, args).await,
            Command::Register(args) => register::register(catalog, common, &args).await,
            Command::Unregister => register::unregister(catalog, common).await,
            Command::Rbac(args) => rbac::print(catalog, common, args),
            Command::Status(args) => status::run(catalog, common, &args).await,
            Command::Suspend(args) => suspend::suspend(catalog, common, &args).await,
            Command::Resume(args) => suspend::resume(catalog, common, &args).await,
            Command::Serve(args) => serve::run(catalog, common, args).await,
            Command::Check(args) => check::run(catalog, common, &args),
            Command::Scan(args) => scan::run(catalog, common, &args).await,
            Command::Completions { shell } => editors::completions(shell, Self::command()),
            Command::Schema => editors::schema(catalog),
            Command::Template(args) => template::print(catalog, &args),
        }
    }
}
