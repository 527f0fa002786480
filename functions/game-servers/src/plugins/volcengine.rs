//! Volcengine's two network types.

use std::collections::{BTreeMap, HashSet};
use std::num::IntErrorKind::{NegOverflow, PosOverflow};

use serde_json::{Value, json};
use shared::quote::{Quoted, escape_as_json};
use shared::view::StringMap;

use crate::conf::Conf;
use crate::hash::GoStruct;
use crate::network::status::{Addresses, StatusEdit};
use crate::network::{Exposure, Plugin, PluginError, Reason};
use crate::objects::Pod;
use crate::provider::PortRange;
use crate::shapes::pod_annotations::{PodAnnotations, Progress, parse_list};
use crate::shapes::service_per_pod::{Network, NetworkType, Outside, PortStyle, ServicePerPod};

pub(super) fn plugins(ports: &PortRange, namespace: &str) -> Vec<Box<dyn Plugin>> {
    vec![Box::new(EIP), Box::new(ServicePerPod::new(&CLB, ports, namespace))]
}

const EIP: PodAnnotations = PodAnnotations {
    name: "Volcengine-EIP",
    annotations: eip_annotations,
    follows_changes: false,
    answer: None,
    status: eip_status,
};

const EIP_ID: &str = "vke.volcengine.com/primary-eip-id";
const EIP_ALLOCATE: &str = "vke.volcengine.com/primary-eip-allocate";
const EIP_ATTRIBUTES: &str = "vke.volcengine.com/primary-eip-attributes";
const ALLOCATED_EIPS: &str = "vke.volcengine.com/allocated-eips";

shared::view! {
    struct AllocatedEip {
        #[serde(rename = "EipAddress")]
        external: String,
        #[serde(rename = "EniIp")]
        internal: String,
    }
}

fn eip_annotations(conf: &Conf, _: &Pod) -> Result<StringMap, PluginError> {
    let (mut annotations, mut attributes) = (StringMap::new(), BTreeMap::new());
    for (name, value) in conf.iter() {
        match name {
            EIP_ID => drop(annotations.insert(EIP_ID.to_owned(), value.to_owned())),
            "bandwidth" | "billingType" => drop(attributes.insert(name, json!(integer(value)?))),
            _ => drop(attributes.insert(name, json!(value))),
        }
    }
    if annotations.get(EIP_ID).is_none_or(String::is_empty) {
        if attributes.is_empty() {
            let text = "Created by the OKG Volcengine EIP plugin. Do not delete or modify.";
            attributes.insert("description", json!(text));
        }
        let is_escaped_by_go = |it| matches!(it, '<' | '>' | '&' | '\u{2028}' | '\u{2029}');
        let attributes = escape_as_json(&json!(attributes).to_string(), is_escaped_by_go);
        annotations.insert(EIP_ALLOCATE.to_owned(), r#"{"type": "Elastic"}"#.to_owned());
        annotations.insert(EIP_ATTRIBUTES.to_owned(), attributes);
    }
    Ok(annotations)
}

fn integer(value: &str) -> Result<i64, PluginError> {
    value.parse().map_err(|error: std::num::ParseIntError| {
        let is_too_large = matches!(error.kind(), PosOverflow | NegOverflow);
        let problem = if is_too_large { "value out of range" } else { "invalid syntax" };
        PluginError::internal(format!("strconv.ParseInt: parsing {}: {problem}", Quoted(value)))
    })
}

fn eip_status(pod: &Pod, _: &Value) -> Progress {
    let eips: Vec<AllocatedEip> = parse_list(pod, ALLOCATED_EIPS).map_err(|problem| {
        PluginError::parameter(format!("failed to unmarshal EipStatusKey, err: {problem}"))
    })?;
    let addresses = eips.iter().map(|eip| Addresses::of_ips(&eip.internal, &eip.external));
    Ok(addresses.reduce(Addresses::append).map(StatusEdit::Ready))
}

const CLB: NetworkType = NetworkType {
    name: "Volcengine-CLB",
    id_annotation: "service.beta.kubernetes.io/volcengine-loadbalancer-id",
    id_label: None,
    needs_readable_status: true,
    has_gates: false,
    read: clb,
};

fn clb<'a>(conf: &'a Conf, pod: &Pod) -> Result<Network<'a>, PluginError> {
    let without_repeats = |value: &'a str| {
        let mut seen = HashSet::from([""]);
        value.split(',').filter(move |id| seen.insert(id))
    };
    let ids: Vec<_> = conf.all("ClbIds").flat_map(without_repeats).collect();
    let (mut common, custom) = (Network::on(&ids, conf), conf.annotations());
    let allocates_node_ports = conf.flag("AllocateLoadBalancerNodePorts", true);
    let [scatters, has_many_ips] =
        ["EnableClbScatter", "EnableMultiIngress"].map(|it| conf.flag(it, false));
    let hash = GoStruct::new("volcengine.clbConfig")
        .balancers("lbIds", &ids, &common.targets, common.is_fixed)
        .map("annotations", &custom)
        .bool("allocateLoadBalancerNodePorts", allocates_node_ports)
        .bool("enableClbScatter", scatters)
        .bool("enableMultiIngress", has_many_ips)
        .hash();

    common.groups.sort_by_key(|group| group.index);
    let first = pod.ordinal().checked_rem(ids.len() as u64).filter(|_| scatters);
    common.groups.rotate_left(first.unwrap_or(0) as usize);
    let when_full = match (ids.len(), common.targets.len()) {
        (0, _) => "no load balancer IDs provided".to_owned(),
        (_, count) => format!("unable to find load balancer with {count} available ports"),
    };
    let own = [("scheduler", "wrr"), ("address-type", "PUBLIC")].map(|(key, value)| {
        (format!("service.beta.kubernetes.io/volcengine-loadbalancer-{key}"), value.to_owned())
    });
    Ok(Network {
        hash,
        when_full: (Reason::Internal, when_full),
        port_style: PortStyle::NumberAndProtocol,
        annotations: own.into_iter().chain(custom).collect(),
        exposure: Exposure {
            allocates_node_ports: Some(allocates_node_ports),
            ..Exposure::default()
        },
        outside: if has_many_ips { Outside::EveryIp } else { Outside::FirstIp },
        ..common
    })
}
