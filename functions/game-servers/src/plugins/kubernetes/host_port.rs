//! `Kubernetes-HostPort`: ports on the pod's node, written into the pod when it is created.
//!
//! Pods may share a host port, since the scheduler keeps them apart. So when the ledgers have no
//! port to give, a pod gets computed ones instead of a refusal.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;

use futures_util::future::BoxFuture;
use serde::de::IgnoredAny;
use serde_json::json;
use shared::Context;
use shared::cluster::{ClusterError, Resource};
use shared::description::Description;

use crate::conf::{Conf, protocols, split_pair, split_protocol};
use crate::network::status::{Address, Addresses, Port, StatusEdit};
use crate::network::{AddedPort, Admission, Edits, Plugin, PluginError, PluginFuture};
use crate::objects::{ContainerPort, NODES, Pod, SET_LABEL};
use crate::ports::{self, Claim, ClaimError, Pool, Store, Usage, Users};

/// The part of the plugin's time that claiming may take.
const CLAIM_SHARE: f64 = 0.75;

pub(super) struct HostPort {
    pool: Pool,
}

/// One host port that a container asks for.
#[derive(Debug, PartialEq)]
struct Wanted<'a> {
    container: usize,
    /// `None` for the same number as on the host.
    port: Option<i32>,
    protocols: Vec<&'a str>,
}

impl Plugin for HostPort {
    fn name(&self) -> &'static str {
        "Kubernetes-HostPort"
    }

    fn is_in_first_release(&self) -> bool {
        true
    }

    fn describe(&self, description: Description) -> Description {
        ports::needs(description, self.pool.namespace())
            .needs(&["list"], Resource::PODS)
            .needs(&["get"], NODES)
    }

    fn create<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(self.add_ports(admission))
    }

    fn update<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(async {
            let node = admission.node_address().await?;
            Ok(node.map(|node| self.status(admission.pod, &node).into()).unwrap_or_default())
        })
    }
}

impl HostPort {
    pub(super) fn new(ledger_namespace: &str, ports: RangeInclusive<u16>) -> Self {
        Self { pool: Pool::sharded(ledger_namespace, "host ports", ports) }
    }

    async fn add_ports(&self, admission: &Admission<'_>) -> Result<Edits, PluginError> {
        let pod = admission.pod;
        if admission.get_by_pod_name::<IgnoredAny>(Resource::PODS).await?.is_some() {
            let message = "There is a pod with same ns/name exists in cluster";
            return Err(PluginError::internal(message));
        }
        let wanted = wanted(&admission.conf, pod);
        let mut edits = Edits::default();
        if self.are_present(&wanted, pod) {
            return Ok(edits);
        }
        let (count, own) = (wanted.len(), pod.host_ports().collect::<BTreeSet<_>>());
        let usable: Vec<_> =
            self.pool.range().usable().filter(|port| !own.contains(port)).collect();
        if count > usable.len() {
            let size = usable.len();
            let message =
                format!("insufficient port range: need {count} ports but range only has {size}");
            return Err(PluginError::internal(message));
        }

        let context = admission.context.within(admission.context.time_left().mul_f64(CLAIM_SHARE));
        let claim = Claim {
            pod: &admission.claimant(),
            count,
            except: &own,
            first_choice: &[],
            is_blind: false,
        };
        let store = Store { context, ..admission.ledgers(&self.pool) };
        let mut share = |cause| {
            edits.warning = Some(format!("{cause}, so this pod may share its host ports"));
            ports::by_ordinal(pod, count, &usable)
        };
        let ports = match ports::claim(store, &claim, self).await {
            Ok(Some(ports)) => ports,
            Ok(None) => share("too few host ports are free"),
            Err(ClaimError::Cluster(ClusterError::TimedOut)) => {
                share("the port ledgers were too slow")
            }
            Err(error) => return Err(error.into()),
        };
        for (wanted, host_port) in wanted.iter().zip(ports.into_iter().rev()) {
            let port = wanted.port.unwrap_or(host_port.into());
            edits.container_ports.extend(wanted.protocols.iter().map(|protocol| {
                let entry =
                    json!({"containerPort": port, "hostPort": host_port, "protocol": protocol});
                AddedPort { container_index: wanted.container, port: entry }
            }));
        }
        Ok(edits)
    }

