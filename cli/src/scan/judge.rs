//! Judges one pod at each level, and records the outcome in its namespace's summary.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;
use std::time::SystemTime;

use pod_security::checks::{AffectedContainers, Subject, Violation};
use pod_security::pod::Pod;
use pod_security::policy::{Level, Policy, Version};
use pod_security::{Refusal, Settings};
use serde_json::Value;

use super::enforcement::Enforcement;
use super::namespace::{Blocker, Namespace, Need};
use crate::new_pod::NewPod;
use crate::pod_template::PodTemplate;
use crate::workload;

const LEVELS: [Level; 2] = [Level::Baseline, Level::Restricted];

/// What all namespaces are judged by.
pub struct Judge {
    pub settings: Settings,
    pub version: Version,
    pub now: SystemTime,
    /// Whether to keep what each owner needs to have excused.
    keeps_needs: bool,
    /// By an exception's index, the namespaces and owners that it excuses something of.
    pub exception_users: BTreeMap<usize, BTreeSet<(String, Rc<str>)>>,
    /// Each violation's words, once, however many owners have it.
    phrases: HashSet<Rc<str>>,
}

/// Whose pod is being judged.
pub struct Origin<'a> {
    pub namespace: &'a str,
    pub owner: &'a Rc<str>,
    pub template: &'a PodTemplate,
    /// 1 for a pod, and 0 for a template.
    pub pods: usize,
}

impl Judge {
    pub fn new(settings: Settings, version: Version, keeps_needs: bool) -> Self {
        let (exception_users, phrases) = Default::default();
        Self { settings, version, now: SystemTime::now(), keeps_needs, exception_users, phrases }
    }

    /// A level is enforced on new pods, which the fix sees.
    pub fn as_created_again(
        &mut self,
        namespace: &mut Namespace,
        origin: &Origin,
        mut pod: Value,
    ) -> anyhow::Result<()> {
        let (settings, Origin { namespace: name, owner, template, .. }) = (&self.settings, origin);
        workload::prepare_for_validation(&mut pod);
        let written = Pod::deserialize(&pod)?;
        if !settings.only_warns() && !namespace.lacks_fix {
            settings.fix(name, &mut pod).map_err(|status| anyhow::anyhow!(status.message))?;
        }
        let new = NewPod::read(settings, name, pod)?;
        let pod = new.when_enforcing();
        let is_exempt = settings.exempts_pod(pod);
        if !is_exempt {
            namespace.fails_today |=
                template.without_unset(self.in_force(namespace, origin, pod)).is_some();
            namespace.fails_builtin |= settings.only_warns()
                && template
                    .without_unset(settings.builtin_refusal(&namespace.labels, &new.submitted))
                    .is_some();
        }
        for level in LEVELS {
            let policy = Policy { level, version: self.version };
            let mut evaluator = template.evaluator(settings, name, self.now);
            let refusal = template.without_unset(evaluator.refusal(pod, policy));
            let used = evaluator.used();
            for exception in &used {
                let users = self.exception_users.entry(exception.index()).or_default();
                users.insert(((*name).to_owned(), Rc::clone(owner)));
            }
            if let Some(refusal) = refusal.as_ref().filter(|_| !is_exempt) {
                let blocker = blocker(namespace, level, owner, origin.pods);
                add_violations(blocker, refusal, &mut self.phrases);
                for violation in refusal.violations.iter().filter(|_| self.keeps_needs) {
                    add_needs(&mut blocker.needs, pod, violation);
                }
                continue;
            }
            let fails_as_written =
                template.without_unset(evaluator.refusal(&written, policy)).is_some();
            if fails_as_written || !used.is_empty() {
                let excuses = namespace.excuses.entry(level).or_default();
                let excuse = excuses.entry(Rc::clone(owner)).or_default();
                excuse.exceptions.extend(used.iter().map(ToString::to_string));
                excuse.exemption |= is_exempt;
                excuse.fix |= fails_as_written && !is_exempt;
            }
        }
        Ok(())
    }

    /// Debugging containers run now, but no new pod has them. So they are an owner of their own.
    pub fn debuggers(
        &mut self,
        namespace: &mut Namespace,
        origin: &Origin,
        mut pod: Value,
        debuggers: Vec<Value>,
    ) -> anyhow::Result<()> {
        let name = pod["metadata"]["name"].as_str().unwrap_or_default();
        let owner = format!("debugging containers of Pod/{name}").into();
        (pod["spec"]["containers"], pod["spec"]["initContainers"]) = Default::default();
        pod["spec"]["ephemeralContainers"] = debuggers.into();
        let pod = Pod::deserialize(&pod)?;
        if self.settings.exempts_pod(&pod) {
            return Ok(());
        }
        let in_force = self.in_force(namespace, origin, &pod);
        namespace.fails_by_debugging |= of_containers(in_force).is_some();
        for level in LEVELS {
            let mut evaluator = self.settings.evaluator(origin.namespace, self.now);
            let refusal = evaluator.refusal(&pod, Policy { level, version: self.version });
            if let Some(refusal) = of_containers(refusal) {
                let blocker = blocker(namespace, level, &owner, 1);
                blocker.is_debugging = true;
                add_violations(blocker, &refusal, &mut self.phrases);
            }
        }
        Ok(())
    }

    fn in_force<'p>(
        &self,
        namespace: &Namespace,
        origin: &Origin,
        pod: &'p Pod,
    ) -> Option<Refusal<'p>> {
        if namespace.enforcement == Enforcement::LeftOut {
            return self.settings.builtin_refusal(&namespace.labels, pod);
        }
        let policy = self.settings.modes(&namespace.labels).enforce;
        origin.template.evaluator(&self.settings, origin.namespace, self.now).enforce(pod, policy)
    }
}

/// `refusal`, without what the pod as a whole is at fault for.
fn of_containers(refusal: Option<Refusal>) -> Option<Refusal> {
    refusal?.retain(|finding| matches!(finding.subject, Subject::Container(_)))
}

fn blocker<'a>(
    namespace: &'a mut Namespace,
    level: Level,
    owner: &Rc<str>,
    pods: usize,
) -> &'a mut Blocker {
    let obstacles = namespace.obstacles.entry(level).or_default();
    let blocker = obstacles.owners.entry(Rc::clone(owner)).or_default();
    blocker.pods += pods;
    blocker
}

fn add_violations(blocker: &mut Blocker, refusal: &Refusal, phrases: &mut HashSet<Rc<str>>) {
    for violation in &refusal.violations {
        let phrase = intern(phrases, &violation.to_string());
        if !blocker.violations.contains(&phrase) {
            blocker.violations.push(phrase);
        }
        blocker.checks.insert(violation.control());
    }
}

fn intern(phrases: &mut HashSet<Rc<str>>, text: &str) -> Rc<str> {
    phrases.get(text).cloned().unwrap_or_else(|| {
        let phrase = Rc::<str>::from(text);
        phrases.insert(Rc::clone(&phrase));
        phrase
    })
}

fn add_needs<'a>(needs: &mut BTreeSet<Need>, pod: &'a Pod, violation: &Violation<'a>) {
    let affected = AffectedContainers::of(pod);
    for finding in &violation.findings {
        needs.extend(affected.by(finding).into_iter().map(|container| Need {
            container: container.name.clone(),
            image: container.image.clone(),
            check: violation.control_of(finding),
            value: violation.value_of(finding).into_owned(),
            is_writable: affected.is_writable(finding),
        }));
    }
}
