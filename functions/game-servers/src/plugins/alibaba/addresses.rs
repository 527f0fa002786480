//! `AlibabaCloud-EIP` and `AlibabaCloud-NATGW`: an address for the pod itself.

use serde_json::Value;
use shared::cluster::Resource;
use shared::patch::text;
use shared::view::StringMap;

use crate::conf::Conf;
use crate::network::PluginError;
use crate::network::status::{Address, Addresses, StatusEdit};
use crate::objects::Pod;
use crate::shapes::pod_annotations::{PodAnnotations, Progress, copied};

const PREFIX: &str = "k8s.aliyun.com/";

pub(super) const EIP: PodAnnotations = PodAnnotations {
    name: "AlibabaCloud-EIP",
    annotations: eip_annotations,
    follows_changes: false,
    answer: Some(Resource::new("alibabacloud.com", "v1beta1", "podeips")),
    status: eip_status,
};

fn eip_annotations(conf: &Conf, pod: &Pod) -> Result<StringMap, PluginError> {
    let keys = [
        ("ReleaseStrategy", "pod-eip-release-strategy"),
        ("PoolId", "eip-public-ip-address-pool-id"),
        ("ResourceGroupId", "eip-resource-group-id"),
        ("Bandwidth", "eip-bandwidth"),
        ("BandwidthPackageId", "eip-common-bandwidth-package-id"),
        ("ChargeType", "eip-internet-charge-type"),
        ("Description", "eip-description"),
    ];
    let mut annotations = copied(conf, PREFIX, &keys);
    annotations.insert(format!("{PREFIX}pod-with-eip"), "true".to_owned());
    annotations.insert(format!("{PREFIX}eip-name"), pod.key());
    Ok(annotations)
}

fn eip_status(_: &Pod, status: &Value) -> Progress {
    let (internal, external) = (text(&status["privateIPAddress"]), text(&status["eipAddress"]));
    Ok((!external.is_empty()).then(|| StatusEdit::Ready(Addresses::of_ips(internal, external))))
}

pub(super) const NAT_GATEWAY: PodAnnotations = PodAnnotations {
    name: "AlibabaCloud-NATGW",
    annotations: nat_annotations,
    follows_changes: false,
    answer: Some(Resource::new("alibabacloud.com", "v1beta1", "poddnats")),
    status: nat_status,
};

const EXPOSED_PORTS: &str = "k8s.aliyun.com/pod-dnat-expose-port";

fn nat_annotations(conf: &Conf, _: &Pod) -> Result<StringMap, PluginError> {
    let keys = [("Protocol", "pod-dnat-expose-protocol"), ("Fixed", "pod-dnat-fixed")];
    let mut annotations = copied(conf, PREFIX, &keys);
    annotations.retain(|_, value| !value.is_empty());
    annotations.insert(format!("{PREFIX}pod-dnat"), "true".to_owned());
    annotations.insert(EXPOSED_PORTS.to_owned(), conf.last("Ports").unwrap_or_default().to_owned());
    Ok(annotations)
}

fn nat_status(pod: &Pod, status: &Value) -> Progress {
    let Some(entries) = status["entries"].as_array() else { return Ok(None) };
    let mut addresses = Addresses::default();
    for entry in entries {
        let field = |key| text(&entry[key]);
        let [inside, outside] = ["internalIP", "externalIP"].map(|key| Address::ip(field(key)));
        let ends =
            [(&inside, field("internalPort").into()), (&outside, field("externalPort").into())];
        addresses.add_port(field("internalPort"), &field("ipProtocol").to_uppercase(), ends);
    }
    Ok(Some(match entries.len() == pod.metadata.annotation(EXPOSED_PORTS).split(',').count() {
        true => StatusEdit::Ready(addresses),
        false => StatusEdit::Incomplete(addresses),
    }))
}
