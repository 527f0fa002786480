//! `AlibabaCloud-Multi-NLBs`: the same ports on several NLBs, one for each line.

use std::collections::HashMap;

use shared::view::StringMap;

use super::health::{Health, Kind};
use super::keys::{NLB_CLASS, override_listeners, without_proxy};
use super::per_pod::SLB;
use crate::conf::{Conf, Target, parse_bool, split_pair};
use crate::hash::{GoStruct, go_list};
use crate::network::{Exposure, PluginError, Reason};
use crate::objects::{NETWORK_TYPE, Pod};
use crate::shapes::service_per_pod::{Balancer, Choice, Group, Network, NetworkType, Outside};

const NAME: &str = "AlibabaCloud-Multi-NLBs";
const FORMAT: &str = "You should input as the format {nlb-id-0}/{name-0}";

pub(super) const MULTI_NLBS: NetworkType = NetworkType { name: NAME, has_gates: true, read, ..SLB };

fn read<'a>(conf: &'a Conf, _: &Pod) -> Result<Network<'a>, PluginError> {
    check(conf)?;
    let (groups, common) = (groups(conf)?, Network::on(&[], conf));
    if common.targets.is_empty() {
        return Err(PluginError::parameter("invalid PortProtocols, which can not be empty"));
    }
    let health = Health::read(conf, Kind::Nlb)?;
    let policy = conf.either("ExternalTrafficPolicyType", "Local", "Cluster");
    let allocation = conf.last("AllocatePolicy").unwrap_or("default");

    let lines: StringMap = pairs(conf).map(|(id, line)| (id.into(), line.into())).collect();
    let ids = groups.iter().map(|group| go_list(group.balancers.iter().map(|it| it.id)));
    let go = GoStruct::new("alibabacloud.multiNLBsConfig")
        .map("lbNames", &lines)
        .field("idList", "[][]string", go_list(ids))
        .targets("targetPorts", Some(&common.targets))
        .bool("isFixed", common.is_fixed)
        .policy("externalTrafficPolicy", policy)
        .string("allocatePolicy", allocation);
    let index = |group: &Group| ("game.kruise.io/lb-belong-index", group.index.to_string());
    Ok(Network {
        hash: health.add_struct(go).hash(),
        groups,
        choice: if allocation == "balanced" { Choice::MostFree } else { Choice::FirstThatFits },
        when_full: (Reason::Parameter, "no available ports found".to_owned()),
        labels: without_proxy().into_iter().chain([(NETWORK_TYPE.into(), NAME.into())]).collect(),
        annotations: health.annotations().chain([override_listeners()]).collect(),
        group_annotation: Some(Box::new(index)),
        exposure: Exposure {
            class: Some(NLB_CLASS),
            policy: Some(policy),
            allocates_node_ports: Some(false),
        },
        outside: Outside::EveryLine,
        ..common
    })
}

/// Refuses the first value that is wrong in itself.
fn check(conf: &Conf) -> Result<(), PluginError> {
    for (name, value) in conf.iter() {
        let mut items = value.split(',');
        let hint = match name {
            "NlbIdNames" if !items.all(|it| it.is_empty() || split_pair(it, "/").is_some()) => {
                format!(". {FORMAT}")
            }
            "PortProtocols" if !items.all(|it| Target::parse(it).is_some()) => String::new(),
            "Fixed" if parse_bool(value).is_none() => String::new(),
            "AllocatePolicy" if !["default", "balanced"].contains(&value) => String::new(),
            _ => continue,
        };
        return Err(PluginError::parameter(format!("invalid {name} {value}{hint}")));
    }
    Ok(())
}

/// Each id, with its line.
fn pairs(conf: &Conf) -> impl Iterator<Item = (&str, &str)> {
    conf.items("NlbIdNames").filter_map(|item| split_pair(item, "/"))
}

/// The k-th id of each line belongs to group k.
fn groups(conf: &Conf) -> Result<Vec<Group<'_>>, PluginError> {
    let (mut groups, mut counts) = (Vec::new(), HashMap::<_, usize>::new());
    for (id, line) in pairs(conf) {
        let index = *counts.entry(line).and_modify(|count| *count += 1).or_default();
        if index == groups.len() {
            groups.push(Group { index, balancers: Vec::new() });
        }
        groups[index].balancers.push(Balancer { id, line: Some(line) });
    }
    let problem = match groups.last() {
        None => FORMAT,
        Some(last) if last.balancers.len() < counts.len() => "The number of names should be same",
        Some(_) => return Ok(groups),
    };
    Err(PluginError::parameter(format!("invalid NlbIdNames. {problem}")))
}
