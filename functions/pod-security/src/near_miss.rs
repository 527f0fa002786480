//! Which exception came closest to excusing a violation. No verdict rests on it.

use std::time::SystemTime;

use shared::exception::{Container, Exception, Mismatch};
use shared::quote::Quoted;
use shared::work;

use crate::checks::{AffectedContainers, Violation};
use crate::exception::{ExcusedChecks, Offence, Unexcused};
use crate::pod::{self, Pod};

/// How many of a violation's findings are looked at. Each may take a walk over the containers.
const MAX_FINDINGS: usize = 8;

/// The one thing in which an exception differs from what a pod needs, the closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Difference {
    Expiry,
    WritableMount,
    Image,
    Value,
    Container,
    Control,
}

/// The exceptions of one namespace, and the pod that they are compared with.
pub(crate) struct Comparison<'a, 'p> {
    exceptions: Vec<&'a Exception<ExcusedChecks>>,
    now: SystemTime,
    pod: &'p Pod,
}

impl<'a, 'p> Comparison<'a, 'p> {
    /// Leaves out the exceptions of other namespaces, or a pod's author could find out by trial
    /// what those excuse.
    pub(crate) fn new(
        exceptions: &'a [Exception<ExcusedChecks>],
        namespace: &str,
        now: SystemTime,
        pod: &'p Pod,
    ) -> Self {
        work::count(exceptions.len());
        let exceptions = exceptions.iter().filter(|it| it.names_namespace(namespace)).collect();
        Self { exceptions, now, pod }
    }

    /// Names the closest exception. The words quote only the pod, since an entry may be shared with
    /// other namespaces.
    pub(crate) fn near_miss(&self, violation: &Violation<'p>) -> Option<String> {
        if self.exceptions.is_empty() {
            return None;
        }
        let affected = AffectedContainers::of(self.pod);
        let misses = violation.findings.iter().take(MAX_FINDINGS).filter_map(|finding| {
            let offence = Offence::of(violation, finding, &affected);
            let covering: Vec<_> =
                self.exceptions.iter().filter(|it| it.excused.covers(&offence)).collect();
            let container = affected.by(finding).into_iter().find(|container| {
                covering.iter().all(|it| !self.mismatches(it, container).is_empty())
            })?;
            let differences = self.exceptions.iter().filter_map(|exception| {
                Some((self.only_difference(exception, &offence, container)?, exception.index()))
            });
            let (difference, index) = differences.min()?;
            Some((difference, index, difference.word(&offence, container)))
        });
        let (_, index, difference) = misses.min()?;
        Some(format!("exceptions[{index}] matches except for {difference}"))
    }

    fn only_difference(
        &self,
        exception: &Exception<ExcusedChecks>,
        offence: &Offence,
        container: &pod::Container,
    ) -> Option<Difference> {
        let unexcused: Vec<_> = exception.excused.unexcused(offence).collect();
        let is_for_another_container =
            || self.pod.containers().any(|other| self.mismatches(exception, other).is_empty());
        // An entry that names no container is not about this workload in particular.
        let is_specific = exception.names_containers();
        Some(match (&self.mismatches(exception, container)[..], &unexcused[..]) {
            ([Mismatch::Expires], []) => Difference::Expiry,
            ([Mismatch::Images], []) => Difference::Image,
            ([Mismatch::Containers], []) => Difference::Container,
            ([Mismatch::Containers, Mismatch::Images], []) if is_for_another_container() => {
                Difference::Container
            }
            ([], [Unexcused::WritableMount]) => Difference::WritableMount,
            ([], [Unexcused::Value]) => Difference::Value,
            ([], [Unexcused::Control]) if is_specific => Difference::Control,
            _ => return None,
        })
    }

    fn mismatches(
        &self,
        exception: &Exception<ExcusedChecks>,
        container: &pod::Container,
    ) -> Vec<Mismatch> {
        work::count(1);
        let container = Container { name: &container.name, image: &container.image };
        exception.mismatches(container, self.now)
    }
}

impl Difference {
    fn word(self, offence: &Offence, container: &pod::Container) -> String {
        let (what, name): (_, &str) = match self {
            Self::Expiry => return "its expiry".to_owned(),
            Self::WritableMount => ("a writable mount of", &offence.value),
            Self::Image => ("the image", &container.image),
            Self::Value => ("the value", &offence.value),
            Self::Container => ("the container", &container.name),
            Self::Control => ("the check", offence.control),
        };
        format!("{what} {}", Quoted(name))
    }
}
