//! JD Cloud's two network types.

use serde_json::{Value, json};
use shared::view::StringMap;

use crate::conf::{Conf, Target};
use crate::hash::GoStruct;
use crate::network::status::{Addresses, StatusEdit};
use crate::network::{Exposure, Plugin, PluginError};
use crate::objects::Pod;
use crate::provider::PortRange;
use crate::shapes::pod_annotations::{PodAnnotations, Progress, copied};
use crate::shapes::service_per_pod::{Group, Network, NetworkType, PortStyle, ServicePerPod};

pub(super) fn plugins(ports: &PortRange, namespace: &str) -> Vec<Box<dyn Plugin>> {
    vec![Box::new(EIP), Box::new(ServicePerPod::new(&NLB, ports, namespace))]
}

const EIP: PodAnnotations = PodAnnotations {
    name: "JdCloud-EIP",
    annotations: eip_annotations,
    follows_changes: false,
    answer: None,
    status: eip_status,
};

const EIP_PREFIX: &str = "jdos.jd.com/";

fn eip_annotations(conf: &Conf, pod: &Pod) -> Result<StringMap, PluginError> {
    // The cloud spells `bandwith` so.
    let keys =
        [("Bandwidth", "eip.bandwith"), ("ChargeType", "eip.chargeMode"), ("Fixed", "eip.static")];
    let mut annotations = copied(conf, EIP_PREFIX, &keys);
    annotations.insert(format!("{EIP_PREFIX}eip.enable"), "true".to_owned());
    annotations.insert(format!("{EIP_PREFIX}eip-name"), pod.key());
    Ok(annotations)
}

fn eip_status(pod: &Pod, _: &Value) -> Progress {
    let annotation = |key| pod.metadata.annotations.get(&format!("{EIP_PREFIX}{key}"));
    if annotation("eip.enable").is_none_or(|value| value != "true") {
        return Err(PluginError::internal("eip plugin is not enabled"));
    }
    let ip = annotation("eip.id").and(annotation("eip.ip"));
    Ok(ip.map(|ip| StatusEdit::Ready(Addresses::of_ips(&pod.status.pod_ip, ip))))
}

const NLB: NetworkType = NetworkType {
    name: "JdCloud-NLB",
    id_annotation: "service.beta.kubernetes.io/jdcloud-loadbalancer-id",
    id_label: None,
    needs_readable_status: true,
    has_gates: false,
    read: nlb,
};

fn nlb<'a>(conf: &'a Conf, _: &Pod) -> Result<Network<'a>, PluginError> {
    let ids = conf.ids("NlbIds");
    let (common, annotations) = (Network::on(&ids, conf), conf.annotations());
    let allocates_node_ports = conf.flag("AllocateLoadBalancerNodePorts", true);
    let algorithm =
        conf.last("service.beta.kubernetes.io/jdcloud-lb-algorithm").unwrap_or("RoundRobin");
    let idle_times = conf.all("service.beta.kubernetes.io/jdcloud-lb-idle-time");
    let idle_time: i64 = idle_times.filter_map(|it| it.parse().ok()).last().unwrap_or(600);
    // An apiserver stores no more in an object's annotations, and this is copied for each port.
    if algorithm.len().saturating_mul(common.targets.len()) > 256 << 10 {
        return Err(PluginError::parameter(
            "the jdcloud-lb-algorithm is too long for an annotation",
        ));
    }
    let spec = move |group: &Group| {
        let listener = |Target { protocol, .. }| {
            let (protocol, algorithm) = (json!(protocol), json!(algorithm));
            let backend = format!(r#"{{"proxyProtocol":false,"algorithm":{algorithm}}}"#);
            format!(
                r#"{{"protocol":{protocol},"connectionIdleTimeSeconds":{idle_time},"backend":{backend}}}"#
            )
        };
        let listeners: Vec<_> = conf.targets().into_iter().map(listener).collect();
        let spec = format!(
            r#"{{"version":"v1","loadBalancerId":{},"loadBalancerType":"nlb","internal":false,"listeners":[{}]}}"#,
            json!(group.balancers[0].id),
            listeners.join(","),
        );
        ("service.beta.kubernetes.io/jdcloud-load-balancer-spec", spec)
    };
    Ok(Network {
        hash: GoStruct::new("jdcloud.nlbConfig")
            .balancers("lbIds", &ids, &common.targets, common.is_fixed)
            .map("annotations", &annotations)
            .bool("allocateLoadBalancerNodePorts", allocates_node_ports)
            .string("algorithm", algorithm)
            .field("connIdleTimeSeconds", "int", idle_time)
            .hash(),
        port_style: PortStyle::Number,
        annotations,
        group_annotation: Some(Box::new(spec)),
        exposure: Exposure {
            allocates_node_ports: Some(allocates_node_ports),
            ..Exposure::default()
        },
        ..common
    })
}
