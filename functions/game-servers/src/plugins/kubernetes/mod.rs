//! The three network types that need no cloud.

mod host_port;
mod ingress;
mod node_port;

use std::ops::RangeInclusive;

use crate::network::Plugin;

pub(super) fn plugins(host_ports: RangeInclusive<u16>, namespace: &str) -> Vec<Box<dyn Plugin>> {
    vec![
        Box::new(host_port::HostPort::new(namespace, host_ports)),
        Box::new(node_port::NodePort),
        Box::new(ingress::Ingress),
    ]
}
