//! CEL that is true of a pod only if it passes checks, at every version and with no exception.
//!
//! `pod` is where the expression finds the pod or template, such as `object`.

use super::check::Check;
use super::clause::{self, Clause};
use super::registry::CHECKS;
use crate::cel::Cel;
use crate::policy::Level;

/// Whether the pod surely passes `level`.
pub(crate) fn passes(level: Level, pod: &str) -> Cel {
    clause::join(&clauses(|check| check.level <= level), pod)
}

/// Whether a pod that surely passes `baseline` surely passes `restricted` too.
pub(crate) fn passes_beyond_baseline(pod: &str) -> Cel {
    let known = clauses(|check| check.level == Level::Baseline);
    let mut more = clauses(|check| check.level == Level::Restricted);
    more.retain(|clause| !known.contains(clause));
    clause::join(&more, pod)
}

/// Whether the pod surely passes the checks that `restricted` adds under the chosen controls.
pub(crate) fn passes_controls(is_chosen: impl Fn(&str) -> bool, pod: &str) -> Cel {
    let is_chosen = |check: &Check| check.level == Level::Restricted && is_chosen(check.control());
    clause::join(&clauses(is_chosen), pod)
}

fn clauses(is_chosen: impl Fn(&Check) -> bool) -> Vec<Clause> {
    CHECKS.iter().filter(|check| is_chosen(check)).flat_map(|check| (check.surely)()).collect()
}
