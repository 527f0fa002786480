//! What a stack's parameters ask of its configuration.
//!
//! The registrar holds each deployment to this, and the command checks it beforehand.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use shared::Instance;
use shared::config::{ClusterConfig, Configuration};
use shared::pipeline::Exposure;

use crate::Catalog;

/// The parameters that a configuration has to agree with.
#[derive(Debug)]
pub struct Stack {
    /// The names in `Clusters`.
    pub clusters: BTreeSet<String>,
    /// What stands in front of the functions.
    pub gateway: Gateway,
    /// The endpoints' switches that are true.
    pub switched_on: BTreeSet<String>,
}

/// The kinds of gateway, as the template names them to the registrar.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Gateway {
    /// An HTTP API.
    Public,
    /// An HTTP API whose domain demands client certificates.
    MutualTls,
    /// A REST API behind a VPC endpoint.
    Private,
}

impl Stack {
    /// The stack that has these values for the parameters of `template.yaml`.
    pub fn with_parameters(parameters: &BTreeMap<String, String>) -> Self {
        let value = |name| parameters.get(name).map_or("", String::as_str);
        let clusters = value("Clusters").split(',').map(str::trim).filter(|name| !name.is_empty());
        let gateway = match (value("VpcEndpointId"), value("TruststoreUri")) {
            ("", "") => Gateway::Public,
            ("", _) => Gateway::MutualTls,
            _ => Gateway::Private,
        };
        let on = parameters.iter().filter(|(_, value)| *value == "true");
        Self {
            clusters: clusters.map(str::to_owned).collect(),
            gateway,
            switched_on: on.map(|(name, _)| name.clone()).collect(),
        }
    }

    /// Every reason why this stack cannot run `configuration`.
    ///
    /// It passes over a section that cannot be read, which [`Catalog::load`] reports.
    pub fn disagreements(&self, catalog: &Catalog, configuration: &Configuration) -> Vec<String> {
        let mut problems = Vec::from_iter(self.check_clusters(configuration.clusters()));
        for cluster in configuration.clusters().iter().filter(|cluster| cluster.is_listed()) {
            problems.extend(self.check_callers(catalog, cluster));
        }
        problems.extend(self.check_switches(catalog, configuration));
        problems
    }

    fn check_clusters(&self, clusters: &[ClusterConfig]) -> Option<String> {
        if !clusters.iter().all(ClusterConfig::is_listed) {
            let problem =
                "a stack's configuration needs the key `clusters`, even while there are none";
            return Some(problem.to_owned());
        }
        // Dropping a name by mistake would unregister its cluster, and adding one would lock it out.
        let listed: Vec<_> = clusters.iter().map(|cluster| cluster.name.as_str()).collect();
        (!self.clusters.iter().eq(&listed)).then(|| {
            format!(
                "the parameter Clusters must name the configuration's clusters: set Clusters=\"{}\"",
                listed.join(",")
            )
        })
    }

    fn check_callers(&self, catalog: &Catalog, cluster: &ClusterConfig) -> Vec<String> {
        let is_private = self.gateway == Gateway::Private;
        let exposure = if is_private { Exposure::Private } else { Exposure::Internet };
        let ClusterConfig { name, callers, .. } = cluster;
        let mut problems = Vec::new();
        if !exposure.answers(callers) {
            problems.push(format!(
                "cluster {name} has no caller check, so it would not be answered: run `ravelin onboard`"
            ));
        }
        if !callers.client_certificates.is_empty() && self.gateway != Gateway::MutualTls {
            problems.push(format!(
                "cluster {name} has callers.clientCertificates, which need the parameter TruststoreUri"
            ));
        }
        for instance in catalog.each_instance(cluster).flatten() {
            problems.extend(exposure.check(cluster, &instance).err().map(|it| it.to_string()));
        }
        problems
    }

    fn check_switches(&self, catalog: &Catalog, configuration: &Configuration) -> Vec<String> {
        let problems = catalog.endpoints().iter().filter_map(|endpoint| {
            let mut is_configured = false;
            for cluster in [configuration.top_level()].into_iter().chain(configuration.clusters()) {
                is_configured |= !Instance::all(&[*endpoint], cluster).ok()?.is_empty();
            }
            let (name, switch) = (endpoint.name, endpoint.template_name());
            match (is_configured, self.switched_on.contains(&switch)) {
                (true, false) => Some(format!(
                    "the configuration turns {name} on, but the parameter {switch} is false"
                )),
                (false, true) => Some(format!(
                    "the parameter {switch} is true, but the configuration does not turn {name} on"
                )),
                _ => None,
            }
        });
        problems.collect()
    }
}

/// What a cluster's name becomes in its resource's id, which can hold no hyphen. No two may agree in it.
pub fn resource_suffix(cluster: &str) -> String {
    cluster.replace('-', "")
}
