//! `ravelin internal`: the parts of `onboard`'s and `offboard`'s steps that take more than a shell.
//!
//! Only those scripts call it. What AWS says comes from the AWS CLI, on standard input.

mod cluster;
mod eks;
mod files;
mod stack;

use std::path::PathBuf;

use anyhow::anyhow;
use catalog::Catalog;
use serde::de::DeserializeOwned;

use crate::edit::clusters_parameter;
use crate::eks_arn::EksArn;
use crate::options::Common;
use crate::output;
use crate::samconfig::SamConfig;
use cluster::Registration;
use files::Change;

#[derive(clap::Args)]
pub struct Args {
    /// Whether samconfig.toml describes this stack
    #[arg(long, default_value = "true", action = clap::ArgAction::Set)]
    samconfig: bool,
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Check that the files can take a change, and that the steps are not out of date
    CheckFiles {
        #[command(flatten)]
        change: Change,
        #[arg(long)]
        token_file: PathBuf,
        /// The RBAC objects that the steps would apply
        #[arg(long, allow_hyphen_values = true)]
        roles: Option<String>,
    },
    /// Check the stack that is described on standard input. Print whether it has the cluster, and its URL
    CheckStack(stack::Args),
    /// Check the stack and the EKS cluster that are described on standard input
    CheckEks { arn: EksArn },
    /// Check that the cluster answers, has no other name, and is that of any kubeconfig on standard input
    CheckCluster(Registration),
    /// Print the EKS ARN and the context of the cluster whose kubeconfig is on standard input
    Locate(Registration),
    /// Remove the registrations that call the stack under this name
    Unregister(Registration),
    /// Change the configuration, and make Clusters in samconfig.toml agree
    Edit(Change),
    /// Print the value of Clusters that the configuration calls for
    Clusters,
    /// Set ForceDelete in samconfig.toml
    ForceDelete {
        #[arg(value_parser = ["true", "false"])]
        value: String,
    },
}

pub async fn run(catalog: &Catalog, common: &Common, args: Args) -> anyhow::Result<()> {
    let sam = if args.samconfig { SamConfig::current()? } else { SamConfig::blank()? };
    match args.step {
        Step::CheckFiles { change, token_file, roles } => {
            let (edited, _) = change.preview(catalog, common, sam)?;
            change.check(catalog, common, &edited, &token_file, roles.as_deref())
        }
        Step::CheckStack(args) => stack::check(catalog, common, &args, sam, &json_input()?),
        Step::CheckEks { arn } => {
            let (stack, cluster): (stack::DescribedStack, _) = json_input()?;
            eks::check(common, &arn, &stack.next_parameters(&sam)?, &cluster)
        }
        Step::CheckCluster(registration) => registration.check(catalog, common, &input()?).await,
        Step::Locate(registration) => registration.locate(catalog, common, &input()?).await,
        Step::Unregister(registration) => registration.remove(catalog, common).await,
        Step::Edit(change) => {
            let (edited, sam) = change.preview(catalog, common, sam)?;
            files::save(&edited.file)?;
            if args.samconfig { files::save(&sam.file) } else { Ok(()) }
        }
        Step::Clusters => Ok(output::line(clusters_parameter(&common.cluster_list(catalog)?))?),
        Step::ForceDelete { value } => files::set_force_delete(sam, &value),
    }
}

fn input() -> anyhow::Result<String> {
    shared::file::read_text_from(std::io::stdin()).map_err(|e| anyhow!("standard input: {e}"))
}

fn json_input<T: DeserializeOwned>() -> anyhow::Result<T> {
    serde_json::from_str(&input()?).map_err(|e| anyhow!("cannot read the AWS CLI's output: {e}"))
}
