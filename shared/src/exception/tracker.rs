//! Applies exceptions to findings.

use std::fmt::Display;
use std::time::SystemTime;

use super::entry::{Container, Exception, Mismatch};
use crate::work;

/// Applies a section's exceptions in one namespace at one moment, and remembers which mattered.
#[derive(Debug)]
pub struct ExceptionTracker<'a, T> {
    exceptions: &'a [Exception<T>],
    namespace: &'a str,
    now: SystemTime,
    /// The exceptions that excused something, or would have before they expired, in file order.
    matched: Vec<&'a Exception<T>>,
    is_for_template: bool,
}

/// The exceptions that name a finding. Two findings with equal candidates, which affect the same
/// containers, are excused alike.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Candidates(Vec<usize>);

impl<'a, T: Display> ExceptionTracker<'a, T> {
    /// A tracker that has seen no finding yet.
    pub fn new(exceptions: &'a [Exception<T>], namespace: &'a str, now: SystemTime) -> Self {
        Self { exceptions, namespace, now, matched: Vec::new(), is_for_template: false }
    }

    /// Lets an empty name or image match any, as one that a controller has yet to fill in.
    #[must_use]
    pub fn for_template(self) -> Self {
        Self { is_for_template: true, ..self }
    }

    /// The exceptions that `is_about_finding` picks, or `None` if there is none.
    pub fn candidates(&self, is_about_finding: impl Fn(&T) -> bool) -> Option<Candidates> {
        work::count(self.exceptions.len());
        let is_candidate = |&place: &usize| is_about_finding(&self.exceptions[place].excused);
        let places: Vec<_> = (0..self.exceptions.len()).filter(is_candidate).collect();
        (!places.is_empty()).then_some(Candidates(places))
    }

    /// Whether a finding is excused for every one of the `containers` that it affects.
    pub fn excuses<'c>(
        &mut self,
        candidates: &Candidates,
        containers: impl IntoIterator<Item = Container<'c>>,
    ) -> bool {
        let mut affected: Vec<_> = containers.into_iter().map(Some).collect();
        if affected.is_empty() {
            affected.push(None);
        }
        let Self { exceptions, namespace, now, is_for_template, .. } = *self;
        let may_cover = |exception: &Exception<T>, container: Container| {
            exception.names_namespace(namespace)
                && exception.mismatches(container, now).into_iter().all(|key| match key {
                    Mismatch::Containers => container.name.is_empty(),
                    Mismatch::Images => container.image.is_empty(),
                    Mismatch::Expires => true,
                })
        };
        let best = |container| {
            work::count(candidates.0.len());
            let candidates = candidates.0.iter().map(|&place| &exceptions[place]);
            let covering = candidates.filter(|exception| match container {
                Some(container) if is_for_template => may_cover(exception, container),
                _ => exception.covers(namespace, container),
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
