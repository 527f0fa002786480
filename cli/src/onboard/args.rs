//! The arguments of `ravelin onboard`.

use crate::eks_arn::EksArn;
use crate::script::ClusterArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub target: ClusterArgs,
    /// The EKS cluster's ARN [default: the context's cluster, if that is named by one]
    #[arg(long, value_name = "ARN")]
    pub eks: Option<EksArn>,
    /// Also make a bearer token, for an apiserver whose flags you control
    #[arg(long)]
    pub bearer_token: bool,
    /// Accept calls only from this address or range
    #[arg(long, value_name = "CIDR")]
    pub source_address: Vec<String>,
    /// Let endpoints that write run without a strong caller check
    #[arg(long)]
    pub trust_network: bool,
    /// Replace the path token of a cluster that is already onboarded
    #[arg(long, conflicts_with_all = ["eks", "bearer_token", "source_address", "trust_network"])]
    pub rotate: bool,
}
