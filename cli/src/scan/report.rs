//! What a scan found in one cluster. These types are its JSON, so a field may be added and never changed.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::ensure;
use pod_security::policy::{Level, Policy};
use pod_security::{OverruledExceptions, PodSecurity};
use serde::Serialize;
use shared::exception::ExceptionEnd;
use shared::{Instance, Webhook};

use super::enforcement::Enforcement;
use super::image_scan;
use super::judge::Judge;
use super::namespace::{Blocker, Excuse, Namespace};
use super::stored::StoredObjects;
use crate::output::count;

#[derive(Default, Serialize)]
pub struct ClusterReport {
    /// Its name in the configuration.
    pub name: String,
    /// Whether everything was read.
    pub complete: bool,
    /// Why nothing was scanned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub namespaces: Vec<Row>,
    /// The kinds and objects that could not be read, each with why.
    pub unread: Vec<String>,
    pub notes: Vec<String>,
    /// By their end, the earliest first.
    pub exceptions: Vec<ExceptionRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objects: Option<StoredObjects>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<Vec<image_scan::Row>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub name: String,
    pub pods: usize,
    pub enforced: String,
    /// `label`, `default`, `floor` or `exemption`.
    pub enforced_by: &'static str,
    pub enforcement: Enforcement,
    pub fails_enforced: bool,
    /// Whether Ravelin only warns of what fails `enforced`.
    pub warn_only: bool,
    /// Whether, despite `warn_only`, something fails the label that the built-in plugin enforces.
    pub fails_builtin: bool,
    /// Whether a debugging container fails `enforced`.
    pub fails_by_debugging: bool,
    /// `None` for an exempt namespace, which is not judged.
    pub passes: Option<&'static str>,
    /// Whether everything was read. If not, the namespace may pass less than `passes`.
    pub complete: bool,
    pub passes_only_by: Vec<ExcusedOwner>,
    /// The owners that have a partial pod template.
    pub judged_in_part: Vec<String>,
    /// The level that `blockers` stand in the way of.
    pub next: Option<&'static str>,
    pub blockers: Vec<Owner>,
    #[serde(rename = "voidExceptions")]
    pub overruled_exceptions: Option<Overruled>,
}

#[derive(Serialize)]
pub struct Owner {
    pub owner: String,
    pub pods: usize,
    #[serde(serialize_with = "texts")]
    pub violations: Vec<Rc<str>>,
    pub checks: BTreeSet<&'static str>,
}

#[derive(Serialize)]
pub struct ExcusedOwner {
    pub owner: String,
    #[serde(flatten)]
    pub excuse: Excuse,
}

#[derive(Serialize)]
pub struct Overruled {
    pub problem: String,
    pub remedy: String,
}

#[derive(Serialize)]
pub struct ExceptionRow {
    /// As `section.exceptions[INDEX] (EXCUSED: REASON)`.
    pub exception: String,
    pub expires: Option<String>,
    pub expired: bool,
    /// How many workloads it excuses something of. Only those of Pod Security are counted.
    pub workloads: Option<usize>,
}

fn texts<S: serde::Serializer>(texts: &[Rc<str>], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(texts.iter().map(|text| &**text))
}

impl ClusterReport {
    /// The first reason for which the scan of this cluster does not exit 0.
    pub fn conclusion(&self) -> anyhow::Result<()> {
        if let Some(error) = &self.error {
            anyhow::bail!("nothing was scanned: {error}");
        }
        self.ensure_complete()?;
        let failing: Vec<_> = self.namespaces.iter().filter(|row| row.fails()).collect();
        let only_warns = failing.iter().any(|row| row.warn_only);
        ensure!(
            failing.is_empty(),
            "{} with workloads that fail {}",
            count(failing.len(), "namespace"),
            if only_warns { "their level" } else { "the level in force" },
        );
        let overruled = self.namespaces.iter().filter(|row| row.is_at_risk()).count();
        ensure!(overruled == 0, "{} with void exceptions", count(overruled, "namespace"));
        let failing = self.objects.as_ref().map_or(0, StoredObjects::failing);
        ensure!(failing == 0, "{} would be refused if created again", count(failing, "object"));
        let refused = self.images.iter().flatten().filter(|row| row.is_refused()).count();
        ensure!(refused == 0, "{} would be refused", count(refused, "image"));
        Ok(())
    }

    pub fn ensure_complete(&self) -> anyhow::Result<()> {
        if let Some((first, others)) = self.unread.split_first() {
            let more = (!others.is_empty()).then(|| format!(" (and {} more)", others.len()));
            anyhow::bail!("the scan is incomplete: {first}{}", more.unwrap_or_default());
        }
        image_scan::ensure_looked_up(self.images.as_deref().unwrap_or_default())
    }
}

