//! Finds the ports that are in use on a pod's load balancers.

use std::collections::HashMap;

use futures_util::future::BoxFuture;
use shared::Context;
use shared::cluster::ClusterError;
use tokio::sync::OnceCell;

use super::network::{Group, NetworkType};
use crate::network::service::{POD_NAME, SERVICES, Service};
use crate::objects::NETWORK_TYPE;
use crate::ports::{Usage, Users};

/// Each port of each load balancer, with its user.
type PortsById<'a> = HashMap<&'a str, Vec<(u16, String)>>;

/// The Services on these groups, whoever made them, and disabled ones too. No label marks them, so
/// all of the cluster's are listed, at most once in a review. A sweep's grace covers that delay.
pub(super) struct Listing<'a> {
    network_type: &'static NetworkType,
    groups: &'a [Group<'a>],
    ports: OnceCell<PortsById<'a>>,
}

impl<'a> Listing<'a> {
    pub(super) fn new(network_type: &'static NetworkType, groups: &'a [Group<'a>]) -> Self {
        Self { network_type, groups, ports: OnceCell::new() }
    }

    pub(super) fn of<'b>(&'b self, group: &'b Group<'a>) -> GroupUsage<'a, 'b> {
        GroupUsage { listing: self, group }
    }

    async fn list(&self, context: Context<'_>) -> Result<PortsById<'a>, ClusterError> {
        let NetworkType { id_annotation, id_label, .. } = *self.network_type;
        let balancers = self.groups.iter().flat_map(|group| &group.balancers);
        let mut by_id: PortsById = balancers.map(|balancer| (balancer.id, Vec::new())).collect();
        let add = |Service { metadata, spec, .. }| {
            let in_label = id_label.and_then(|key| metadata.labels.get(key));
            for id in metadata.annotations.get(id_annotation).into_iter().chain(in_label) {
                let Some(ports) = by_id.get_mut(id.as_str()) else { continue };
                // Someone else's Service may select a pod too, and its ports are not that pod's.
                let is_of_a_line = metadata.labels.contains_key(NETWORK_TYPE);
                let pod = spec.selector.get(POD_NAME).filter(|_| is_of_a_line);
                let user = format!("{}/{}", metadata.namespace, pod.unwrap_or(&metadata.name));
                ports.extend(spec.ports.iter().map(|port| (port.port, user.clone())));
            }
        };
        context.for_each(SERVICES, None, None, add).await?;
        Ok(by_id)
    }
}

pub(super) struct GroupUsage<'a, 'b> {
    listing: &'b Listing<'a>,
    group: &'b Group<'a>,
}

impl Usage for GroupUsage<'_, '_> {
    fn users<'a>(&'a self, context: Context<'a>) -> BoxFuture<'a, Result<Users, ClusterError>> {
        let Self { listing, group } = *self;
        Box::pin(async move {
            let by_id = listing.ports.get_or_try_init(|| listing.list(context)).await?;
            let mut users = Users::default();
            for balancer in &group.balancers {
                by_id[balancer.id].iter().for_each(|(port, user)| users.add(*port, user.clone()));
            }
            Ok(users)
        })
    }
}
