//! The options of every command: which configuration, and which cluster.

use std::path::PathBuf;

use catalog::Catalog;
use registration::Store;
use shared::cluster::{Credentials, LiveCluster};
use shared::config::{ClusterConfig, Configuration};

use crate::exit::usage;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Ravelin's configuration, or an upstream PodSecurityConfiguration or AdmissionConfiguration
    #[arg(long, global = true, env = "RAVELIN_CONFIG", value_name = "FILE")]
    config: Option<String>,
    /// A cluster of the configuration, if it lists several
    #[arg(long, global = true, value_name = "NAME")]
    pub cluster: Option<String>,
    /// The kubeconfig, found as kubectl finds it by default
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<String>,
    /// The kubeconfig context [default: the cluster's in the configuration, else the current one]
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
}

impl Common {
    pub fn config_file(&self) -> Option<PathBuf> {
        non_empty_path(&self.config)
    }

    pub fn kubeconfig_file(&self) -> Option<PathBuf> {
        non_empty_path(&self.kubeconfig)
    }

    pub fn configuration(&self, catalog: &Catalog) -> anyhow::Result<Configuration> {
        Ok(catalog.load(self.config_file().as_deref())?)
    }

    /// The configuration with its sections unread, so that a mistake in one cannot delay a rescue.
    pub fn cluster_list(&self, catalog: &Catalog) -> anyhow::Result<Configuration> {
        Ok(Configuration::load(self.config_file().as_deref(), &catalog.sections())?)
    }

    /// The cluster that `--cluster` names, or else the only one.
    pub fn select<'a>(
        &self,
        configuration: &'a Configuration,
    ) -> anyhow::Result<&'a ClusterConfig> {
        let clusters = configuration.clusters();
        let selected = match (&self.cluster, clusters) {
            (None, [only]) => Some(only),
            (name, _) => clusters.iter().find(|cluster| Some(&cluster.name) == name.as_ref()),
        };
        selected.ok_or_else(|| {
            let names: Vec<_> = clusters.iter().map(|cluster| cluster.name.as_str()).collect();
            usage(format!(
                "--cluster must name one of the configuration's clusters: [{}]",
                names.join(", ")
            ))
        })
    }

    /// Like [`select`](Self::select), but a stack that has no cluster yet still has settings.
    pub fn select_or_top_level<'a>(
        &self,
        configuration: &'a Configuration,
    ) -> anyhow::Result<&'a ClusterConfig> {
        match (configuration.clusters(), &self.cluster) {
            ([], None) => Ok(configuration.top_level()),
            _ => self.select(configuration),
        }
    }

    pub fn credentials(&self, cluster: &ClusterConfig) -> Credentials {
        let context = self.context.clone().or_else(|| cluster.context.clone());
        Credentials::Local { file: self.kubeconfig_file(), context }
    }

    pub async fn client(&self, cluster: &ClusterConfig) -> anyhow::Result<kube::Client> {
        LiveCluster::new(self.credentials(cluster)).client().await.map_err(usage)
    }

    pub async fn registrations(
        &self,
        catalog: &Catalog,
        cluster: &ClusterConfig,
    ) -> anyhow::Result<Store> {
        Ok(Store::new(self.client(cluster).await?, catalog.endpoints()))
    }
}

/// Manifests for upstream's webhook pass `--kubeconfig=` to mean none.
fn non_empty_path(flag: &Option<String>) -> Option<PathBuf> {
    flag.as_ref().filter(|path| !path.is_empty()).map(PathBuf::from)
}
