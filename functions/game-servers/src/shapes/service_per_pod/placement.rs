//! Chooses a pod's load balancers, and its ports on them.

use std::collections::HashSet;

use super::network::{Choice, Group, Network, NetworkType};
use super::usage::Listing;
use crate::network::balancer::{Wanted, fill, keep_ports};
use crate::network::service::Service;
use crate::network::{Admission, PluginError};
use crate::ports::{self, Pool};
use crate::provider::PortRange;

/// The load balancers of one network type.
pub(super) struct Balancers {
    pub(super) network_type: &'static NetworkType,
    pub(super) range: PortRange,
    pub(super) ledger_namespace: String,
}

pub(super) struct Placement<'a> {
    /// `None` for a load balancer that the cloud makes.
    pub(super) group: Option<&'a Group<'a>>,
    /// A number for each target.
    pub(super) ports: Vec<u16>,
}

impl Balancers {
    /// A pod that has a `stored` Service keeps its group and its ports where it can.
    pub(super) async fn place<'a>(
        &self,
        admission: &Admission<'_>,
        network: &'a Network<'a>,
        stored: Option<&Service>,
    ) -> Result<Placement<'a>, PluginError> {
        let (targets, is_fixed) = (&network.targets[..], network.is_fixed);
        let full = || PluginError::Refused(network.when_full.0, network.when_full.1.clone());
        if let Choice::MadeByCloud(_) = network.choice {
            let stored = stored.filter(|service| network.is_made_by_cloud(service));
            let kept = keep_ports(stored.map_or(&[], |service| &service.spec.ports), targets);
            let taken: HashSet<_> = kept.iter().flatten().copied().collect();
            let lowest = self.range.usable().filter(|port| !taken.contains(port));
            return Ok(Placement { group: None, ports: fill(kept, lowest).ok_or_else(full)? });
        }

        let on = |group: &Group| stored.filter(|service| self.holds(group, service));
        let mut groups = Vec::new();
        for group in &network.groups {
            let taken = match network.choice {
                Choice::MostFree if stored.is_none() && network.groups.len() > 1 => {
                    ports::count_taken(admission.ledgers(&self.pool(group))).await?
                }
                _ => 0,
            };
            groups.push(((on(group).is_none(), taken), group));
        }
        groups.sort_by_key(|&(rank, _)| rank);
        let listing = Listing::new(self.network_type, &network.groups);
        for (_, group) in groups {
            let stored = on(group).map_or(&[][..], |service| &service.spec.ports);
            let (pool, usage) = (self.pool(group), listing.of(group));
            let wanted = Wanted { targets, stored, is_fixed };
            if let Some(ports) = admission.ports_on(&pool, &usage, wanted).await? {
                return Ok(Placement { group: Some(group), ports });
            }
        }
        Err(full())
    }

    pub(super) fn holds(&self, group: &Group, service: &Service) -> bool {
        let id = service.metadata.annotation(self.network_type.id_annotation);
        group.balancers.iter().any(|balancer| balancer.id == id)
    }

    /// Not named after the network type, so that all types on one load balancer share its ledgers.
    fn pool(&self, group: &Group) -> Pool {
        let mut ids: Vec<_> = group.balancers.iter().map(|balancer| balancer.id).collect();
        ids.sort_unstable();
        let id = format!("{}={}", self.network_type.id_annotation, ids.join(","));
        Pool::sharded(&self.ledger_namespace, &id, self.range.clone())
    }
}
