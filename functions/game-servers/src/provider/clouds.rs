//! The tables of the five clouds besides AWS.
//!
//! Release 0.1.0 passed over these, so a mistake in one may not stop a start. As upstream, it turns
//! that provider off, and unknown keys are ignored.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::port_range::PortRange;

const LAST_PORT: i64 = u16::MAX as i64;

/// The ports of each cloud that is on.
#[derive(Debug, Default, PartialEq, Serialize)]
pub(crate) struct Clouds {
    /// Of SLBs, and of NLBs.
    pub(crate) alibaba: Option<[PortRange; 2]>,
    /// Of `HwCloud-ELB`, and of `HwCloud-CCE-ELB`.
    pub(crate) huawei: Option<[PortRange; 2]>,
    pub(crate) jdcloud: Option<PortRange>,
    pub(crate) tencent: bool,
    pub(crate) volcengine: Option<PortRange>,
}

/// The tables as they are written, whatever their shape.
pub(super) struct Tables {
    pub(super) alibabacloud: Value,
    pub(super) hwcloud: Value,
    pub(super) jdcloud: Value,
    pub(super) tencentcloud: Value,
    pub(super) volcengine: Value,
}

/// What is wrong with a provider's tables.
type Problem = String;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ports {
    min_port: i32,
    max_port: i32,
    block_ports: Vec<i32>,
}

/// What upstream asks of one table of ports.
struct Rules {
    /// The most that `max_port - min_port` may be, without the blocked ports.
    widest: Option<i64>,
    /// Whether a `max_port` past the last port is a mistake.
    checks_max: bool,
    excludes_max: bool,
    may_block_min: bool,
}

const PLAIN: Rules =
    Rules { widest: None, checks_max: true, excludes_max: false, may_block_min: false };

impl Tables {
    /// The clouds that are on, and a warning for each that a mistake leaves off.
    pub(super) fn read(mut self) -> (Clouds, Vec<String>) {
        let mut file = Reader::default();
        // Upstream has no such key for JD Cloud.
        self.jdcloud.pointer_mut("/nlb/block_ports").map(Value::take);
        let clouds = Clouds {
            alibaba: file.provider("alibabacloud", &self.alibabacloud, |table| {
                let nlb = Rules { checks_max: false, ..PLAIN };
                let slb = Rules { widest: Some(199), ..nlb };
                Ok([ports(table, "slb", &slb)?, ports(table, "nlb", &nlb)?])
            }),
            huawei: file.provider("hwcloud", &self.hwcloud, |table| {
                let elb = Rules { widest: Some(200), ..PLAIN };
                Ok([ports(table, "elb", &elb)?, ports(table, "cce.elb", &PLAIN)?])
            }),
            jdcloud: file.provider("jdcloud", &self.jdcloud, |table| {
                ports(table, "nlb", &Rules { excludes_max: true, ..PLAIN })
            }),
            tencent: file.provider("tencentcloud", &self.tencentcloud, |_| Ok(())).is_some(),
            volcengine: file.provider("volcengine", &self.volcengine, |table| {
                ports(table, "clb", &Rules { excludes_max: true, may_block_min: true, ..PLAIN })
            }),
        };
        (clouds, file.warnings)
    }
}

#[derive(Default)]
struct Reader {
    warnings: Vec<String>,
}

impl Reader {
    fn provider<T>(
        &mut self,
        name: &str,
        table: &Value,
        read: impl FnOnce(&Value) -> Result<T, Problem>,
    ) -> Option<T> {
        let is_on = match table {
            Value::Null | Value::Object(_) => at(table, "enable"),
            _ => Err("it is not a table".to_owned()),
        };
        is_on.and_then(|is_on: bool| is_on.then(|| read(table)).transpose()).unwrap_or_else(
            |problem| {
                self.warnings
                    .push(format!("[{name}] stays off, with all of its network types: {problem}"));
                None
            },
        )
    }
}

/// The value at a dotted path, or its default if there is none.
fn at<T: DeserializeOwned + Default>(table: &Value, path: &str) -> Result<T, Problem> {
    let mut value = path.split('.').fold(table, |value, key| &value[key]).clone();
    value.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, it| !it.is_null()));
    let value = Option::deserialize(value).map_err(|error| format!("{path}: {error}"))?;
    Ok(value.unwrap_or_default())
}

fn ports(provider: &Value, name: &str, rules: &Rules) -> Result<PortRange, Problem> {
    let Ports { min_port, max_port, block_ports } = at(provider, name)?;
    let (min, max) = (i64::from(min_port), i64::from(max_port));
    let needs = |requirement: &str| Err(format!("{name} needs {requirement}"));
    if min <= 0 {
        return needs("a min_port above 0");
    }
    if rules.checks_max && max > LAST_PORT {
        return needs("a max_port of at most 65535");
    }
    let blockable = min + i64::from(!rules.may_block_min)..max;
    if !block_ports.iter().all(|&port| blockable.contains(&port.into())) {
        return needs("block_ports that lie between min_port and max_port");
    }
    if let Some(widest) = rules.widest.filter(|&it| max - min - block_ports.len() as i64 > it) {
        return needs(&format!("at most {} ports that are not blocked", widest + 1));
    }
    let last = (max - i64::from(rules.excludes_max)).clamp(0, LAST_PORT) as u16;
    let (first, last) = u16::try_from(min).map_or((1, 0), |first| (first, last));
    let blocked = block_ports.into_iter().filter_map(|port| port.try_into().ok()).collect();
    Ok(PortRange { bounds: first..=last, blocked })
}