    /// Whether the pod has these ports already, as one does that has been admitted before.
    fn are_present(&self, wanted: &[Wanted], pod: &Pod) -> bool {
        let mut present = HashSet::new();
        for (index, container) in pod.spec.containers.iter().enumerate() {
            for ContainerPort { container_port, host_port, protocol } in &container.ports {
                if self.pool.range().contains(*host_port) {
                    present.insert((index, protocol.as_str(), Some(*container_port)));
                    if *container_port == i64::from(*host_port) {
                        present.insert((index, protocol.as_str(), None));
                    }
                }
            }
        }
        wanted.iter().all(|Wanted { container, port, protocols }| {
            protocols.iter().all(|it| present.contains(&(*container, it, port.map(i64::from))))
        })
    }

    fn status(&self, pod: &Pod, node_address: &str) -> StatusEdit {
        let (mut inside, mut outside) = (Vec::new(), Vec::new());
        for container in &pod.spec.containers {
            for ContainerPort { container_port, host_port, protocol } in &container.ports {
                if self.pool.range().contains(*host_port) {
                    // No valid name is longer, and this one is copied for each port.
                    let name = format!("{:.63}-{container_port}", container.name);
                    let port = |port| Port { name: name.clone(), protocol: protocol.clone(), port };
                    inside.push(port(json!(container_port)));
                    outside.push(port(json!(host_port)));
                }
            }
        }
        if inside.is_empty() || pod.status.pod_ip.is_empty() {
            return StatusEdit::Reset;
        }
        StatusEdit::Ready(Addresses {
            internal: vec![Address::ip(&pod.status.pod_ip).with(inside)],
            external: vec![Address::ip(node_address).with(outside)],
        })
    }
}

impl Usage for HostPort {
    fn users<'a>(&'a self, context: Context<'a>) -> BoxFuture<'a, Result<Users, ClusterError>> {
        Box::pin(async move {
            let mut users = Users::default();
            let add = |pod: Pod| pod.host_ports().for_each(|port| users.add(port, pod.key()));
            context.for_each(Resource::PODS, None, Some(SET_LABEL), add).await?;
            Ok(users)
        })
    }
}

/// What `ContainerPorts` asks for, in the order of the pod's containers.
fn wanted<'a>(conf: &'a Conf, pod: &Pod) -> Vec<Wanted<'a>> {
    let values = conf.all("ContainerPorts").filter_map(|value| split_pair(value, ":"));
    let (mut by_container, mut wanted) = (HashMap::<_, _>::from_iter(values), Vec::new());
    for (index, container) in pod.spec.containers.iter().enumerate() {
        // A second container of that name gets nothing: the apiserver will refuse its pod.
        let Some(items) = by_container.remove(container.name.as_str()) else { continue };
        wanted.extend(items.split(',').map(split_protocol).filter_map(|(port, protocol)| {
            Some(Wanted {
                container: index,
                port: if port == "SameAsHost" { None } else { Some(port.parse().ok()?) },
                protocols: protocols(protocol),
            })
        }));
    }
    wanted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(name: &str) -> Pod {
        let spec = json!({"containers": [{"name": "game"}, {"name": "voice"}]});
        serde_json::from_value(json!({"metadata": {"name": name}, "spec": spec})).unwrap()
    }

    #[test]
    fn reads_container_ports_in_the_pods_order() {
        let values = ["voice:1", "voice:9/UDP", "game:x,SameAsHost/TCPUDP", "gone:1", "game:1:2"];
        let conf = Conf::of(&values.map(|value| ("ContainerPorts", value)));
        let expected = [
            Wanted { container: 0, port: None, protocols: vec!["TCP", "UDP"] },
            Wanted { container: 1, port: Some(9), protocols: vec!["UDP"] },
        ];
        assert_eq!(wanted(&conf, &pod("a-0")), expected);
    }
}
