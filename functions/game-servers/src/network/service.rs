//! A pod's Service, and the status that follows from it.

use serde_json::{Value, json};
use shared::cluster::Resource;
use shared::view::{Metadata, Strings};

use super::admission::Admission;
use super::error::PluginError;
use super::status::{Address, Addresses};
use super::writes::Stored;
use crate::conf::Target;
use crate::objects::Pod;

pub(crate) const SERVICES: Resource = Resource::new("", "v1", "services");

/// The label by which a Service selects its pod.
pub(crate) const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";
/// The hash annotation of the Kubernetes provider's Services.
pub(crate) const SERVICE_HASH: &str = "game.kruise.io/svc-hash";
/// The hash annotation of the clouds' Services.
pub(crate) const CONFIG_HASH: &str = "game.kruise.io/network-config-hash";

shared::view! {
    pub(crate) struct Service {
        pub(crate) metadata: Metadata,
        pub(crate) spec: ServiceSpec,
        status: ServiceStatus,
    }

    pub(crate) struct ServiceSpec {
        pub(crate) r#type: String,
        pub(crate) ports: Vec<ServicePort>,
        pub(crate) selector: Strings,
        pub(crate) publish_not_ready_addresses: bool,
    }

    pub(crate) struct ServicePort {
        pub(crate) name: String,
        pub(crate) port: u16,
        pub(crate) node_port: u16,
        /// A number or a name.
        pub(crate) target_port: Value,
        pub(crate) protocol: String,
    }

    struct ServiceStatus {
        load_balancer: LoadBalancerStatus,
    }

    struct LoadBalancerStatus {
        ingress: Vec<Ingress>,
    }

    /// Where a load balancer takes traffic.
    pub(crate) struct Ingress {
        pub(crate) ip: String,
        pub(crate) hostname: String,
    }
}

impl Ingress {
    /// How a status names the load balancer of one line.
    pub(crate) fn end_point(&self, line: &str) -> String {
        format!("{}/{line}", self.hostname)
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
    /// The pod's Service of this name, which is current if its annotation `hash_key` is `hash`.
    pub(crate) async fn named(
        admission: &Admission<'_>,
        name: &str,
        hash_key: &str,
        hash: &str,
    ) -> Result<Stored<Self>, PluginError> {
        let stored = admission.get_owned::<Self>(SERVICES, "Service", name, hash_key, hash).await?;
        let selected = stored.get().and_then(|service| service.spec.selector.get(POD_NAME));
        // A name with a suffix may be that of another pod.
        if selected.is_some_and(|pod| *pod != admission.pod.metadata.name) {
            return Err(admission.name_is_taken("Service", name, "another pod's"));
        }
        Ok(stored)
    }

    /// Empty until the cloud has set the load balancer up, and while the Service is disabled.
    pub(crate) fn ingress(&self) -> &[Ingress] {
        &self.status.load_balancer.ingress
    }

    /// An internal and an external address for each port, named after its target.
    pub(crate) fn addresses(&self, pod: &Pod, outside: &Address) -> Addresses {
        self.addresses_by(pod, outside, |port| (port.target_name(), port.port))
    }

    /// The addresses, with the name and the external number that `describe` gives each port.
    pub(crate) fn addresses_by(
        &self,
        pod: &Pod,
        outside: &Address,
        describe: fn(&ServicePort) -> (String, u16),
    ) -> Addresses {
        let (inside, mut addresses) = (Address::ip(&pod.status.pod_ip), Addresses::default());
        for port in &self.spec.ports {
            let (name, number) = describe(port);
            let ends = [(&inside, port.target_port.clone()), (outside, number.into())];
            addresses.add_port(&name, &port.protocol, ends);
        }
        addresses
    }
}

impl ServicePort {
    pub(crate) fn target_name(&self) -> String {
        self.target_port.as_str().map_or_else(|| self.target_port.to_string(), str::to_owned)
    }
}
