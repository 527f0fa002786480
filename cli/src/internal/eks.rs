//! Whether the stack's functions will be able to use an EKS cluster.

use anyhow::{bail, ensure};
use serde::Deserialize;
use shared::quote::Quoted;

use crate::contexts::{Context, Contexts};
use crate::eks_arn::EksArn;
use crate::options::Common;
use crate::output;
use crate::samconfig::Parameters;

const IN_VPC: &str = "set SubnetIds and SecurityGroupIds in parameter_overrides of samconfig.toml";

/// The cluster in the output of `aws eks describe-cluster`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DescribedCluster {
    arn: String,
    status: String,
    endpoint: String,
    certificate_authority: Authority,
    access_config: AccessConfig,
    resources_vpc_config: Network,
}

#[derive(Default, Deserialize)]
struct Authority {
    data: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct AccessConfig {
    authentication_mode: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Network {
    endpoint_public_access: bool,
    endpoint_private_access: bool,
    public_access_cidrs: Vec<String>,
}

pub fn check(
    common: &Common,
    arn: &EksArn,
    parameters: &Parameters,
    cluster: &DescribedCluster,
) -> anyhow::Result<()> {
    let DescribedCluster { arn: found, status, .. } = cluster;
    ensure!(
        *found == arn.text,
        "your credentials lead to {found}, not to {}: use those of that account",
        arn.text
    );
    ensure!(
        ["ACTIVE", "UPDATING"].contains(&status.as_str()),
        "{found} is {status}: wait until it is ACTIVE"
    );
    let context = Contexts::local(common)?.select(common.context.as_deref())?;
    check_context(arn, cluster, &context)?;
    check_mode(arn, &cluster.access_config)?;
    // The functions then come from the proxy's address.
    if context.cluster.proxy_url.is_some() && !context.has_local_proxy() {
        output::note("not checked: whether the functions can reach the context's proxy");
        return Ok(());
    }
    let is_in_vpc = parameters.get("SubnetIds").is_some_and(|subnets| !subnets.is_empty());
    check_network(&cluster.resources_vpc_config, is_in_vpc)
}

/// Each EKS cluster has an authority of its own, which identifies it behind a tunnel too.
fn check_context(
    arn: &EksArn,
    cluster: &DescribedCluster,
    context: &Context,
) -> anyhow::Result<()> {
    let authority = &context.cluster.certificate_authority_data;
    ensure!(
        context.has_server(&cluster.endpoint)
            || (authority.is_some() && *authority == cluster.certificate_authority.data),
        "context {} leads to {}, but {} is at {}: give the right --context, or make one with \
         `aws eks update-kubeconfig --region {} --name {}`",
        Quoted(&context.name),
        context.server(),
        arn.text,
        cluster.endpoint,
        arn.region,
        arn.name,
    );
    Ok(())
}

fn check_mode(arn: &EksArn, access: &AccessConfig) -> anyhow::Result<()> {
    let mode = match access.authentication_mode.as_deref() {
        Some("API" | "API_AND_CONFIG_MAP") => return Ok(()),
        Some(mode) => mode,
        None => "CONFIG_MAP, or your AWS CLI is too old to know it",
    };
    bail!(
        "the functions need access entries, but the cluster's authentication mode is {mode}. This \
         allows them, and cannot be undone: `aws eks update-cluster-config --region {} --name {} \
         --access-config authenticationMode=API_AND_CONFIG_MAP`",
        arn.region,
        arn.name,
    )
}

fn check_network(network: &Network, is_in_vpc: bool) -> anyhow::Result<()> {
    let cidrs = &network.public_access_cidrs;
    let is_open = cidrs.is_empty() || cidrs.iter().any(|cidr| cidr == "0.0.0.0/0");
    let cidrs = cidrs.join(", ");
    match (is_in_vpc, network.endpoint_public_access) {
        (false, true) if is_open => {}
        (false, true) => bail!(
            "the cluster's public endpoint admits only {cidrs}, and functions outside a VPC have \
             no fixed address: {IN_VPC}"
        ),
        (false, false) => bail!(
            "the cluster has only a private endpoint, and the functions are outside its VPC: \
             {IN_VPC}"
        ),
        (true, _) if network.endpoint_private_access => output::note(
            "not checked: whether SubnetIds lead to the cluster's private endpoint, and its \
             security group admits SecurityGroupIds",
        ),
        (true, _) => output::note(format_args!(
            "not checked: the cluster has only a public endpoint, so SubnetIds need a NAT gateway \
             with an address in {cidrs}"
        )),
    }
    Ok(())
}
