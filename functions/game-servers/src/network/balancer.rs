//! A pod's ports on a load balancer that it shares with other pods.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::admission::Admission;
use super::error::PluginError;
use super::service::ServicePort;
use crate::conf::Target;
use crate::ports::{self, Claim, Pool, Store, Usage};

/// What a pod asks of a load balancer.
pub(crate) struct Wanted<'a> {
    pub(crate) targets: &'a [Target],
    /// The ports of the pod's stored Service, if that is on this balancer.
    pub(crate) stored: &'a [ServicePort],
    pub(crate) is_fixed: bool,
}

impl Admission<'_> {
    pub(crate) fn ledgers<'a>(&'a self, pool: &'a Pool) -> Store<'a> {
        Store { pool, context: self.context, is_dry_run: self.is_dry_run() }
    }

    /// A port for each target, or `None` if the balancer has too few. Stored ones are kept.
    pub(crate) async fn ports_on(
        &self,
        pool: &Pool,
        usage: &dyn Usage,
        Wanted { targets, stored, is_fixed }: Wanted<'_>,
    ) -> Result<Option<Vec<u16>>, PluginError> {
        if targets.len() > pool.range().size() + stored.len() {
            return Ok(None);
        }
        let kept = keep_ports(stored, targets);
        let except: BTreeSet<_> = kept.iter().flatten().copied().collect();
        let usable: Vec<_> = pool.range().usable().collect();
        let claim = Claim {
            pod: &self.claimant(),
            count: targets.len() - except.len(),
            except: &except,
            // By ordinal, so that the pods of a set, which come at once, do not compete for ports.
            first_choice: &ports::by_ordinal(self.pod, targets.len(), &usable),
            // That makes up for the call that reads the owner of a fixed Service.
            is_blind: is_fixed && stored.is_empty(),
        };
        let claimed = ports::claim(self.ledgers(pool), &claim, usage).await?;
        Ok(claimed.and_then(|claimed| fill(kept, claimed)))
    }
}

/// For each target, the port that leads to it now, or else one that is no longer needed.
pub(crate) fn keep_ports(stored: &[ServicePort], targets: &[Target]) -> Vec<Option<u16>> {
    let (mut kept, mut taken) = (vec![None; targets.len()], HashSet::new());
    for (by_number, by_protocol) in [(true, true), (true, false), (false, false)] {
        let key = |number: Option<i64>, protocol| {
            (number.filter(|_| by_number), by_protocol.then_some(protocol))
        };
        let mut candidates = HashMap::<_, Vec<_>>::new();
        for it in stored.iter().rev() {
            candidates.entry(key(it.target_port.as_i64(), &it.protocol)).or_default().push(it.port);
        }
        for (port, target) in kept.iter_mut().zip(targets).filter(|(port, _)| port.is_none()) {
            if let Some(ports) = candidates.get_mut(&key(Some(target.port), &target.protocol)) {
                *port = std::iter::from_fn(|| ports.pop()).find(|&port| taken.insert(port));
            }
        }
    }
    kept
}

/// The kept ports, with `new` ones in the gaps, or `None` if those are too few.
pub(crate) fn fill(kept: Vec<Option<u16>>, new: impl IntoIterator<Item = u16>) -> Option<Vec<u16>> {
    let mut new = new.into_iter();
    kept.into_iter().map(|port| port.or_else(|| new.next())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_target_keeps_its_port_wherever_it_moves_in_the_list() {
        let port = |port, target, it| json!({"port": port, "targetPort": target, "protocol": it});
        let stored = [(1, 80, "TCP"), (2, 90, "TCP"), (2, 90, "UDP"), (3, 80, "UDP")];
        let stored = stored.map(|(number, target, protocol)| port(number, target, protocol));
        let stored: Vec<ServicePort> = serde_json::from_value(json!(stored)).unwrap();
        for (targets, expected) in [
            ("90/TCPUDP,80/UDP,80", vec![Some(2), Some(3), Some(1)]),
            ("70,80,60,50", vec![Some(2), Some(1), Some(3), None]),
            ("90,90/UDP,80,80/UDP", vec![Some(2), None, Some(1), Some(3)]),
        ] {
            let targets: Vec<_> = targets.split(',').filter_map(Target::parse).collect();
            assert_eq!(keep_ports(&stored, &targets), expected);
        }
    }
}
