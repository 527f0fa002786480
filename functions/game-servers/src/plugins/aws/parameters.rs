//! The parameters of `AmazonWebServices-NLB`.

use serde_json::{Map, Value};
use shared::view::StringMap;

use crate::conf::{Conf, Target, parse_bool, split_pair};
use crate::hash::{GoStruct, go_list, go_nullable};

/// The fields of a TargetGroup that `NlbHealthCheck` sets, with their types in Go.
pub(super) const HEALTH_CHECK: [(&str, GoType); 8] = [
    ("healthCheckEnabled", GoType::Bool),
    ("healthCheckIntervalSeconds", GoType::Int64),
    ("healthCheckPath", GoType::String),
    ("healthCheckPort", GoType::String),
    ("healthCheckProtocol", GoType::String),
    ("healthCheckTimeoutSeconds", GoType::Int64),
    ("healthyThresholdCount", GoType::Int64),
    ("unhealthyThresholdCount", GoType::Int64),
];

#[derive(Clone, Copy)]
pub(super) enum GoType {
    Bool,
    Int64,
    String,
}

impl GoType {
    fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Int64 => "int64",
            Self::String => "string",
        }
    }
}

pub(super) struct Parameters<'a> {
    pub(super) arns: Vec<&'a str>,
    pub(super) health_check: Map<String, Value>,
    pub(super) vpc: &'a str,
    pub(super) targets: Vec<Target>,
    pub(super) is_fixed: bool,
    pub(super) annotations: StringMap,
}

impl<'a> Parameters<'a> {
    /// Whatever cannot be read is skipped, as upstream does.
    pub(super) fn parse(conf: &'a Conf) -> Self {
        let health_check = conf.items("NlbHealthCheck").filter_map(|item| split_pair(item, ":"));
        Self {
            arns: conf.ids("NlbARNs"),
            health_check: health_check.filter_map(health_check_field).collect(),
            vpc: conf.last("NlbVPCId").unwrap_or_default(),
            targets: conf.targets(),
            is_fixed: conf.flag("Fixed", false),
            annotations: conf.annotations(),
        }
    }

    pub(super) fn hash(&self) -> String {
        let mut health_check = GoStruct::new("amazonswebservices.healthCheck");
        for (key, go_type) in HEALTH_CHECK {
            let plain = |it: &Value| it.as_str().map_or_else(|| it.to_string(), str::to_owned);
            let value = go_nullable(self.health_check.get(key).map(plain));
            health_check = health_check.field(key, &format!("*{}", go_type.name()), value);
        }
        let backends = self.targets.iter().map(|Target { port, protocol }| {
            format!("<*>{{targetPort:(int){port} protocol:(v1.Protocol){protocol}}}")
        });
        GoStruct::new("amazonswebservices.nlbConfig")
            .ids("loadBalancerARNs", &self.arns)
            .nested("healthCheck", &health_check)
            .string("vpcID", self.vpc)
            .field("backends", "[]*amazonswebservices.backend", go_list(backends))
            .bool("isFixed", self.is_fixed)
            .map("annotations", &self.annotations)
            .hash()
    }
}

fn health_check_field((key, text): (&str, &str)) -> Option<(String, Value)> {
    let value = match HEALTH_CHECK.iter().find(|(known, _)| *known == key)?.1 {
        GoType::Bool => parse_bool(text)?.into(),
        GoType::Int64 => text.parse::<i64>().ok()?.into(),
        GoType::String => text.into(),
    };
    Some((key.to_owned(), value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_upstreams() {
        let arn = "arn:aws:elasticloadbalancing:us-east-1:111122223333:loadbalancer/net/game/\
                   0123456789abcdef";
        let conf = Conf::of(&[("NlbARNs", arn), ("NlbVPCId", "vpc-1"), ("PortProtocols", "80")]);
        assert_eq!(Parameters::parse(&conf).hash(), "2819173770");
    }

    #[test]
    fn lists_accumulate_and_what_is_unreadable_is_skipped() {
        let conf = Conf::of(&[
            ("NlbARNs", "a,,b"),
            ("NlbARNs", "c"),
            ("PortProtocols", "80"),
            ("PortProtocols", "x,9/UDP"),
            ("Fixed", "1"),
            ("Fixed", "perhaps"),
            ("Annotations", "b:2,a:1,c:x:y,d"),
            ("NlbHealthCheck", "healthCheckEnabled:T,healthCheckPath:/health,other:1"),
            ("NlbHealthCheck", "healthCheckIntervalSeconds:30,healthyThresholdCount:x"),
        ]);
        let text = "(*amazonswebservices.nlbConfig){loadBalancerARNs:([]string)[a b c] \
            healthCheck:(*amazonswebservices.healthCheck){healthCheckEnabled:(*bool)true \
            healthCheckIntervalSeconds:(*int64)30 healthCheckPath:(*string)/health \
            healthCheckPort:(*string)<nil> healthCheckProtocol:(*string)<nil> \
            healthCheckTimeoutSeconds:(*int64)<nil> healthyThresholdCount:(*int64)<nil> \
            unhealthyThresholdCount:(*int64)<nil>} vpcID:(string) \
            backends:([]*amazonswebservices.backend)[<*>{targetPort:(int)80 \
            protocol:(v1.Protocol)TCP} <*>{targetPort:(int)9 protocol:(v1.Protocol)UDP}] \
            isFixed:(bool)true annotations:(map[string]string)map[a:1 b:2]}";
        assert_eq!(Parameters::parse(&conf).hash(), crate::hash::annotation(text));
    }
}
