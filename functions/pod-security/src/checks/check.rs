//! What a check is made of.

use super::clause::Clause;
use super::finding::Finding;
use super::wording::Wording;
use crate::pod::Pod;
use crate::policy::{Level, Release};

/// One rule of the standard, through all its versions.
#[derive(Debug)]
pub struct Check {
    /// Upstream's name for the check.
    pub id: &'static str,
    /// The least strict level that runs the check.
    pub(super) level: Level,
    /// A baseline check that is not run beside this one.
    pub(super) replaces: Option<&'static Check>,
    /// The revisions, oldest first. One never changes once its release is out.
    pub(super) revisions: &'static [Revision],
    /// What shows an apiserver that every revision finds nothing. No verdict rests on it.
    pub(super) surely: fn() -> Vec<Clause>,
    pub(super) word: fn(&[Finding]) -> Wording,
}

type Find = for<'a> fn(&'a Pod) -> Vec<Finding<'a>>;

#[derive(Debug)]
pub(super) struct Revision {
    pub(super) since: Release,
    find: Find,
    skips: fn(&Pod) -> bool,
}

/// The revision that release v1.`since` brought.
pub(super) const fn since(since: Release, find: Find) -> Revision {
    Revision { since, find, skips: |_| false }
}

impl Revision {
    pub(super) const fn unless(self, skips: fn(&Pod) -> bool) -> Self {
        Self { skips, ..self }
    }

    pub(super) fn run<'a>(&self, pod: &'a Pod) -> Vec<Finding<'a>> {
        if (self.skips)(pod) { Vec::new() } else { (self.find)(pod) }
    }
}

impl Check {
    pub(super) fn in_force(&self, level: Level, release: Release) -> Option<&Revision> {
        self.revisions.iter().rfind(|revision| self.level <= level && revision.since <= release)
    }
}
