//! Pod Security's verdict on a pod, with a line and a remedy for each violation.

use std::time::SystemTime;

use pod_security::pod::Pod;
use pod_security::policy::{Level, Policy, Version};
use pod_security::{Evaluator, OverruledExceptions, Refusal, Settings, checks};
use serde_json::Value;
use shared::view::StringMap;

use super::lines::Lines;
use super::manifest::Workload;
use super::report::{Outcome, Violation, Warned};
use crate::new_pod::NewPod;

pub struct Standards {
    pub settings: Settings,
    /// The one policy for every workload, or `None` to go by its namespace.
    pub fixed: Option<Policy>,
    /// Replaces the version that a namespace enforces.
    pub version: Option<Version>,
    pub now: SystemTime,
}

impl Standards {
    /// `pod` is as the mutators have left it, and `unfixed` as it was before the fix changed it.
    pub fn judge(
        &self,
        workload: &Workload,
        (pod, unfixed): (Value, Option<Value>),
        labels: &StringMap,
        outcome: &mut Outcome,
    ) {
        let new = match NewPod::read(&self.settings, &workload.manifest.namespace, pod) {
            Ok(new) => new,
            Err(error) if workload.template.is_partial() => {
                return outcome.not_judged.push(format!("pod-security: bad pod: {error}"));
            }
            Err(error) => {
                outcome.refuse_by("pod-security", format!("bad pod: {error}"));
                outcome.allowed = self.only_warns();
                return;
            }
        };
        self.judge_readable(workload, &new, labels, outcome);
        if outcome.violations.is_empty() && !outcome.exempt {
            let unfixed = unfixed.and_then(|pod| Pod::deserialize(&pod).ok());
            let mut evaluator =
                workload.template.evaluator(&self.settings, &workload.manifest.namespace, self.now);
            let unfixed = unfixed.as_ref().or(new.without_fix());
            outcome.needs_fix =
                unfixed.is_some_and(|pod| self.refusal(&mut evaluator, pod, labels).is_some());
        }
    }

    /// Whether some level holds in a namespace, if only for warnings.
    pub fn sets_a_level(&self, namespace: &str, labels: &StringMap) -> bool {
        let modes = self.settings.modes(labels);
        self.fixed.is_some()
            || modes.enforce.level.max(modes.warn.level) > Level::Privileged
            || self.settings.strictest_floor(namespace).is_some()
    }

    /// `--level` asks for a verdict at that level, whatever the configuration would let pass.
    fn only_warns(&self) -> bool {
        self.settings.only_warns() && self.fixed.is_none()
    }

    fn refusal<'p>(
        &self,
        evaluator: &mut Evaluator,
        pod: &'p Pod,
        labels: &StringMap,
    ) -> Option<Refusal<'p>> {
        if let Some(policy) = self.fixed {
            return evaluator.refusal(pod, policy);
        }
        let enforce = self.settings.modes(labels).enforce;
        evaluator
            .enforce(pod, Policy { version: self.version.unwrap_or(enforce.version), ..enforce })
    }

    fn judge_readable(
        &self,
        workload: &Workload,
        new: &NewPod,
        labels: &StringMap,
        outcome: &mut Outcome,
    ) {
        let (pod, template) = (new.when_enforcing(), &workload.template);
        let (settings, namespace) = (&self.settings, workload.manifest.namespace.as_str());
        let mut evaluator = template.evaluator(settings, namespace, self.now);
        outcome.exempt = settings.exempts_namespace(namespace) || settings.exempts_pod(pod);
        let refusal = (!outcome.exempt).then(|| self.refusal(&mut evaluator, pod, labels));
        let mut refusal = template.without_unset(refusal.flatten());
        outcome.needs_exception |= refusal.is_none() && !evaluator.used().is_empty();
        outcome.allowed = refusal.is_none() || self.only_warns();

        if let Some(builtin) =
            template.without_unset(settings.builtin_refusal(labels, &new.submitted))
        {
            let is_unrefused = outcome.allowed && self.fixed.is_none();
            let overruled = settings.overruled_exceptions(namespace, labels, self.now);
            if let Some(OverruledExceptions { problem, remedy, .. }) =
                overruled.filter(|_| !evaluator.used().is_empty())
            {
                outcome.warnings.push(format!("{problem}; {remedy}"));
                if is_unrefused {
                    (outcome.allowed, refusal) = (false, Some(builtin));
                }
            } else if is_unrefused {
                // Whether the plugin has the same exemptions cannot be told from here.
                outcome.warnings.push(format!(
                    "the namespace's enforce label makes the built-in plugin refuse this at \"{}\", \
                     unless that is off or exempts it too",
                    builtin.policy,
                ));
            }
        }

        let describe_all = |evaluator: &Evaluator, refusal: &Refusal| {
            let lines = Lines::of(workload);
            let describe = |it| describe(it, evaluator.near_miss(pod, it), &lines, outcome.line);
            refusal.violations.iter().map(describe).collect()
        };
        if let Some(refusal) = &refusal {
            outcome.violations = describe_all(&evaluator, refusal);
            (outcome.policy, outcome.floor) = (Some(refusal.policy.to_string()), refusal.is_floor);
        } else if !outcome.exempt
            && self.fixed.is_none()
            && let Some(refusal) =
                template.without_unset(evaluator.warning(pod, settings.modes(labels).warn))
        {
            let violations = describe_all(&evaluator, &refusal);
            let warned = Warned { policy: refusal.policy.to_string(), violations };
            outcome.warnings.push(warned.summary());
            outcome.warned = Some(warned);
        }
        outcome.exceptions = evaluator.used().iter().map(ToString::to_string).collect();
        outcome.warnings.extend(evaluator.notices());
    }
}

fn describe(
    violation: &checks::Violation,
    near_miss: Option<String>,
    lines: &Lines,
    object_line: usize,
) -> Violation {
    let lines: Vec<_> = violation.findings.iter().map(|it| lines.of_finding(it)).collect();
    let mut remedy = violation.remedy();
    if lines.contains(&None) {
        remedy += " (for what was injected, in the injector's settings or by an exception)";
    }
    remedy.extend(near_miss.map(|it| format!("; {it}")));
    let wording = violation.wording();
    Violation {
        check: violation.control().into(),
        reason: wording.reason.into(),
        detail: wording.detail,
        line: lines.into_iter().flatten().next().unwrap_or(object_line),
        remedy,
        is_of_standards: true,
    }
}
