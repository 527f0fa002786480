//! A range of ports, and its division into shards that have one ledger each.

use std::ops::RangeInclusive;

use shared::names::stable_hash;

use crate::provider::PortRange;

/// The ports in one ledger. An apiserver retries a patch that races with others, at a cost that
/// grows with the object.
pub(super) const SHARD_SIZE: u32 = 64;

/// Ports that are given out together.
pub(crate) struct Pool {
    namespace: String,
    id: String,
    range: PortRange,
    /// Shards start at multiples of this, so a port stays in its ledger when the range changes.
    shard_size: u32,
}

impl Pool {
    /// A pool of any size, whose ledgers are in `namespace`.
    pub(crate) fn sharded(namespace: &str, id: &str, range: impl Into<PortRange>) -> Self {
        Self {
            namespace: namespace.to_owned(),
            id: id.to_owned(),
            range: range.into(),
            shard_size: SHARD_SIZE,
        }
    }

    /// A small pool with one ledger, from which a pod gets all of its ports or none.
    pub(crate) fn whole(namespace: &str, id: &str, ports: RangeInclusive<u16>) -> Self {
        Self { shard_size: 1 << u16::BITS, ..Self::sharded(namespace, id, ports) }
    }

    pub(crate) fn namespace(&self) -> &str {
        &self.namespace
    }

    pub(super) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn range(&self) -> &PortRange {
        &self.range
    }

    /// The ports that the ledger of `port` records, in the pool's present range or not.
    pub(super) fn shard_of(&self, port: u16) -> RangeInclusive<u16> {
        let first = u32::from(port) / self.shard_size * self.shard_size;
        first as u16..=(first + self.shard_size - 1) as u16
    }

    pub(super) fn shards(&self) -> Vec<RangeInclusive<u16>> {
        let mut shards: Vec<_> = self.range.usable().map(|port| self.shard_of(port)).collect();
        shards.dedup();
        shards
    }

    /// The shard that a pod without a first choice tries first. Hashing to a port gives a short
    /// shard fewer pods.
    pub(super) fn preferred_shard(&self, pod: &str) -> RangeInclusive<u16> {
        let bounds = &self.range.bounds;
        self.shard_of(bounds.start() + (stable_hash(pod) % bounds.len() as u64) as u16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_has_one_ledger_whatever_the_range() {
        assert_eq!(Pool::sharded("", "", 8000..=9000).shards().len(), 16);
        assert_eq!(Pool::sharded("", "", 8060..=8070).shards(), [8000..=8063, 8064..=8127]);
        assert_eq!(Pool::sharded("", "", 1..=65535).shards().pop(), Some(65472..=65535));
        assert_eq!(Pool::whole("", "", 30001..=30050).shards(), [0..=65535]);
    }
}
