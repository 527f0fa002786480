//! The built-in kinds that are a pod, or hold the template of one.

use crate::description::Hook;
use crate::names::split_api_version;
use crate::review::Operation::{Create, Update};

/// One such kind, in the only version that clusters serve.
#[derive(Debug)]
pub struct Kind {
    /// Such as `CronJob`.
    pub name: &'static str,
    /// Such as `batch/v1`.
    pub api_version: &'static str,
    /// Such as `cronjobs`.
    pub plural: &'static str,
    /// The keys that lead to the pod's `metadata` and `spec`. Empty for a Pod.
    pub template: &'static [&'static str],
}

const TEMPLATE: &[&str] = &["spec", "template"];

/// Every kind, with owners before what they own.
pub const KINDS: [Kind; 9] = [
    Kind::new("CronJob", "batch/v1", "cronjobs", &["spec", "jobTemplate", "spec", "template"]),
    Kind::new("DaemonSet", "apps/v1", "daemonsets", TEMPLATE),
    Kind::new("Deployment", "apps/v1", "deployments", TEMPLATE),
    Kind::new("StatefulSet", "apps/v1", "statefulsets", TEMPLATE),
    Kind::new("ReplicationController", "v1", "replicationcontrollers", TEMPLATE),
    Kind::new("PodTemplate", "v1", "podtemplates", &["template"]),
    Kind::new("Job", "batch/v1", "jobs", TEMPLATE),
    Kind::new("ReplicaSet", "apps/v1", "replicasets", TEMPLATE),
    Kind::new("Pod", "v1", "pods", &[]),
];

impl Kind {
    const fn new(
        name: &'static str,
        api_version: &'static str,
        plural: &'static str,
        template: &'static [&'static str],
    ) -> Self {
        Self { name, api_version, plural, template }
    }

    /// The kind that a controller makes of this one, and that makes the pods in its stead.
    pub fn intermediate(&self) -> Option<&'static Self> {
        let name = match self.name {
            "Deployment" => "ReplicaSet",
            "CronJob" => "Job",
            _ => return None,
        };
        KINDS.iter().find(|kind| kind.name == name)
    }

    /// The API group, which is empty for the core group.
    pub fn group(&self) -> &'static str {
        split_api_version(self.api_version).0
    }
}

/// Adds a rule for each API group that has kinds with a pod template.
pub fn on_templates(hook: Hook) -> Hook {
    let mut kinds: Vec<_> = KINDS.iter().filter(|kind| !kind.template.is_empty()).collect();
    kinds.sort_by_key(|kind| (kind.group(), kind.plural));
    kinds.chunk_by(|a, b| a.api_version == b.api_version).fold(hook, |hook, group| {
        let plurals: Vec<_> = group.iter().map(|kind| kind.plural).collect();
        hook.on(&[Create, Update], group[0].api_version, &plurals)
    })
}
