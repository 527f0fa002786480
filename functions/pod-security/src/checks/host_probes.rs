//! Probes and lifecycle hooks may not name a `host`, which the kubelet would call from the node.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, Subject};
use super::wording::{Wording, containers, plural, quoted, values};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "hostProbesAndHostLifecycle",
    level: Level::Baseline,
    replaces: None,
    revisions: &[since(34, find)],
    surely,
    word,
};

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    let mut findings = Vec::new();
    for container in pod.containers() {
        for (field, handler) in [
            ("livenessProbe", &container.liveness_probe),
            ("readinessProbe", &container.readiness_probe),
            ("startupProbe", &container.startup_probe),
            ("lifecycle.postStart", &container.lifecycle.post_start),
            ("lifecycle.preStop", &container.lifecycle.pre_stop),
        ] {
            let hosts = [&handler.http_get.host, &handler.tcp_socket.host];
            let named = hosts.into_iter().filter(|host| !host.is_empty());
            findings.extend(named.map(|host| Subject::Container(container).sets(field, host)));
        }
    }
    findings
}

fn surely() -> Vec<Clause> {
    let has_no_host = |handler: &str| {
        let targets = ["httpGet", "tcpSocket"].map(|kind| {
            let target = format!("container.{handler}.{kind}");
            Cel::if_set(&target, !Cel::has(&format!("{target}.host")))
        });
        Cel::if_set(&format!("container.{handler}"), Cel::all(targets))
    };
    let probes = Cel::all(["livenessProbe", "readinessProbe", "startupProbe"].map(has_no_host));
    let hooks = Cel::all(["lifecycle.postStart", "lifecycle.preStop"].map(has_no_host));
    vec![Clause::Container(probes), Clause::Container(Cel::if_set("container.lifecycle", hooks))]
}

fn word(findings: &[Finding]) -> Wording {
    // Upstream sorts the containers here, and nowhere else.
    let (containers, hosts) = (containers(findings).sorted(), values(findings));
    let (uses, noun) = (containers.uses(), plural(hosts.len(), "host", "hosts"));
    Wording {
        reason: "probe or lifecycle host",
        detail: format!("{containers} {uses} probe or lifecycle {noun} {}", quoted(hosts)),
    }
}
