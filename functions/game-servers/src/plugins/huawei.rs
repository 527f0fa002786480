//! Huawei Cloud's three network types.

use std::ops::RangeInclusive;

use serde::de::IgnoredAny;
use shared::view::StringMap;

use crate::conf::Conf;
use crate::hash::{GoStruct, go_list};
use crate::network::status::{Addresses, StatusEdit};
use crate::network::{Exposure, Plugin, PluginError, Reason};
use crate::objects::Pod;
use crate::provider::PortRange;
use crate::shapes::pod_annotations::PodAnnotations;
use crate::shapes::service_per_pod::{Choice, Network, NetworkType, ServicePerPod};

const ID: &str = "kubernetes.io/elb.id";
const POLICY: &str = "ExternalTrafficPolicyType";
const NO_ID: &str = "no elb id found, must specify at least one elb id";

pub(super) fn plugins([elb, cce]: &[PortRange; 2], namespace: &str) -> Vec<Box<dyn Plugin>> {
    vec![
        Box::new(CCE_EIP),
        Box::new(ServicePerPod::new(&ELB, elb, namespace)),
        Box::new(ServicePerPod::new(&CCE_ELB, cce, namespace)),
    ]
}

const CCE_EIP: PodAnnotations = PodAnnotations {
    name: "HwCloud-CCE-EIP",
    annotations: eip_annotations,
    follows_changes: false,
    answer: None,
    status: |_, _| Ok(Some(StatusEdit::Ready(Addresses::default()))),
};

fn eip_annotations(conf: &Conf, _: &Pod) -> Result<StringMap, PluginError> {
    const KEYS: [&str; 9] = [
        "pod-with-eip",
        "eip-id",
        "eip-bandwidth-size",
        "eip-bandwidth-name",
        "eip-bandwidth-id",
        "eip-network-type",
        "eip-charge-mode",
        "security-group-ids",
        "additional-security-group-ids",
    ];
    let is_known =
        |name: &str| name.strip_prefix("yangtse.io/").is_some_and(|it| KEYS.contains(&it));
    let known = conf.iter().filter(|(name, _)| is_known(name));
    Ok(known.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}

const ELB: NetworkType = NetworkType {
    name: "HwCloud-ELB",
    id_annotation: ID,
    id_label: None,
    needs_readable_status: false,
    has_gates: false,
    read: elb,
};

const AFFINITY_OPTION: &str = "ElbSessionAffinityOption";
const HEALTH_FLAG: &str = "LBHealthCheckFlag";
const HEALTH_OPTION: &str = "LBHealthCheckOption";

fn elb<'a>(conf: &'a Conf, _: &Pod) -> Result<Network<'a>, PluginError> {
    check_elb(conf)?;
    let ids = conf.ids("ElbIds");
    let common = Network::on(&ids, conf);
    let number = |name, valid: RangeInclusive<i64>| {
        let numbers = conf.all(name).filter_map(|value| value.parse().ok());
        numbers.filter(|number| valid.contains(number)).last().unwrap_or(-1) as i32
    };
    let algorithms = conf.all("ElbLbAlgorithm").map(str::to_ascii_uppercase);
    let algorithms =
        algorithms.filter(|it| ["ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP"].contains(&&**it));
    let algorithm = algorithms.last().unwrap_or("ROUND_ROBIN".to_owned());
    let class = conf.either("ElbClass", "dedicated", "shared");
    let limit = number("ElbConnLimit", i64::MIN..=i64::MAX);
    let affinity = conf.either("ElbSessionAffinityFlag", "off", "on");
    let [affinity_option, health_option] =
        [AFFINITY_OPTION, HEALTH_OPTION].map(|it| conf.last(it).unwrap_or_default());
    let [is_transparent, forwards_host, publishes_not_ready] =
        ["ElbTransparentClientIP", "ElbXForwardedHost", "PublishNotReadyAddresses"]
            .map(|it| conf.flag(it, false));
    let idle = number("ElbIdleTimeout", 0..=4000);
    let [request, response] =
        ["ElbRequestTimeout", "ElbResponseTimeout"].map(|it| number(it, 1..=300));
    let health = conf.last(HEALTH_FLAG).unwrap_or("on").to_lowercase();
    let policy = conf.either(POLICY, "Cluster", "Local");

    let timeout = |seconds: i32| (seconds != -1).then(|| seconds.to_string());
    let annotations = [
        ("class", Some(class.to_owned())),
        ("lb-algorithm", Some(algorithm.clone())),
        ("session-affinity-flag", Some(affinity.to_owned())),
        ("session-affinity-option", Some(affinity_option.to_owned())),
        ("enable-transparent-client-ip", Some(is_transparent.to_string())),
        ("x-forwarded-host", Some(forwards_host.to_string())),
        ("connection-limit", (class == "shared").then(|| limit.to_string())),
        ("idle-timeout", timeout(idle)),
        ("request-timeout", timeout(request)),
        ("response-timeout", timeout(response)),
        ("health-check-flag", Some(health.clone())),
        ("health-check-option", (health == "on").then(|| health_option.to_owned())),
    ];
    let written = |(key, value): (_, Option<_>)| Some((format!("kubernetes.io/elb.{key}"), value?));
    // Upstream lets the affinity option overwrite the health check's, which only the hash keeps.
    let options = conf.iter().filter(|(name, _)| [AFFINITY_OPTION, HEALTH_OPTION].contains(name));
    Ok(Network {
        hash: GoStruct::new("hwcloud.elbConfig")
            .balancers("lbIds", &ids, &common.targets, common.is_fixed)
            .string("elbClass", class)
            .field("elbConnLimit", "int32", limit)
            .string("elbLbAlgorithm", &algorithm)
            .string("elbSessionAffinityFlag", affinity)
            .string("elbSessionAffinityOption", affinity_option)
            .bool("elbTransparentClientIP", is_transparent)
            .bool("elbXForwardedHost", forwards_host)
            .field("elbIdleTimeout", "int32", idle)
            .field("elbRequestTimeout", "int32", request)
            .field("elbResponseTimeout", "int32", response)
            .policy("externalTrafficPolicyType", policy)
            .bool("publishNotReadyAddresses", publishes_not_ready)
            .string("lBHealthCheckSwitch", &health)
            .string("lBHealtchCheckOption", options.last().map_or("", |(_, value)| value))
            .hash(),
        annotations: annotations.into_iter().filter_map(written).collect(),
        exposure: Exposure { policy: Some(policy), ..Exposure::default() },
        publishes_not_ready: Some(publishes_not_ready),
        ..common
    })
}

