//! What makes a Service a load balancer's, and the switch that disables it.

use serde_json::{Value, json};

use super::admission::Admission;
use super::error::PluginError;
use super::service::{SERVICES, Service};

const LOAD_BALANCER: &str = "LoadBalancer";
const CLUSTER_IP: &str = "ClusterIP";

/// The fields that only a LoadBalancer Service may have. `None` leaves one to the apiserver.
#[derive(Clone, Copy, Default)]
pub(crate) struct Exposure {
    pub(crate) class: Option<&'static str>,
    pub(crate) policy: Option<&'static str>,
    pub(crate) allocates_node_ports: Option<bool>,
}

impl Exposure {
    /// The type and its fields, for a new Service or as a patch of the `stored` one.
    pub(crate) fn spec(self, is_disabled: bool, stored: Option<&Service>) -> Value {
        let (kind, fields) = match is_disabled {
            true => (CLUSTER_IP, Self::default()),
            false => (LOAD_BALANCER, self),
        };
        let mut spec = json!({
            "type": kind,
            "externalTrafficPolicy": fields.policy,
            "allocateLoadBalancerNodePorts": fields.allocates_node_ports,
        });
        // An apiserver lets the class change only along with the type.
        if stored.is_none_or(|service| service.spec.r#type != kind) {
            spec["loadBalancerClass"] = json!(fields.class);
        }
        spec
    }

    /// Disables or enables the Service, if the pod asks for that.
    pub(crate) async fn switch(
        self,
        admission: &Admission<'_>,
        service: Service,
    ) -> Result<Service, PluginError> {
        let is_disabled = admission.pod.is_network_disabled();
        if service.spec.r#type != if is_disabled { LOAD_BALANCER } else { CLUSTER_IP } {
            return Ok(service);
        }
        let patch = json!({"spec": self.spec(is_disabled, Some(&service))});
        admission.patch_and_read(SERVICES, &service.metadata, patch).await
    }
}
