//! What a scan keeps of one namespace: a summary by level and owner.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use pod_security::policy::Level;
use serde::Serialize;
use shared::view::StringMap;

use super::enforcement::Enforcement;

#[derive(Default)]
pub struct Namespace {
    pub labels: StringMap,
    pub enforcement: Enforcement,
    /// Whether the cluster is known not to call `pod-security-fix` here.
    pub lacks_fix: bool,
    pub pods: usize,
    /// Whether something here would be refused if it had to start again, `warnOnly` aside.
    pub fails_today: bool,
    /// Whether, under `warnOnly`, the built-in plugin would refuse something all the same.
    pub fails_builtin: bool,
    /// Whether a debugging container that has not ended fails the level in force.
    pub fails_by_debugging: bool,
    /// For each level that something fails.
    pub obstacles: BTreeMap<Level, Obstacles>,
    /// For each level, the owners that pass it only with help.
    pub excuses: BTreeMap<Level, BTreeMap<Rc<str>, Excuse>>,
    /// The owners that have a partial pod template.
    pub judged_in_part: BTreeSet<Rc<str>>,
    /// The objects that could not be read, each with why.
    pub unread: Vec<String>,
    /// The owners of ReplicaSets and Jobs, whose pods count as those owners'.
    pub parents: HashMap<String, Rc<str>>,
}

/// What lets an owner pass a level that it would fail as it is written.
#[derive(Clone, Default, Serialize)]
pub struct Excuse {
    pub exceptions: BTreeSet<String>,
    pub fix: bool,
    /// Whether its runtime class is exempt.
    pub exemption: bool,
}

#[derive(Default)]
pub struct Obstacles {
    /// By `Kind/name`.
    pub owners: BTreeMap<Rc<str>, Blocker>,
}

#[derive(Default)]
pub struct Blocker {
    pub pods: usize,
    pub violations: Vec<Rc<str>>,
    /// The names of the checks that it fails.
    pub checks: BTreeSet<&'static str>,
    /// Whether it stands for a pod's debugging containers, which get no exception.
    pub is_debugging: bool,
    pub needs: BTreeSet<Need>,
}

/// One value of one check that has to be excused for one container.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub container: String,
    pub image: String,
    pub check: &'static str,
    pub value: String,
    /// For a host path, whether any container can write to it.
    pub is_writable: Option<bool>,
}

impl Namespace {
    /// The strictest level that everything here passes.
    pub fn passes(&self) -> Level {
        match self.obstacles.keys().next() {
            None => Level::Restricted,
            Some(Level::Restricted) => Level::Baseline,
            Some(_) => Level::Privileged,
        }
    }

    /// What stands in the way of `level`, or else of the next one.
    pub fn goal(&self, level: Option<Level>) -> Option<(Level, &Obstacles)> {
        let mut failed = self.obstacles.iter().map(|(level, obstacles)| (*level, obstacles));
        failed.find(|(failed, _)| level.is_none_or(|level| level == *failed))
    }
}
