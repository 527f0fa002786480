//! A pod's Service, and the steps on it that several plugins take.

use serde_json::{Value, json};
use shared::cluster::Resource;
use shared::view::{Metadata, Strings};

use super::admission::Admission;
use super::edits::InPlaceUpdate;
use super::error::PluginError;
use super::status::{Address, Addresses, Port, StatusEdit};
use super::writes::Stored;
use crate::conf::Target;
use crate::objects::{Pod, Set, index_by_name};

pub(crate) const SERVICES: Resource = Resource::new("", "v1", "services");

/// The label by which a Service selects its pod.
pub(crate) const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";
/// The hash annotation of the Kubernetes provider's Services.
pub(crate) const SERVICE_HASH: &str = "game.kruise.io/svc-hash";

const ALLOW_NOT_READY: &str = "AllowNotReadyContainers";

shared::view! {
    pub(crate) struct Service {
        pub(crate) metadata: Metadata,
        pub(crate) spec: ServiceSpec,
    }

    pub(crate) struct ServiceSpec {
        pub(crate) ports: Vec<ServicePort>,
        pub(crate) selector: Strings,
        publish_not_ready_addresses: bool,
    }

    pub(crate) struct ServicePort {
        pub(crate) port: u16,
        pub(crate) node_port: u16,
        /// A number or a name.
        pub(crate) target_port: Value,
        pub(crate) protocol: String,
    }
}

/// An item of a Service's `ports`, named after its target.
pub(crate) fn port_to(target: &Target, port: i64) -> Value {
    let Target { port: target_port, protocol } = target;
    let name = target_port.to_string();
    json!({"name": name, "port": port, "targetPort": target_port, "protocol": protocol})
}

impl AsRef<Metadata> for Service {
    fn as_ref(&self) -> &Metadata {
        &self.metadata
    }
}

impl Service {
    /// The pod's Service, which is current if its annotation `hash_key` is `hash`.
    pub(crate) async fn of(
        admission: &Admission<'_>,
        hash_key: &str,
        hash: &str,
    ) -> Result<Stored<Self>, PluginError> {
        admission.get_owned(SERVICES, "Service", hash_key, hash).await
    }

    /// The status Ready, with an internal and an external address for each port.
    pub(crate) fn ready(
        &self,
        pod: &Pod,
        outside: &Address,
        outside_port: fn(&ServicePort) -> u16,
    ) -> StatusEdit {
        let mut addresses = Addresses::default();
        for port in &self.spec.ports {
            let target = &port.target_port;
            let name = target.as_str().map_or_else(|| target.to_string(), str::to_owned);
            let only = |number| {
                vec![Port { name: name.clone(), protocol: port.protocol.clone(), port: number }]
            };
            addresses.internal.push(Address::ip(&pod.status.pod_ip).with(only(target.clone())));
            addresses.external.push(outside.with(only(outside_port(port).into())));
        }
        StatusEdit::Ready(addresses)
    }

    /// Keeps traffic flowing while containers that may be unready are updated in place. Returns
    /// `None` to leave the update as blocked or allowed as it is.
    pub(crate) async fn allow_not_ready(
        &self,
        admission: &Admission<'_>,
    ) -> Result<Option<InPlaceUpdate>, PluginError> {
        if admission.conf.last(ALLOW_NOT_READY).is_none() {
            return Ok(None);
        }
        let set = admission.set().await?;
        let is_preparing = admission.pod.lifecycle_state() == "PreparingUpdate";
        let is_published = self.spec.publish_not_ready_addresses;
        let must_switch = |pod: &Pod| match is_preparing {
            true => !is_published && is_updating(pod, set),
            false => is_published && pod.is_ready(),
        };
        if must_switch(admission.pod) && must_switch(admission.confirm().await?) {
            let patch = json!({"spec": {"publishNotReadyAddresses": is_preparing}});
            admission.patch(SERVICES, &self.metadata, patch).await?;
            if is_preparing {
                // The next call releases the update, which gives the change time to spread.
                return Ok(None);
            }
        }
        Ok(Some(if is_preparing { InPlaceUpdate::Allowed } else { InPlaceUpdate::Blocked }))
    }
}

/// Whether a container that may be unready runs another image than the set asks for.
fn is_updating(pod: &Pod, set: &Set) -> bool {
    let running = &pod.status.container_statuses;
    let wanted = &set.spec.game_server_template.spec.containers;
    let (in_running, in_wanted) = (index_by_name(running), index_by_name(wanted));
    let mut names = set.spec.network.iter().flat_map(|it| it.network_conf.items(ALLOW_NOT_READY));
    names.any(|name| {
        let indices = in_running.get(name).zip(in_wanted.get(name));
        indices.is_some_and(|(&now, &next)| running[now].image != wanted[next].image)
    })
}
