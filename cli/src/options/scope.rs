//! The option that makes a command work on every cluster.

use anyhow::ensure;
use shared::config::{ClusterConfig, Configuration};

use super::common::Common;
use crate::exit::usage;

#[derive(clap::Args)]
pub struct Scope {
    /// Every cluster of the configuration, each through its own context
    #[arg(long)]
    pub all: bool,
}

impl Scope {
    /// Every cluster with `--all`, and otherwise the one that is selected.
    pub fn clusters<'a>(
        &self,
        common: &Common,
        configuration: &'a Configuration,
    ) -> anyhow::Result<&'a [ClusterConfig]> {
        if !self.all {
            return common.select(configuration).map(std::slice::from_ref);
        }
        if common.cluster.is_some() || common.context.is_some() {
            return Err(usage("--all cannot be combined with --cluster or --context"));
        }
        // Without a file this would reach the current context alone, and report success.
        if common.config_file().is_none() || configuration.clusters().is_empty() {
            return Err(usage("--all needs a --config that lists the clusters"));
        }
        Ok(configuration.clusters())
    }
}

/// The client for one of `clusters`. Among several, the current context stands for none.
pub async fn client_among(
    common: &Common,
    cluster: &ClusterConfig,
    clusters: &[ClusterConfig],
) -> anyhow::Result<kube::Client> {
    ensure!(
        cluster.context.is_some() || clusters.len() == 1,
        "it has no context in the configuration"
    );
    common.client(cluster).await
}
