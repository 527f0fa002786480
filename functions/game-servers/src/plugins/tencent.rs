//! `TencentCloud-CLB`: ports that Tencent's controller maps from a pool named after the set.

use serde_json::Value;
use shared::view::StringMap;

use crate::conf::{Conf, Target, split_pair};
use crate::network::PluginError;
use crate::network::status::{Address, Addresses, StatusEdit};
use crate::objects::Pod;
use crate::shapes::pod_annotations::{PodAnnotations, Progress, parse_list};

const MAPPING: &str = "networking.cloud.tencent.com/clb-port-mapping";
const ENABLE: &str = "networking.cloud.tencent.com/enable-clb-port-mapping";
const MAPPING_STATUS: &str = "networking.cloud.tencent.com/clb-port-mapping-status";
const MAPPING_RESULT: &str = "networking.cloud.tencent.com/clb-port-mapping-result";

pub(super) const CLB: PodAnnotations = PodAnnotations {
    name: "TencentCloud-CLB",
    annotations,
    follows_changes: true,
    answer: None,
    status,
};

shared::view! {
    struct Mapping {
        port: i64,
        protocol: String,
        address: String,
    }
}

fn annotations(conf: &Conf, pod: &Pod) -> Result<StringMap, PluginError> {
    let targets = conf.targets();
    if targets.is_empty() {
        return Err(PluginError::parameter("missing PortProtocols config"));
    }
    // No valid label is longer, and this one is copied for each port.
    let pool = format!("{:.63}-{:.63}", pod.metadata.namespace, pod.set_name());
    let line = |Target { port, protocol }| format!("{port} {protocol} {pool}\n");
    let is_enabled = !pod.is_network_disabled();
    Ok([
        (MAPPING.to_owned(), targets.into_iter().map(line).collect()),
        (ENABLE.to_owned(), is_enabled.to_string()),
    ]
    .into())
}

fn status(pod: &Pod, _: &Value) -> Progress {
    if pod.metadata.annotation(MAPPING_STATUS) != "Ready" {
        return Ok(None);
    }
    let mappings: Vec<Mapping> = parse_list(pod, MAPPING_RESULT).map_err(PluginError::internal)?;
    let (inside, mut addresses) = (Address::ip(&pod.status.pod_ip), Addresses::default());
    for Mapping { port, protocol, address } in &mappings {
        let Some((host, number)) = split_pair(address, ":") else { continue };
        let Ok(number) = number.parse::<i64>() else { continue };
        let ends = [(&inside, (*port).into()), (&Address::ip(host), number.into())];
        addresses.add_port(&port.to_string(), protocol, ends);
    }
    Ok((!addresses.external.is_empty()).then_some(StatusEdit::Ready(addresses)))
}
