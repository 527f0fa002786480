//! The checks of one cluster.

use std::time::SystemTime;

use pod_security::{PodSecurity, Settings};
use registration::{Registered, Status};
use shared::config::ClusterConfig;
use shared::{Instance, Webhook};

use super::report::Level::{Problem, Skipped, Warning};
use super::report::{Check, ClusterReport, Comparison, Finding, REGISTER, WHOLE_CLUSTER};
use super::{endpoint, expiry};
use crate::ineffective;

/// `expected` is what a file calls for. Without one, `instances` are the defaults.
pub async fn report(
    client: &kube::Client,
    status: &Status,
    expected: Option<(&ClusterConfig, &[Instance])>,
    instances: &[Instance],
) -> anyhow::Result<ClusterReport> {
    let settings = expected.map(|(cluster, _)| Settings::of(cluster)).transpose()?;
    let (now, mut endpoints, mut findings) = (SystemTime::now(), Vec::new(), Vec::new());
    for registered in &status.registered {
        let name = &registered.endpoint;
        let instance = expected.and_then(|(_, all)| all.iter().find(|it| it.endpoint.name == name));
        let mut report = endpoint::report(registered, instance, &mut findings);
        report.is_configured_to_warn = name == PodSecurity::NAME
            && report.settings != Comparison::Different
            && settings.as_ref().is_some_and(Settings::only_warns);
        endpoints.push(report);
        findings.extend(expiry::in_registration(registered, now));
    }
    if expected.is_some() || status.registered.is_empty() {
        findings.extend(missing(&status.registered, instances));
    }
    if let Some(settings) = &settings {
        findings.extend(instances.iter().flat_map(|instance| expiry::in_settings(instance, now)));
        findings.extend(overruled_exceptions(settings, client).await);
    } else {
        findings.push(Check::Settings.finding(
            Skipped,
            WHOLE_CLUSTER,
            "without --config, nothing was compared: neither settings nor hooks",
            "pass the configuration that is deployed, with --config",
        ));
    }
    findings.extend(mixture(&status.registered));
    findings.extend(status.probes.iter().map(|probe| {
        Check::LeftOverProbe.finding(
            Warning,
            WHOLE_CLUSTER,
            format!("{probe} is left over from a probe, unless its command is still running"),
            "it does no harm, and a later register, suspend or resume removes it",
        )
    }));
    Ok(ClusterReport::new(expected.map(|(cluster, _)| cluster.name.clone()), endpoints, findings))
}

fn missing(registered: &[Registered], instances: &[Instance]) -> impl Iterator<Item = Finding> {
    let names = instances.iter().map(|instance| instance.endpoint.name);
    names
        .filter(|name| registered.iter().all(|other| other.endpoint != *name))
        .map(|name| Check::Registration.finding(Problem, name, "it is not registered", REGISTER))
}

fn mixture(registered: &[Registered]) -> Option<Finding> {
    let hooks = registered.iter().flat_map(|endpoint| &endpoint.hooks);
    let (suspended, live): (Vec<_>, Vec<_>) = hooks.partition(|hook| hook.suspended);
    let live: Vec<_> = live.iter().map(|hook| hook.name.as_str()).collect();
    (!suspended.is_empty() && !live.is_empty()).then(|| {
        Check::Suspension.finding(
            Problem,
            WHOLE_CLUSTER,
            format!("it has a mixture of suspended and live hooks. Live: {}", live.join(", ")),
            "finish with `ravelin suspend` or `ravelin resume`",
        )
    })
}

async fn overruled_exceptions(settings: &Settings, client: &kube::Client) -> Vec<Finding> {
    let subject = format!("{}.exceptions", PodSecurity::SECTION);
    let finding =
        |level, message, remedy| Check::Exception.finding(level, &subject, message, remedy);
    match ineffective::exceptions(settings, client).await {
        Ok(all) => all.into_iter().map(|it| finding(Problem, it.problem, it.remedy)).collect(),
        Err(error) => vec![finding(
            if error.is_forbidden() { Skipped } else { Problem },
            format!("whether a namespace's label overrules an exception is not known: {error}"),
            "run this as a user who can list namespaces".to_owned(),
        )],
    }
}
