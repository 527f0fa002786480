//! The parameters of both versions of `AlibabaCloud-AutoNLBs`.

use std::ops::RangeInclusive;

use super::health::{Health, Kind};
use super::keys::NLB_CLASS;
use crate::conf::{Conf, Target};
use crate::hash::{GoStruct, go_list, go_nullable};
use crate::network::{Exposure, PluginError};
use crate::shapes::by_ordinal::Layout;

pub(super) struct Parameters<'a> {
    pub(super) hash: String,
    pub(super) targets: Vec<Target>,
    pub(super) ports: RangeInclusive<i32>,
    pub(super) layout: Layout,
    pub(super) zone_maps: &'a str,
    /// The kinds of address. Each has load balancers of its own.
    pub(super) lines: Vec<&'a str>,
    /// How many load balancers each line has after a pod's own.
    pub(super) reserve: u64,
    pub(super) protections: Vec<&'a str>,
    pub(super) exposure: Exposure,
    pub(super) health: Health,
}

impl<'a> Parameters<'a> {
    pub(super) fn parse(conf: &'a Conf) -> Result<Self, PluginError> {
        let invalid = |what: String| Err(PluginError::parameter(format!("invalid {what}")));
        let (mut min, mut max) = (1000, 1499);
        for (name, value) in conf.iter() {
            match (name, value.parse()) {
                ("MinPort", Ok(port)) => min = port,
                ("MaxPort", Ok(port)) => max = port,
                ("PortProtocols", _) if value.split(',').all(|it| Target::parse(it).is_some()) => {}
                ("MinPort" | "MaxPort" | "PortProtocols", _) => {
                    return invalid(format!("{name} {value}"));
                }
                _ => {}
            }
        }
        let (zone_maps, targets) = (conf.last("ZoneMaps").unwrap_or_default(), conf.targets());
        if min > max {
            return invalid(format!("MinPort {min} and MaxPort {max}"));
        } else if zone_maps.is_empty() {
            return invalid("ZoneMaps, which can not be empty".into());
        } else if targets.is_empty() {
            return invalid("PortProtocols, which can not be empty".into());
        }
        let health = Health::read(conf, Kind::Nlb)?;
        let given = conf.last("BlockPorts");
        let blocked: Vec<i32> =
            given.unwrap_or_default().split(',').filter_map(|it| it.parse().ok()).collect();
        let Some(layout) = Layout::new(min, max, &blocked, targets.len()) else {
            return invalid(
                "config: port range is too small for the number of target ports".into(),
            );
        };

        let lines: Vec<_> = conf.last("EipIspTypes").unwrap_or("BGP").split(',').collect();
        let reserve: i64 = conf.last("ReserveNlbNum").map_or(1, |it| it.parse().unwrap_or(0));
        let policy = conf.either("ExternalTrafficPolicyType", "Local", "Cluster");
        let protections = conf.all("SecurityProtectionTypes").filter(|it| !it.is_empty()).last();
        let protections: Vec<_> =
            protections.iter().flat_map(|it| it.split(',')).map(str::trim).collect();
        let is_nil = given.is_some() && blocked.is_empty();
        let go = GoStruct::new("alibabacloud.autoNLBsConfig")
            .field("minPort", "int32", min)
            .field("maxPort", "int32", max)
            .field("blockPorts", "[]int32", go_nullable((!is_nil).then(|| go_list(&blocked))))
            .string("zoneMaps", zone_maps)
            .field("reserveNlbNum", "int", reserve)
            .targets("targetPorts", Some(&targets))
            .field("eipIspTypes", "[]string", go_list(&lines))
            .policy("externalTrafficPolicy", policy)
            .bool("retainNLBOnDelete", retains_balancers(conf))
            .field("securityProtectionTypes", "[]string", go_list(&protections));
        Ok(Self {
            hash: health.add_struct(go).hash(),
            targets,
            ports: min..=max,
            layout,
            zone_maps,
            lines,
            reserve: reserve.try_into().unwrap_or(0),
            protections,
            exposure: Exposure {
                class: Some(NLB_CLASS),
                policy: Some(policy),
                allocates_node_ports: Some(false),
            },
            health,
        })
    }

    /// The load balancers that each line needs, once the pod of this ordinal exists.
    pub(super) fn balancers_for(&self, ordinal: u64) -> RangeInclusive<u64> {
        0..=self.layout.balancer_of(ordinal).saturating_add(self.reserve)
    }
}

/// Whether NLBs and EIPs outlive their set.
pub(super) fn retains_balancers(conf: &Conf) -> bool {
    conf.either("RetainNLBOnDelete", "true", "false") == "true"
}

pub(super) fn is_intranet(line: &str) -> bool {
    line.contains("intranet")
}

/// The name of a line's load balancer. In version 1 that is a Service, and in version 2 an NLB.
pub(super) fn balancer_name(set: &str, line: &str, balancer: u64) -> String {
    shared::work::count(1);
    format!("{set}-{}-{balancer}", line.to_lowercase())
}
