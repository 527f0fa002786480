//! One review of one pod, and what the cluster itself says about that pod.

use std::net::IpAddr;

use serde::de::DeserializeOwned;
use shared::cluster::{ClusterError, Resource, found};
use shared::names::{is_dns_label, is_dns_subdomain, stable_hash};
use shared::view::Metadata;
use shared::{Context, Request};
use tokio::sync::OnceCell;

use super::error::{PluginError, explain_missing_crd};
use crate::conf::Conf;
use crate::objects::{GAME_SERVERS, GameServer, NODES, Object, Pod, SETS, Set};

/// What a plugin works with. Its lookups are made when first needed, so most reviews make few.
pub(crate) struct Admission<'a> {
    pub(crate) context: Context<'a>,
    /// The pod as the review has it, which may be forged.
    pub(crate) pod: &'a Pod,
    pub(crate) conf: Conf,
    request: &'a Request,
    confirmed: OnceCell<Option<Pod>>,
    set: OnceCell<Set>,
}

shared::view! {
    struct Node {
        status: NodeStatus,
    }

    struct NodeStatus {
        addresses: Vec<NodeAddress>,
    }

    struct NodeAddress {
        r#type: String,
        address: String,
    }
}

impl<'a> Admission<'a> {
    pub(crate) fn new(context: Context<'a>, request: &'a Request, pod: &'a Pod) -> Self {
        let (confirmed, set) = (OnceCell::new(), OnceCell::new());
        Self { context, pod, conf: Conf::default(), request, confirmed, set }
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        self.request.dry_run
    }

    /// The name under which the pod claims ports. A pod whose name is yet to be generated gets one
    /// from the review's uid. So does a pod whose name is invalid: the apiserver checks that after
    /// admission, and a long name could fill a ledger.
    pub(crate) fn claimant(&self) -> String {
        let Metadata { namespace, name, .. } = &self.pod.metadata;
        match is_dns_label(namespace) && is_dns_subdomain(name) {
            true => self.pod.key(),
            false => format!("unnamed {:016x}", stable_hash(&self.request.uid)),
        }
    }

    pub(crate) fn namespace(&self) -> Option<&str> {
        Some(&self.pod.metadata.namespace)
    }

    /// The stored object that has the pod's namespace and name.
    pub(crate) async fn get_by_pod_name<T: DeserializeOwned>(
        &self,
        resource: Resource,
    ) -> Result<Option<T>, ClusterError> {
        self.get_named(resource, &self.pod.metadata.name).await
    }

    /// The stored object that has the pod's namespace and this name.
    pub(crate) async fn get_named<T: DeserializeOwned>(
        &self,
        resource: Resource,
        name: &str,
    ) -> Result<Option<T>, ClusterError> {
        found(self.context.get(resource, self.namespace(), name).await)
    }

    /// The objects of the pod's namespace that `selector` matches.
    pub(crate) async fn list(
        &self,
        resource: Resource,
        selector: &str,
    ) -> Result<Vec<Object>, ClusterError> {
        let objects = self.context.list(resource, self.namespace(), Some(selector)).await;
        objects.map_err(explain_missing_crd(resource))
    }

    /// The pod's GameServerSet.
    pub(crate) async fn set(&self) -> Result<&Set, ClusterError> {
        let read = || self.context.get(SETS, self.namespace(), self.pod.set_name());
        self.set.get_or_try_init(read).await
    }

    /// The address of the pod's node, or `None` if there is no such node.
    pub(crate) async fn node_address(&self) -> Result<Option<String>, ClusterError> {
        let node = self.context.get::<Node>(NODES, None, &self.pod.spec.node_name).await;
        Ok(found(node)?.map(|node| node.address().to_owned()))
    }

    /// The stored pod, provided that stored objects confirm the review's network settings.
    ///
    /// A change reaches the webhook before it is stored on the pod. By then its source has it: the
    /// set has the parameters, and the GameServer has the switch that disables the network.
    pub(crate) async fn confirm(&self) -> Result<&Pod, PluginError> {
        let confirmed = self.confirmed.get_or_try_init(|| self.read_confirmed()).await?;
        confirmed.as_ref().ok_or(PluginError::Unconfirmed)
    }

    /// Like [`confirm`](Self::confirm), and fails for a pod that is being deleted. Call this before
    /// creating or claiming anything for the pod.
    pub(crate) async fn confirm_not_terminating(&self) -> Result<(), PluginError> {
        if self.pod.metadata.is_terminating() || self.confirm().await?.metadata.is_terminating() {
            return Err(PluginError::PodTerminating);
        }
        Ok(())
    }

    async fn read_confirmed(&self) -> Result<Option<Pod>, ClusterError> {
        let pod = self.pod;
        let stored = self.get_by_pod_name::<Pod>(Resource::PODS).await?.filter(|stored| {
            stored.metadata.uid == pod.metadata.uid && stored.set_name() == pod.set_name()
        });
        let Some(stored) = stored else { return Ok(None) };

        if (stored.network_type(), stored.network_conf())
            != (pod.network_type(), pod.network_conf())
        {
            let network = found(self.set().await)?.and_then(|set| set.spec.network.as_ref());
            if !network.is_some_and(|network| {
                network.network_type == pod.network_type()
                    && Conf::parse(pod.network_conf())
                        .is_ok_and(|conf| conf == network.network_conf)
            }) {
                return Ok(None);
            }
        }
        if stored.is_network_disabled() != pod.is_network_disabled() {
            let server = self.get_by_pod_name::<GameServer>(GAME_SERVERS).await?;
            if server.is_none_or(|it| it.spec.network_disabled != pod.is_network_disabled()) {
                return Ok(None);
            }
        }
        Ok(Some(stored))
    }
}

impl Node {
    fn address(&self) -> &str {
        let last_of = |kind: &str| {
            self.status.addresses.iter().rfind(|it| {
                it.r#type == kind && (kind.ends_with("DNS") || it.address.parse::<IpAddr>().is_ok())
            })
        };
        let preferred = ["ExternalDNS", "ExternalIP", "InternalDNS", "InternalIP"];
        preferred.into_iter().find_map(last_of).map_or("", |it| &it.address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nodes_address_is_the_last_valid_one_of_the_best_kind() {
        let mut node = Node::default();
        for (kind, address, expected) in [
            ("Hostname", "node", ""),
            ("InternalIP", "10.0.0.1", "10.0.0.1"),
            ("InternalIP", "fd00::1", "fd00::1"),
            ("InternalDNS", "node.internal", "node.internal"),
            ("ExternalIP", "pending", "node.internal"),
            ("ExternalIP", "192.0.2.1", "192.0.2.1"),
            ("ExternalDNS", "node.example.com", "node.example.com"),
            ("ExternalIP", "192.0.2.2", "node.example.com"),
        ] {
            node.status
                .addresses
                .push(NodeAddress { r#type: kind.into(), address: address.into() });
            assert_eq!(node.address(), expected);
        }
    }
}
