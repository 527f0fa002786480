//! `Custom::RavelinConfiguration`: holds the configuration to the stack's parameters.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{bail, ensure};
use catalog::Catalog;
use serde::Deserialize;
use shared::Instance;
use shared::config::{ClusterConfig, Configuration};
use shared::pipeline::Exposure;

use crate::event::Switch;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Properties {
    clusters: BTreeSet<String>,
    gateway: Gateway,
    switches: BTreeMap<String, Switch>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Gateway {
    Public,
    MutualTls,
    Private,
}

pub fn check(
    catalog: &Catalog,
    configuration: &Configuration,
    stack: &Properties,
) -> anyhow::Result<()> {
    let clusters = configuration.clusters();
    ensure!(
        clusters.iter().all(ClusterConfig::is_listed),
        "a stack's configuration needs the key `clusters`, even while there are none"
    );
    // Dropping a name by mistake would unregister its cluster, and adding one would lock it out.
    let listed: Vec<_> = clusters.iter().map(|cluster| cluster.name.as_str()).collect();
    ensure!(
        stack.clusters.iter().filter(|name| !name.is_empty()).eq(&listed),
        "the parameter Clusters must name the configuration's clusters: set Clusters=\"{}\"",
        listed.join(","),
    );

    let names =
        |instances: &[Instance]| instances.iter().map(|i| i.endpoint.name).collect::<Vec<_>>();
    let mut configured = names(&catalog.instances(configuration.top_level())?);
    for cluster in clusters {
        let instances = catalog.instances(cluster)?;
        check_callers(cluster, &instances, stack.gateway)?;
        configured.extend(names(&instances));
    }
    for endpoint in catalog.endpoints() {
        let (name, switch) = (endpoint.name, endpoint.template_name());
        match (configured.contains(&name), stack.switches.get(&switch) == Some(&Switch::True)) {
            (true, false) => {
                bail!("the configuration turns {name} on, but the parameter {switch} is false")
            }
            (false, true) => bail!(
                "the parameter {switch} is true, but the configuration does not turn {name} on"
            ),
            _ => {}
        }
    }
    Ok(())
}

fn check_callers(
    cluster: &ClusterConfig,
    instances: &[Instance],
    gateway: Gateway,
) -> anyhow::Result<()> {
    let exposure = if gateway == Gateway::Private { Exposure::Private } else { Exposure::Internet };
    let ClusterConfig { name, callers, .. } = cluster;
    ensure!(
        exposure.answers(callers),
        "cluster {name} has no caller check, so it would not be answered: run `ravelin onboard`"
    );
    ensure!(
        callers.client_certificates.is_empty() || gateway == Gateway::MutualTls,
        "cluster {name} has callers.clientCertificates, which need the parameter TruststoreUri"
    );
    Ok(instances.iter().try_for_each(|instance| exposure.check(cluster, instance))?)
}
