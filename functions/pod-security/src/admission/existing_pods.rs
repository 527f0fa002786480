//! Warns of the running pods that a namespace's new level would refuse.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, SystemTime};

use shared::cluster::Resource;
use shared::quote::Quoted;
use shared::{Context, Failure, Verdict};

use crate::checks::Wordings;
use crate::pod::Pod;
use crate::policy::Policy;
use crate::settings::Settings;

const MAX_TIME: Duration = Duration::from_secs(1);
const MAX_PODS: usize = 3000;

pub(super) async fn check(
    settings: &Settings,
    namespace: &str,
    policy: Policy,
    context: &Context<'_>,
) -> Verdict {
    let context = context.within(MAX_TIME.min(context.time_left() / 2));
    let mut pods: Vec<Pod> = match context.list(Resource::PODS, Some(namespace), None).await {
        Ok(pods) => pods,
        Err(cause) => {
            return Verdict::allow()
                .warn("failed to list pods while checking new PodSecurity enforce level")
                .caused_by(Failure::new(format!("failed to list pods: {cause}")));
        }
    };
    pods.retain(|pod| !settings.exempts_pod(pod));

    let mut violators = BTreeMap::<String, Vec<&str>>::new();
    let mut evaluator = settings.evaluator(namespace, SystemTime::now());
    let mut checked = 0;
    for pod in replicas_last(&pods).take(MAX_PODS) {
        let violations = evaluator.violations(pod, policy);
        if !violations.is_empty() {
            violators
                .entry(Wordings::of(&violations).reasons())
                .or_default()
                .push(&pod.metadata.name);
        }
        checked += 1;
        if context.time_left().is_zero() {
            break;
        }
    }

    let mut verdict = Verdict::allow();
    if checked < pods.len() {
        verdict = verdict.warn(format!(
                "new PodSecurity enforce level only checked against the first {checked} of {} existing pods",
                pods.len(),
            ));
    }
    if !violators.is_empty() {
        verdict = verdict.warn(format!(
            "existing pods in namespace {} violate the new PodSecurity enforce level \"{policy}\"",
            Quoted(namespace),
        ));
    }
    let mut groups: Vec<_> =
        violators.iter().map(|(reasons, names)| summarize(names, reasons)).collect();
    groups.sort();
    verdict.warnings.extend(groups);
    verdict
}

/// A controller's further pods are likely the same as its first, so they wait in case time runs out.
fn replicas_last(pods: &[Pod]) -> impl Iterator<Item = &Pod> {
    let mut owners = HashSet::new();
    let (first, replicas): (Vec<_>, Vec<_>) = pods
        .iter()
        .partition(|pod| pod.metadata.controller().is_none_or(|owner| owners.insert(&owner.uid)));
    first.into_iter().chain(replicas)
}

fn summarize(names: &[&str], reasons: &str) -> String {
    let first = names.iter().min().unwrap_or(&"");
    match names.len() {
        1 => format!("{first}: {reasons}"),
        2 => format!("{first} (and 1 other pod): {reasons}"),
        count => format!("{first} (and {} other pods): {reasons}", count - 1),
    }
}
