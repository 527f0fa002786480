//! The arguments of `ravelin onboard`.

use std::path::PathBuf;

use crate::options::dns_label;

#[derive(clap::Args)]
pub struct Args {
    /// What to call the cluster in URLs, secrets and logs
    #[arg(value_parser = dns_label)]
    pub name: String,
    /// The CloudFormation stack
    #[arg(long, default_value = "ravelin")]
    pub stack: String,
    /// The stack's region [default: the AWS CLI's]
    #[arg(long)]
    pub region: Option<String>,
    /// The EKS cluster's ARN [default: the context's cluster, if that is named by one]
    #[arg(long, value_name = "ARN", value_parser = eks_arn)]
    pub eks: Option<String>,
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
    /// Where tokens and kubeconfigs are kept until they are stored [default: .ravelin/NAME]
    #[arg(long, value_name = "DIR")]
    pub folder: Option<PathBuf>,
}

fn eks_arn(text: &str) -> Result<String, &'static str> {
    eks_cluster(text).map(|_| text.to_owned()).ok_or("must be the ARN of an EKS cluster")
}

/// The region and the name in `arn:aws:eks:REGION:ACCOUNT:cluster/NAME`.
pub fn eks_cluster(arn: &str) -> Option<(&str, &str)> {
    match arn.split(':').collect::<Vec<_>>()[..] {
        ["arn", _, "eks", region, _, resource] => {
            Some((region, resource.strip_prefix("cluster/")?))
        }
        _ => None,
    }
}
