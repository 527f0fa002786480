//! The parameter `ZoneMaps`, as `vpc@zone:vswitch,zone:vswitch`.

use crate::conf::split_pair;
use crate::network::PluginError;

pub(super) struct Zones<'a> {
    pub(super) vpc: &'a str,
    /// Each zone, with its vSwitch.
    pub(super) switches: Vec<(&'a str, &'a str)>,
}

impl<'a> Zones<'a> {
    /// The messages are those that upstream logs.
    pub(super) fn parse(text: &'a str) -> Result<Self, PluginError> {
        let invalid =
            |problem: String| PluginError::parameter(format!("invalid ZoneMaps: {problem}"));
        let (vpc, pairs) = text.split_once('@').ok_or_else(|| {
            invalid(format!(
                "zoneMaps must include VPC ID in format 'vpc-id@zone:vsw,...', got: {text}"
            ))
        })?;
        if vpc.trim().is_empty() {
            return Err(invalid("VPC ID cannot be empty in zoneMaps".to_owned()));
        }
        let switch = |pair| match split_pair(pair, ":").map(|(zone, it)| (zone.trim(), it.trim())) {
            None => Err(format!("invalid zoneMap format: {pair}, expected 'zoneId:vSwitchId'")),
            Some(("", _) | (_, "")) => {
                Err(format!("zoneId and vSwitchId cannot be empty in: {pair}"))
            }
            Some(switch) => Ok(switch),
        };
        let switches: Vec<_> =
            pairs.split(',').map(switch).collect::<Result<_, _>>().map_err(invalid)?;
        match switches.len() {
            1 => Err(invalid("at least 2 zone mappings are required, got 1".to_owned())),
            _ => Ok(Self { vpc: vpc.trim(), switches }),
        }
    }
}
