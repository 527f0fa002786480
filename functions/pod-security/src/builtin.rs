//! What the apiserver's built-in plugin does before any webhook is asked.

use std::time::SystemTime;

use shared::exception::Exception;
use shared::quote::{Quoted, shell_word};
use shared::view::StringMap;

use crate::checks;
use crate::evaluator::Refusal;
use crate::exception::ExcusedChecks;
use crate::labels::{ENFORCE, Modes, NamespacePolicy};
use crate::pod::Pod;
use crate::policy::Policy;
use crate::settings::Settings;

impl Settings {
    /// What the built-in plugin, which knows no exceptions, finds wrong with a pod.
    pub fn builtin_refusal<'p>(&self, labels: &StringMap, pod: &'p Pod) -> Option<Refusal<'p>> {
        let policy = builtin_policy(labels);
        let violations = checks::evaluate(pod, policy.level, policy.version.release(self.newest));
        (!violations.is_empty()).then_some(Refusal { policy, is_floor: false, violations })
    }

    /// The exceptions that a namespace's `enforce` label overrules, if there are any.
    pub fn overruled_exceptions(
        &self,
        namespace: &str,
        labels: &StringMap,
        now: SystemTime,
    ) -> Option<OverruledExceptions> {
        let policy = builtin_policy(labels);
        let overruled = self.exceptions.iter().filter(|exception| {
            exception.is_in_force(namespace, now) && exception.excused.level() <= policy.level
        });
        let overruled: Vec<_> = overruled.collect();
        (!overruled.is_empty()).then(|| OverruledExceptions::new(namespace, policy, &overruled))
    }
}

fn builtin_policy(labels: &StringMap) -> Policy {
    NamespacePolicy::read(labels, Modes::default()).modes.enforce
}

/// Exceptions that cannot help, because the built-in plugin refuses the pod first.
#[derive(Debug)]
#[non_exhaustive]
pub struct OverruledExceptions {
    /// Which exceptions are overruled, and why.
    pub problem: String,
    /// How to keep the level and have the exceptions hold.
    pub remedy: String,
}

impl OverruledExceptions {
    fn new(namespace: &str, policy: Policy, exceptions: &[&Exception<ExcusedChecks>]) -> Self {
        let names: Vec<_> = exceptions.iter().map(ToString::to_string).collect();
        let (level, version) = (policy.level.as_str(), policy.version);
        let quoted = Quoted(namespace);
        Self {
            problem: format!(
                "{} {} void in namespace {quoted}: its enforce label makes the built-in plugin \
                 enforce \"{policy}\", and no webhook can overrule that",
                names.join(" and "),
                if names.len() == 1 { "is" } else { "are" },
            ),
            remedy: format!(
                "deploy the floor {{namespaces: [{quoted}], enforce: {level}, version: {version}}}, \
                 then remove the label: kubectl label namespace {} {ENFORCE}-",
                shell_word(namespace),
            ),
        }
    }
}