impl Row {
    /// `has_all_kinds` tells whether every kind that may hold pods could be listed.
    pub fn new(
        judge: &Judge,
        name: &str,
        namespace: &Namespace,
        level: Option<Level>,
        has_all_kinds: bool,
    ) -> Self {
        let (settings, passes, goal) = (&judge.settings, namespace.passes(), namespace.goal(level));
        let (enforced, enforced_by) = in_force(judge, name, namespace);
        let blocker =
            |(owner, Blocker { pods, violations, checks, .. }): (&Rc<str>, &Blocker)| Owner {
                owner: owner.to_string(),
                pods: *pods,
                violations: violations.clone(),
                checks: checks.clone(),
            };
        let excused = |(owner, excuse): (&Rc<str>, &Excuse)| ExcusedOwner {
            owner: owner.to_string(),
            excuse: excuse.clone(),
        };
        let overruled = settings.overruled_exceptions(name, &namespace.labels, judge.now);
        let is_exempt = settings.exempts_namespace(name);
        Self {
            name: name.to_owned(),
            pods: namespace.pods,
            enforced: enforced.to_string(),
            enforced_by,
            enforcement: namespace.enforcement,
            fails_enforced: namespace.fails_today,
            warn_only: settings.only_warns() && namespace.enforcement != Enforcement::LeftOut,
            fails_builtin: namespace.fails_builtin,
            fails_by_debugging: namespace.fails_by_debugging,
            passes: (!is_exempt).then(|| passes.as_str()),
            complete: has_all_kinds && namespace.unread.is_empty(),
            passes_only_by: namespace
                .excuses
                .get(&passes)
                .into_iter()
                .flatten()
                .map(excused)
                .collect(),
            judged_in_part: namespace.judged_in_part.iter().map(ToString::to_string).collect(),
            next: goal.map(|(level, _)| level.as_str()),
            blockers: goal.into_iter().flat_map(|(_, it)| &it.owners).map(blocker).collect(),
            overruled_exceptions: overruled
                .map(|OverruledExceptions { problem, remedy, .. }| Overruled { problem, remedy }),
        }
    }

    fn fails(&self) -> bool {
        self.fails_enforced || self.fails_builtin || self.fails_by_debugging
    }

    pub fn is_at_risk(&self) -> bool {
        self.fails() || self.overruled_exceptions.is_some()
    }
}

fn in_force(judge: &Judge, name: &str, namespace: &Namespace) -> (Policy, &'static str) {
    let settings = &judge.settings;
    if settings.exempts_namespace(name) {
        return (Policy::default(), "exemption");
    }
    let has_label = namespace.labels.contains_key("pod-security.kubernetes.io/enforce");
    let own =
        (settings.modes(&namespace.labels).enforce, if has_label { "label" } else { "default" });
    if namespace.enforcement == Enforcement::LeftOut {
        return if has_label { own } else { (Policy::default(), "default") };
    }
    let floors = settings.floors(name).map(|floor| (floor, "floor"));
    floors.fold(own, |strictest, it| if it.0.level >= strictest.0.level { it } else { strictest })
}

impl ExceptionRow {
    /// Every exception of Pod Security, and those of other sections that have an end.
    pub fn all(judge: &Judge, instances: &[Instance]) -> Vec<Self> {
        let row = |exception, end: Option<&ExceptionEnd>, workloads| Self {
            exception,
            expires: end.map(|end| end.date().to_owned()),
            expired: end.is_some_and(|end| end.has_passed(judge.now)),
            workloads,
        };
        let own = judge.settings.exceptions().iter().map(|it| {
            let users = judge.exception_users.get(&it.index()).map_or(0, BTreeSet::len);
            row(format!("{}.{it}", PodSecurity::SECTION), it.end().as_ref(), Some(users))
        });
        let mut rows = Vec::from_iter(own);
        // The endpoints of one section have the same exceptions.
        let mut sections = BTreeSet::from([PodSecurity::SECTION]);
        for Instance { endpoint, description, .. } in instances {
            let (section, ends) = (endpoint.section.name, description.exception_ends());
            if !ends.is_empty() && sections.insert(section) {
                let named = |end: &ExceptionEnd| format!("{section}.{}", end.exception());
                rows.extend(ends.iter().map(|end| row(named(end), Some(end), None)));
            }
        }
        rows.sort_by_cached_key(|row| (row.expires.is_none(), row.expires.clone()));
        rows
    }
}