/// Refuses the first value that upstream does not merely ignore.
fn check_elb(conf: &Conf) -> Result<(), PluginError> {
    let mut has_id = false;
    for (name, value) in conf.iter() {
        let is_json = || serde_json::from_str::<IgnoredAny>(value).is_ok();
        has_id |= name == "ElbIds" && value.split(',').any(|id| !id.is_empty());
        let what = match name {
            "ElbIds" if !has_id => return Err(PluginError::parameter(NO_ID)),
            AFFINITY_OPTION if !is_json() => "elb session affinity option",
            HEALTH_OPTION if !is_json() => "lb health check option",
            HEALTH_FLAG if !["on", "off"].contains(&&*value.to_lowercase()) => {
                "lb health check switch"
            }
            _ => continue,
        };
        return Err(PluginError::parameter(format!("invalid {what} value: {value}")));
    }
    Ok(())
}

const CCE_ELB: NetworkType = NetworkType { name: "HwCloud-CCE-ELB", read: cce_elb, ..ELB };

const AUTOCREATE: &str = "kubernetes.io/elb.autocreate";

fn cce_elb<'a>(conf: &'a Conf, _: &Pod) -> Result<Network<'a>, PluginError> {
    let mut options = StringMap::new();
    for (name, value) in conf.iter() {
        let has = |key| options.contains_key(key);
        if (name == ID && has(AUTOCREATE)) || (name == AUTOCREATE && has(ID)) {
            let message = format!("{ID} and {AUTOCREATE} cannot be filled in simultaneously");
            return Err(PluginError::parameter(message));
        } else if name == ID && value.is_empty() {
            return Err(PluginError::parameter(NO_ID));
        } else if !["PortProtocols", "Fixed", POLICY].contains(&name) {
            options.insert(name.to_owned(), value.to_owned());
        }
    }
    let ids = Vec::from_iter(conf.last(ID));
    let (common, policy) = (Network::on(&ids, conf), conf.either(POLICY, "Cluster", "Local"));
    let is_made_by_cloud = conf.last(AUTOCREATE).is_some_and(|it| !it.is_empty());
    Ok(Network {
        hash: GoStruct::new("hwcloud.cceElbConfig")
            .balancers("elbIds", &ids, &common.targets, common.is_fixed)
            .policy("externalTrafficPolicyType", policy)
            .map("hwOptions", &options)
            .hash(),
        choice: if is_made_by_cloud { Choice::MadeByCloud(AUTOCREATE) } else { common.choice },
        when_full: (
            Reason::Parameter,
            format!("there are no avaliable ports for {}", go_list(&ids)),
        ),
        annotations: options,
        exposure: Exposure { policy: Some(policy), ..Exposure::default() },
        ..common
    })
}
