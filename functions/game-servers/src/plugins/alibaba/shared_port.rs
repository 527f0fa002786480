//! `AlibabaCloud-SLB-SharedPort` and `AlibabaCloud-NLB-SharedPort`: many pods behind the same ports.

use super::keys::{ID, ID_LABEL, NLB_CLASS, override_listeners};
use crate::conf::{Conf, Target};
use crate::hash::GoStruct;
use crate::network::PluginError;
use crate::network::status::Address;
use crate::shapes::shared_service::{Balancers, Network, SharedService};

pub(super) const SLB: SharedService = SharedService {
    name: "AlibabaCloud-SLB-SharedPort",
    pod_label: ID_LABEL,
    labels: &[("game.kruise.io/AlibabaCloud-SLB-SharedPort", "true")],
    annotations: |id| [(ID.to_owned(), id.to_owned()), override_listeners()].into(),
    class: None,
    outside: |ingress| Address::ip(&ingress.ip),
    read: slb,
};

fn slb(conf: &Conf) -> Result<Network<'_>, PluginError> {
    let items = |name| conf.last(name).unwrap_or_default().split(',').filter(|it| !it.is_empty());
    let second_label = conf.last("ManagedServiceSelector").map(|selector| {
        let mut parts = selector.split('=');
        parts.next().filter(|key| !key.is_empty()).zip(parts.next()).ok_or_else(|| {
            PluginError::parameter(format!(
                "invalid ManagedServiceSelector {selector}, which must be key=value"
            ))
        })
    });
    Ok(Network {
        balancers: Balancers::AnyOf(items("SlbIds").collect()),
        targets: conf.last("PortProtocols").map(Target::list).unwrap_or_default(),
        hash: None,
        second_label: second_label.transpose()?,
        other_services: items("ManagedServiceNames").collect(),
    })
}

pub(super) const NLB: SharedService = SharedService {
    name: "AlibabaCloud-NLB-SharedPort",
    labels: &[],
    class: Some(NLB_CLASS),
    outside: |ingress| Address::end_point(&ingress.hostname),
    read: nlb,
    ..SLB
};

fn nlb(conf: &Conf) -> Result<Network<'_>, PluginError> {
    let id = conf.last("NlbIds").unwrap_or_default();
    let targets = conf.last("PortProtocols").map(Target::list);
    let go = GoStruct::new("alibabacloud.nlbSpConfig").string("lbId", id);
    Ok(Network {
        balancers: Balancers::One(id),
        hash: Some(go.targets("ports", targets.as_deref()).hash()),
        targets: targets.unwrap_or_default(),
        second_label: None,
        other_services: Vec::new(),
    })
}
