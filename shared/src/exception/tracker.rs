//! Applies exceptions to findings.

use std::fmt::Display;
use std::time::SystemTime;

use super::entry::{Container, Exception};

/// Applies a section's exceptions in one namespace at one moment, and remembers which mattered.
#[derive(Debug)]
pub struct ExceptionTracker<'a, T> {
    exceptions: &'a [Exception<T>],
    namespace: &'a str,
    now: SystemTime,
    /// The exceptions that excused something, or would have before they expired, in file order.
    matched: Vec<&'a Exception<T>>,
}

impl<'a, T: Display> ExceptionTracker<'a, T> {
    /// A tracker that has seen no finding yet.
    pub fn new(exceptions: &'a [Exception<T>], namespace: &'a str, now: SystemTime) -> Self {
        Self { exceptions, namespace, now, matched: Vec::new() }
    }

    /// Whether a finding is excused for every one of the `containers` that it affects.
    /// `is_about_finding` picks the exceptions that name the finding.
    pub fn excuses<'c>(
        &mut self,
        containers: impl IntoIterator<Item = Container<'c>>,
        is_about_finding: impl Fn(&T) -> bool,
    ) -> bool {
        let mut affected: Vec<_> = containers.into_iter().map(Some).collect();
        if affected.is_empty() {
            affected.push(None);
        }
        let Self { exceptions, namespace, now, .. } = *self;
        let best = |container| {
            let covering = exceptions.iter().filter(|exception| {
                is_about_finding(&exception.excused) && exception.covers(namespace, container)
            });
            // A renewal is preferred, which silences the notices of the entry that it replaces.
            covering.min_by_key(|it| (it.has_expired(now), it.expiry_to_announce(now).is_some()))
        };
        let Some(mut needed) = affected.into_iter().map(best).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let is_excused = !needed.iter().any(|exception| exception.has_expired(now));
        needed.retain(|exception| is_excused || exception.has_expired(now));
        self.matched.extend(needed);
        self.matched.sort_by_key(|exception| exception.index);
        self.matched.dedup_by_key(|exception| exception.index);
        is_excused
    }

    /// The exceptions that have excused something so far.
    pub fn used(&self) -> Vec<&'a Exception<T>> {
        self.matched.iter().copied().filter(|it| !it.has_expired(self.now)).collect()
    }

    /// A warning for each exception that mattered, and has expired or soon will.
    pub fn notices(&self) -> impl Iterator<Item = String> {
        self.matched.iter().filter_map(|exception| {
            let expiry = exception.expiry_to_announce(self.now)?;
            let verb = if expiry.has_passed(self.now) { "expired" } else { "expires" };
            Some(format!("{exception} {verb} on {expiry}"))
        })
    }
}
