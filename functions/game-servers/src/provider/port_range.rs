//! The ports that a provider may give out.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde::Serialize;

/// A range of ports, less some that are blocked. It may be empty.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct PortRange {
    pub(crate) bounds: RangeInclusive<u16>,
    pub(crate) blocked: BTreeSet<u16>,
}

impl From<RangeInclusive<u16>> for PortRange {
    fn from(bounds: RangeInclusive<u16>) -> Self {
        Self { bounds, blocked: BTreeSet::new() }
    }
}

impl PortRange {
    pub(crate) fn contains(&self, port: u16) -> bool {
        self.bounds.contains(&port) && !self.blocked.contains(&port)
    }

    pub(crate) fn usable(&self) -> impl Iterator<Item = u16> {
        self.bounds.clone().filter(|port| !self.blocked.contains(port))
    }

    pub(crate) fn size(&self) -> usize {
        self.bounds.len() - self.blocked.iter().filter(|port| self.bounds.contains(port)).count()
    }
}
