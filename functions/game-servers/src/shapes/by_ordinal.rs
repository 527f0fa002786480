//! Load balancers that belong to one set, on which a pod's ports follow from its ordinal.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use shared::cluster::ClusterError;

use crate::network::{Admission, PluginError};

/// How much one review does for pods that do not exist yet.
pub(crate) const MAX_WRITES_AHEAD: usize = 16;
const MAX_TIME_AHEAD: Duration = Duration::from_secs(2);

/// How pods are spread over load balancers and ports. Each pod has a slot of consecutive ports.
pub(crate) struct Layout {
    min: i64,
    blocked: BTreeSet<i64>,
    /// What takes the place of each blocked number in a slot.
    replacements: BTreeMap<i64, i64>,
    ports_per_pod: i64,
    pods_per_balancer: i64,
}

impl Layout {
    /// `None` if not one pod fits. As upstream, every item of `blocked` costs a port, even one that
    /// is repeated or out of range: any other count would move pods to other balancers.
    pub(crate) fn new(min: i32, max: i32, blocked: &[i32], ports_per_pod: usize) -> Option<Self> {
        let (min, ports_per_pod) = (i64::from(min), ports_per_pod as i64);
        let size = i64::from(max) - min + 1 - blocked.len() as i64;
        let pods_per_balancer = size.checked_div(ports_per_pod).filter(|&pods| pods >= 1)?;
        let blocked: BTreeSet<i64> = blocked.iter().map(|&port| port.into()).collect();
        let end = min + pods_per_balancer * ports_per_pod;
        let spare = (end..).filter(|port| !blocked.contains(port));
        let replacements = blocked.range(min..end).copied().zip(spare).collect();
        Some(Self { min, blocked, replacements, ports_per_pod, pods_per_balancer })
    }

    pub(crate) fn balancer_of(&self, ordinal: u64) -> u64 {
        ordinal / self.pods_per_balancer as u64
    }

    pub(crate) fn ordinals_on(&self, balancer: u64) -> Range<u64> {
        let first = balancer.saturating_mul(self.pods_per_balancer as u64);
        first..first.saturating_add(self.pods_per_balancer as u64)
    }

    /// The ports of all of a balancer's pods in order, passing over blocked ones.
    pub(crate) fn counted_ports(&self) -> impl Iterator<Item = i64> {
        let count = self.pods_per_balancer * self.ports_per_pod;
        (self.min..).filter(|port| !self.blocked.contains(port)).take(count as usize)
    }

    /// The ports of one pod's slot. A blocked one is replaced from above the last slot, so that no
    /// other port moves.
    pub(crate) fn slot_ports(&self, ordinal: u64) -> impl Iterator<Item = i64> {
        let first =
            self.min + (ordinal % self.pods_per_balancer as u64) as i64 * self.ports_per_pod;
        (first..first + self.ports_per_pod)
            .map(|port| *self.replacements.get(&port).unwrap_or(&port))
    }
}

/// What a review may still do ahead of need. A failure there is only a warning.
pub(crate) struct Ahead {
    writes_left: usize,
    until: Instant,
    pub(crate) warning: Option<String>,
}

impl Ahead {
    pub(crate) fn new(admission: &Admission) -> Self {
        let may_write = !admission.is_dry_run() && !admission.pod.metadata.is_terminating();
        Self {
            writes_left: if may_write { MAX_WRITES_AHEAD } else { 0 },
            until: Instant::now() + MAX_TIME_AHEAD.min(admission.context.time_left() / 2),
            warning: None,
        }
    }

    pub(crate) fn may_go_on(&self) -> bool {
        self.writes_left > 0 && Instant::now() < self.until
    }

    /// Counts one write, and returns what it gave.
    pub(crate) fn record<T>(&mut self, outcome: Result<T, PluginError>) -> Option<T> {
        self.writes_left = self.writes_left.saturating_sub(1);
        let warn =
            |error| self.warning = self.warning.take().or(warning("prepare for later pods", error));
        outcome.map_err(warn).ok()
    }
}

/// What to say of a failed `task` that the pod does not wait for. A conflict means that another
/// review has done it.
pub(crate) fn warning(task: &str, error: PluginError) -> Option<String> {
    match error {
        PluginError::Cluster(ClusterError::DryRun(_)) => None,
        PluginError::Cluster(error) if !error.is_conflict() => {
            Some(format!("could not {task}: {error}"))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_layout_gives_a_port_twice_or_one_that_is_blocked_or_out_of_range() {
        let (mut random, mut layouts) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let (min, max, count) = (random.i32(1..20), random.i32(1..60), random.usize(0..4));
            let blocked: Vec<_> = (0..random.usize(..8)).map(|_| random.i32(0..64)).collect();
            let Some(layout) = Layout::new(min, max, &blocked, count) else { continue };
            layouts += 1;
            let ordinals = layout.ordinals_on(random.u64(..3));
            let expected = ordinals.clone().count() * count;
            let slots: Vec<_> = ordinals.flat_map(|it| layout.slot_ports(it)).collect();
            for ports in [slots, layout.counted_ports().collect()] {
                let is_usable = |&it: &i32| (min..=max).contains(&it) && !blocked.contains(&it);
                let usable = ports.iter().map(|&port| port as i32).filter(is_usable);
                assert_eq!(
                    usable.collect::<BTreeSet<_>>().len(),
                    expected,
                    "{min} {max} {blocked:?}"
                );
            }
        }
        assert!(layouts > 500, "only {layouts} layouts were tried");
    }

    #[test]
    fn a_blocked_port_moves_no_other() {
        let layout = Layout::new(10, 18, &[16, 11], 2).unwrap();
        let ports: Vec<_> = (3..6).flat_map(|ordinal| layout.slot_ports(ordinal)).collect();
        assert_eq!(ports, [10, 17, 12, 13, 14, 15]);
    }
}
