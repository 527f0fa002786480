//! `AlibabaCloud-SLB` and `AlibabaCloud-NLB`: a Service for each pod, on balancers that exist.

use super::health::{Health, Kind};
use super::keys::{ID, ID_LABEL, NLB_CLASS, override_listeners, without_proxy};
use crate::conf::Conf;
use crate::hash::GoStruct;
use crate::network::{Exposure, PluginError};
use crate::objects::Pod;
use crate::shapes::service_per_pod::{Network, NetworkType, Outside, PortStyle};

pub(super) const SLB: NetworkType = NetworkType {
    name: "AlibabaCloud-SLB",
    id_annotation: ID,
    id_label: Some(ID_LABEL),
    needs_readable_status: false,
    has_gates: false,
    read: slb,
};

fn slb<'a>(conf: &'a Conf, _: &Pod) -> Result<Network<'a>, PluginError> {
    let (ids, health) = (conf.ids("SlbIds"), Health::read(conf, Kind::Slb)?);
    let common = Network::on(&ids, conf);
    let policy = conf.either("ExternalTrafficPolicyType", "Cluster", "Local");
    let go = GoStruct::new("alibabacloud.slbConfig")
        .balancers("lbIds", &ids, &common.targets, common.is_fixed)
        .policy("externalTrafficPolicyType", policy);
    Ok(Network {
        hash: health.add_fields(go).hash(),
        labels: without_proxy(),
        annotations: health.annotations().chain([override_listeners()]).collect(),
        exposure: Exposure { policy: Some(policy), ..Exposure::default() },
        ..common
    })
}

pub(super) const NLB: NetworkType =
    NetworkType { name: "AlibabaCloud-NLB", needs_readable_status: true, read: nlb, ..SLB };

fn nlb<'a>(conf: &'a Conf, _: &Pod) -> Result<Network<'a>, PluginError> {
    let (ids, health) = (conf.ids("NlbIds"), Health::read(conf, Kind::Nlb)?);
    let common = Network::on(&ids, conf);
    let go = GoStruct::new("alibabacloud.nlbConfig").balancers(
        "lbIds",
        &ids,
        &common.targets,
        common.is_fixed,
    );
    Ok(Network {
        hash: health.add_struct(go).hash(),
        port_style: PortStyle::Number,
        labels: without_proxy(),
        annotations: health.annotations().chain([override_listeners()]).collect(),
        exposure: Exposure { class: Some(NLB_CLASS), policy: Some("Local"), ..Exposure::default() },
        outside: Outside::FirstIpAndHost,
        ..common
    })
}
