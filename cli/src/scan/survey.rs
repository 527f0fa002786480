//! What a scan keeps of the objects that it has read: a summary by namespace and owner.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::time::SystemTime;

use pod_security::Settings;
use pod_security::checks::{AffectedContainers, Violation};
use pod_security::pod::Pod;
use pod_security::policy::{Level, Policy, Version};
use serde_json::Value;
use shared::view::StringMap;

use super::image_scan::Inventory;
use crate::new_pod::NewPod;
use crate::workload::{self, Kind};

pub struct Survey<'a> {
    pub settings: &'a Settings,
    pub namespaces: BTreeMap<String, Namespace>,
    /// `None` unless the configuration has an `images` section.
    pub images: Option<Inventory>,
    /// Whether to keep what each owner needs to have excused.
    pub keeps_needs: bool,
    pub version: Version,
    pub now: SystemTime,
    /// Each violation's words, once, however many owners have it.
    phrases: HashSet<Rc<str>>,
}

#[derive(Default)]
pub struct Namespace {
    pub labels: StringMap,
    pub pods: usize,
    /// Whether something here would be refused if it had to start again, `warnOnly` aside.
    pub fails_today: bool,
    /// Whether, under `warnOnly`, the built-in plugin would refuse something all the same.
    pub fails_builtin: bool,
    /// For each level that something fails.
    pub obstacles: BTreeMap<Level, Obstacles>,
    /// The owners of ReplicaSets and Jobs, whose pods count as those owners'.
    parents: HashMap<String, Rc<str>>,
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

impl<'a> Survey<'a> {
    pub fn new(
        settings: &'a Settings,
        namespaces: BTreeMap<String, StringMap>,
        version: Version,
    ) -> Self {
        let start = |(name, labels)| (name, Namespace { labels, ..Namespace::default() });
        let namespaces = namespaces.into_iter().map(start).collect();
        Self {
            settings,
            namespaces,
            images: None,
            keeps_needs: false,
            version,
            now: SystemTime::now(),
            phrases: HashSet::new(),
        }
    }

    /// The workload that `object` counts as, or else the object itself, as `Kind/name`.
    pub fn owner_of(&self, kind: &str, object: &Value) -> String {
        let text = |key| object["metadata"][key].as_str().unwrap_or_default();
        let controller = controller_of(object).filter(|_| kind == "Pod");
        let nearest = controller.unwrap_or_else(|| format!("{kind}/{}", text("name")));
        let parent = self.namespaces.get(text("namespace")).and_then(|it| it.parents.get(&nearest));
        parent.map_or(nearest, ToString::to_string)
    }

    pub fn add(&mut self, kind: &Kind, json: &str) -> anyhow::Result<()> {
        let mut object: Value = serde_json::from_str(json)?;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (metadata, is_pod) = (&object["metadata"], kind.name == "Pod");
        let name = text(&metadata["namespace"]);
        // It may be newer than the list of namespaces, and is then left for the next scan.
        let Some(namespace) = self.namespaces.get_mut(&name) else { return Ok(()) };

        let own = format!("{}/{}", kind.name, text(&metadata["name"]));
        let owner = match (kind.name, controller_of(&object)) {
            // Their templates are copies of their owner's, of today or of the past.
            ("ReplicaSet" | "Job", Some(parent)) => {
                namespace.parents.insert(own, parent.into());
                return Ok(());
            }
            ("Pod", Some(it)) => namespace.parents.get(&it).cloned().unwrap_or_else(|| it.into()),
            _ => own.into(),
        };
        if has_finished(kind, &object["status"]) {
            return Ok(());
        }
        namespace.pods += usize::from(is_pod);

        let status = object.get_mut("status").map(Value::take).unwrap_or_default();
        let Some(pod) = workload::pod(kind, object) else { return Ok(()) };
        if let Some(images) = &mut self.images {
            images.add(&name, &owner, &pod, &status)?;
        }
        let new = as_created_again(self.settings, &name, pod)?;
        let pod = new.when_enforcing();
        if self.settings.exempts_namespace(&name) || self.settings.exempts_pod(pod) {
            return Ok(());
        }
        let mut evaluator = self.settings.evaluator(&name, self.now);
        let in_force = self.settings.modes(&namespace.labels).enforce;
        namespace.fails_today |= evaluator.enforce(pod, in_force).is_some();
        namespace.fails_builtin |= self.settings.only_warns()
            && self.settings.builtin_refusal(&namespace.labels, &new.submitted).is_some();
        for level in [Level::Baseline, Level::Restricted] {
            let policy = Policy { level, version: self.version };
            let Some(refusal) = evaluator.refusal(pod, policy) else { continue };
            let obstacles = namespace.obstacles.entry(level).or_default();
            let blocker = obstacles.owners.entry(Rc::clone(&owner)).or_default();
            blocker.pods += usize::from(is_pod);
            for violation in &refusal.violations {
                let phrase = intern(&mut self.phrases, &violation.to_string());
                if !blocker.violations.contains(&phrase) {
                    blocker.violations.push(phrase);
                }
                if self.keeps_needs {
                    add_needs(&mut blocker.needs, pod, violation);
                }
            }
        }
        Ok(())
    }
}

/// Whether the object will never start a container again.
fn has_finished(kind: &Kind, status: &Value) -> bool {
    let is_final = |condition: &Value| {
        matches!(condition["type"].as_str(), Some("Complete" | "Failed"))
            && condition["status"] == "True"
    };
    match kind.name {
        "Pod" => matches!(status["phase"].as_str(), Some("Succeeded" | "Failed")),
        "Job" => status["conditions"].as_array().is_some_and(|all| all.iter().any(is_final)),
        _ => false,
    }
}

/// As `Kind/name`.
fn controller_of(object: &Value) -> Option<String> {
    let mut owners = object["metadata"]["ownerReferences"].as_array()?.iter();
    let controller = owners.find(|owner| owner["controller"] == true)?;
    Some(format!("{}/{}", controller["kind"].as_str()?, controller["name"].as_str()?))
}

/// A level is enforced on new pods, which the fix sees and which have no debugging containers.
fn as_created_again(
    settings: &Settings,
    namespace: &str,
    mut pod: Value,
) -> anyhow::Result<NewPod> {
    pod["spec"]["ephemeralContainers"] = Value::Null;
    if !settings.only_warns() {
        settings.fix(namespace, &mut pod).map_err(|status| anyhow::anyhow!(status.message))?;
    }
    workload::prepare_for_validation(&mut pod);
    Ok(NewPod::read(settings, namespace, pod)?)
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
