//! The checks with floors and exceptions applied.
//!
//! The webhook, `ravelin check` and `ravelin scan` all decide here.

use std::collections::HashMap;
use std::time::SystemTime;

use shared::exception::{Container, Exception, ExceptionTracker};

use crate::checks::{self, Affected, AffectedContainers, Finding, Violation};
use crate::exception::{ExcusedChecks, Offence};
use crate::labels::Mode;
use crate::near_miss::Comparison;
use crate::pod::Pod;
use crate::policy::Policy;
use crate::settings::Settings;

/// Evaluates the pods of one namespace at one moment, and remembers which exceptions mattered.
#[derive(Debug)]
pub struct Evaluator<'a> {
    settings: &'a Settings,
    namespace: &'a str,
    now: SystemTime,
    exceptions: ExceptionTracker<'a, ExcusedChecks>,
}

/// Why a pod may not run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Refusal<'p> {
    /// The strictest policy that the pod fails.
    pub policy: Policy,
    /// Whether the policy is a floor, which no label changes.
    pub is_floor: bool,
    /// What no exception excuses. Never empty.
    pub violations: Vec<Violation<'p>>,
}

impl Refusal<'_> {
    /// The refusal for only some of its findings. `None` if none is left.
    pub fn retain(mut self, is_kept: impl Fn(&Finding) -> bool) -> Option<Self> {
        self.violations.retain_mut(|violation| {
            violation.findings.retain(&is_kept);
            !violation.findings.is_empty()
        });
        (!self.violations.is_empty()).then_some(self)
    }
}

impl Settings {
    /// An evaluator of the pods in `namespace`. The caller looks at exemptions first.
    pub fn evaluator<'a>(&'a self, namespace: &'a str, now: SystemTime) -> Evaluator<'a> {
        let exceptions = ExceptionTracker::new(&self.exceptions, namespace, now);
        Evaluator { settings: self, namespace, now, exceptions }
    }
}

impl<'a> Evaluator<'a> {
    /// An evaluator of a template whose controller may fill in names and images.
    #[must_use]
    pub fn for_template(self) -> Self {
        Self { exceptions: self.exceptions.for_template(), ..self }
    }

    /// Why `pod` may not run where `policy` is enforced, beside the namespace's floors.
    pub fn enforce<'p>(&mut self, pod: &'p Pod, policy: Policy) -> Option<Refusal<'p>> {
        let by_floor = self.below_floors(pod, Mode::Enforce);
        by_floor.into_iter().chain(self.refusal(pod, policy)).max_by_key(|it| it.policy.level)
    }

    /// What the author of `pod` is warned of, by `policy` or by one of the namespace's `warn` floors.
    pub fn warning<'p>(&mut self, pod: &'p Pod, policy: Policy) -> Option<Refusal<'p>> {
        self.advice(pod, Mode::Warn, policy)
    }

    /// At equal levels the floor is named, or a label for an old version would hide its findings.
    pub(crate) fn advice<'p>(
        &mut self,
        pod: &'p Pod,
        mode: Mode,
        policy: Policy,
    ) -> Option<Refusal<'p>> {
        let own = self.refusal(pod, policy);
        own.into_iter().chain(self.below_floors(pod, mode)).max_by_key(|it| it.policy.level)
    }

    pub(crate) fn below_floors<'p>(&mut self, pod: &'p Pod, mode: Mode) -> Option<Refusal<'p>> {
        let floors = self.settings.floors_of(mode, self.namespace);
        let strictest =
            floors.filter_map(|it| self.refusal(pod, it)).max_by_key(|it| it.policy.level);
        strictest.map(|refusal| Refusal { is_floor: true, ..refusal })
    }

    /// Why `pod` fails this one policy.
    pub fn refusal<'p>(&mut self, pod: &'p Pod, policy: Policy) -> Option<Refusal<'p>> {
        let violations = self.violations(pod, policy);
        (!violations.is_empty()).then_some(Refusal { policy, is_floor: false, violations })
    }

    pub(crate) fn violations<'p>(&mut self, pod: &'p Pod, policy: Policy) -> Vec<Violation<'p>> {
        let release = policy.version.release(self.settings.newest);
        let mut violations = checks::evaluate(pod, policy.level, release);
        if self.settings.has_exceptions() {
            self.remove_excused(pod, &mut violations);
        }
        violations
    }

    fn remove_excused<'p>(&mut self, pod: &'p Pod, violations: &mut Vec<Violation<'p>>) {
        let affected = AffectedContainers::of(pod);
        // Each of a thousand sysctls affects every container, so a group is judged only once.
        let mut judged = HashMap::new();
        let mut is_excused = |violation: &Violation, finding: &Finding<'p>| {
            let offence = Offence::of(violation, finding, &affected);
            let Some(candidates) = self.exceptions.candidates(|it| it.covers(&offence)) else {
                return false;
            };
            let mut judge = |candidates: &_| {
                let containers = affected.by(finding).into_iter();
                let containers =
                    containers.map(|it| Container { name: &it.name, image: &it.image });
                self.exceptions.excuses(candidates, containers)
            };
            match affected.identify(finding) {
                Affected::One(_) => judge(&candidates),
                Affected::Group(group) => *judged
                    .entry((group, candidates))
                    .or_insert_with_key(|(_, candidates)| judge(candidates)),
            }
        };
        violations.retain_mut(|violation| {
            let mut findings = std::mem::take(&mut violation.findings);
            findings.retain(|finding| !is_excused(violation, finding));
            violation.findings = findings;
            !violation.findings.is_empty()
        });
    }

    /// Names an exception that would excuse a part of `violation` but for one thing, and that thing.
    pub fn near_miss<'p>(&self, pod: &'p Pod, violation: &Violation<'p>) -> Option<String> {
        Comparison::new(&self.settings.exceptions, self.namespace, self.now, pod)
            .near_miss(violation)
    }

    /// The exceptions that have excused something so far.
    pub fn used(&self) -> Vec<&'a Exception<ExcusedChecks>> {
        self.exceptions.used()
    }

    /// A warning for each exception that mattered, and has expired or soon will.
    pub fn notices(&self) -> impl Iterator<Item = String> {
        self.exceptions.notices().map(|notice| format!("PodSecurity {notice}"))
    }
}
