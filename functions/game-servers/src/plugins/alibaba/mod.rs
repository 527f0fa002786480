//! Alibaba Cloud's nine network types.

mod addresses;
mod auto;
mod auto_parameters;
mod auto_v2;
mod health;
mod keys;
mod multi;
mod per_pod;
mod shared_port;

use crate::network::Plugin;
use crate::provider::PortRange;
use crate::shapes::service_per_pod::ServicePerPod;

pub(super) fn plugins([slb, nlb]: &[PortRange; 2], namespace: &str) -> Vec<Box<dyn Plugin>> {
    vec![
        Box::new(addresses::EIP),
        Box::new(addresses::NAT_GATEWAY),
        Box::new(ServicePerPod::new(&per_pod::SLB, slb, namespace)),
        Box::new(ServicePerPod::new(&per_pod::NLB, nlb, namespace)),
        Box::new(ServicePerPod::new(&multi::MULTI_NLBS, nlb, namespace)),
        Box::new(shared_port::SLB),
        Box::new(shared_port::NLB),
        Box::new(auto::AutoNlbs),
        Box::new(auto_v2::AutoNlbsV2),
    ]
}
