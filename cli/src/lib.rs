//! The `ravelin` command as a library, for a command that also knows endpoints of your own.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     // Add yours with `.with::<YourWebhook>()`.
//!     ravelin::run(&ravelin::Catalog::builtin())
//! }
//! ```

mod api_groups;
mod changes;
mod check;
mod command_line;
mod contexts;
mod edit;
mod editors;
mod eks_arn;
mod exit;
mod file;
mod findings;
mod ineffective;
mod internal;
mod interruption;
mod new_pod;
mod offboard;
mod onboard;
mod online;
mod options;
mod output;
mod paging;
mod parameters;
mod pod_template;
mod rbac;
mod register;
mod samconfig;
mod scan;
mod script;
mod serve;
mod status;
mod suspend;
mod template;
mod validate;
mod workload;

use std::process::ExitCode;

use clap::Parser;

pub use catalog::Catalog;
use command_line::Cli;

/// The whole `main` of a command that knows the endpoints in `catalog`.
#[tokio::main]
pub async fn run(catalog: &Catalog) -> ExitCode {
    exit::report(Cli::parse().run(catalog).await)
}

/// Runs one command line in this process. The first argument is the program's name.
#[cfg(feature = "unstable")]
pub async fn run_arguments(catalog: &Catalog, arguments: &[&str]) -> anyhow::Result<()> {
    Cli::try_parse_from(arguments)?.run(catalog).await
}
