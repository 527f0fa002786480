//! The parameters of a load balancer's health check.

use super::keys::annotation;
use crate::conf::{Conf, split_pair};
use crate::hash::GoStruct;
use crate::network::PluginError;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Slb,
    Nlb,
}

/// One parameter, whose name is `LB` and then `name`.
struct Setting {
    name: &'static str,
    annotation: &'static str,
    default: &'static str,
    valid: Valid,
    /// What an error calls it.
    words: &'static str,
    written: Written,
    /// `None` if both kinds have it.
    only: Option<Kind>,
}

enum Valid {
    /// In any case. The value is kept in lower case.
    Either(&'static str, &'static str),
    Between(i64, i64),
    If(fn(&str) -> bool),
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Written {
    Always,
    IfOn,
    IfHttp,
}

use Kind::{Nlb, Slb};
use Valid::{Between, Either, If};
use Written::{Always, IfHttp, IfOn};

const fn setting(
    [name, annotation, default, words]: [&'static str; 4],
    valid: Valid,
    written: Written,
    only: Option<Kind>,
) -> Setting {
    Setting { name, annotation, default, valid, words, written, only }
}

/// In the order of upstream's fields. The first one of each kind turns the check on.
#[rustfmt::skip]
const SETTINGS: &[Setting] = &[
    setting(["HealthCheckSwitch", "health-check-switch", "on", "health check switch value"], Either("on", "off"), Always, Some(Slb)),
    setting(["HealthCheckProtocolPort", "protocol-port", "", "health check protocol port"], If(is_protocol_ports), IfHttp, Some(Slb)),
    setting(["HealthCheckFlag", "health-check-flag", "off", "health check flag value"], Either("on", "off"), Always, Some(Slb)),
    setting(["HealthCheckFlag", "health-check-flag", "on", "health check flag value"], Either("on", "off"), Always, Some(Nlb)),
    setting(["HealthCheckType", "health-check-type", "tcp", "health check type"], Either("tcp", "http"), IfOn, None),
    setting(["HealthCheckConnectPort", "health-check-connect-port", "0", "health check connect port"], Between(0, 65535), IfOn, Some(Nlb)),
    setting(["HealthCheckConnectTimeout", "health-check-connect-timeout", "5", "health check connect timeout"], Between(1, 300), IfOn, None),
    setting(["HealthCheckInterval", "health-check-interval", "10", "health check interval"], Between(1, 50), IfOn, None),
    setting(["HealthCheckUri", "health-check-uri", "", "health check uri"], If(is_uri), IfHttp, None),
    setting(["HealthCheckDomain", "health-check-domain", "", "health check domain"], If(is_domain), IfHttp, None),
    setting(["HealthCheckMethod", "health-check-method", "", "health check method"], Either("get", "head"), IfHttp, None),
    setting(["HealthyThreshold", "healthy-threshold", "2", "healthy threshold"], Between(2, 10), IfOn, None),
    setting(["UnhealthyThreshold", "unhealthy-threshold", "2", "unhealthy threshold"], Between(2, 10), IfOn, None),
];

/// The settings of one kind of load balancer, each with its value.
pub(super) struct Health(Vec<(&'static Setting, String)>);

impl Health {
    pub(super) fn read(conf: &Conf, kind: Kind) -> Result<Self, PluginError> {
        let settings = SETTINGS.iter().filter(|it| it.only.is_none_or(|only| only == kind));
        let mut values: Vec<_> = settings.map(|it| (it, it.default.to_owned())).collect();
        for (name, given) in conf.iter() {
            let name = name.strip_prefix("LB");
            if let Some((setting, value)) = values.iter_mut().find(|(it, _)| Some(it.name) == name)
            {
                *value = setting.valid.check(given).map_err(|shown| {
                    PluginError::parameter(format!("invalid lb {}: {shown}", setting.words))
                })?;
            }
        }
        Ok(Self(values))
    }

    pub(super) fn annotations(&self) -> impl Iterator<Item = (String, String)> {
        let is_http =
            self.0.iter().any(|(it, value)| it.name == "HealthCheckType" && value == "http");
        let last = match (self.0[0].1 == "on", is_http) {
            (false, _) => Always,
            (true, false) => IfOn,
            (true, true) => IfHttp,
        };
        let written = self.0.iter().filter(move |(setting, _)| setting.written <= last);
        written.map(|(setting, value)| annotation(setting.annotation, value))
    }

    /// Adds the settings as fields of `go` itself, as an SLB's are.
    pub(super) fn add_fields(&self, go: GoStruct) -> GoStruct {
        self.0.iter().fold(go, |go, (it, value)| go.string(&format!("lB{}", it.name), value))
    }

    /// Adds the settings to `go` as one struct, as an NLB's are.
    pub(super) fn add_struct(&self, go: GoStruct) -> GoStruct {
        go.nested(
            "nlbHealthConfig",
            &self.add_fields(GoStruct::new("alibabacloud.nlbHealthConfig")),
        )
    }
}

impl Valid {
    /// The value to keep, or else the one that an error shows.
    fn check(&self, given: &str) -> Result<String, String> {
        let lower = given.to_lowercase();
        match (self, given.parse::<i64>()) {
            (Either(one, other), _) if lower == *one || lower == *other => Ok(lower),
            (Between(min, max), Ok(number)) if (*min..=*max).contains(&number) => Ok(given.into()),
            (Between(..), Ok(number)) => Err(number.to_string()),
            (If(is_valid), _) if is_valid(given) => Ok(given.into()),
            _ => Err(given.into()),
        }
    }
}

fn is_protocol_ports(list: &str) -> bool {
    list.split(',').all(|item| {
        // Upstream looks no further than the second colon.
        let item = item.match_indices(':').nth(1).map_or(item, |(end, _)| &item[..end]);
        matches!(split_pair(item, ":"), Some(("http" | "https", port)) if port.parse::<i64>().is_ok())
    })
}

fn is_uri(uri: &str) -> bool {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || ".!$%&'*+/=?^_`{|}~-".contains(it);
    uri.len() <= 80 && uri.starts_with('/') && uri.chars().all(is_allowed)
}

fn is_domain(domain: &str) -> bool {
    const MARKS: [char; 2] = ['.', '-'];
    (1..=80).contains(&domain.len())
        && domain.chars().all(|it| matches!(it, 'a'..='z' | '0'..='9') || MARKS.contains(&it))
        && domain.trim_matches(MARKS) == domain
        && !domain.contains("..")
        && !domain.contains("--")
}
