//! Host ports: a container's `ports[].hostPort` may only be 0.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, Subject};
use super::wording::{Wording, containers, joined, plural, values};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "hostPorts",
    level: Level::Baseline,
    replaces: None,
    revisions: &[since(0, find)],
    surely,
    word,
};

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    let findings = pod.containers().flat_map(|container| {
        let ports = container.ports.iter().map(|port| port.host_port).filter(|&port| port != 0);
        ports.map(|port| Subject::Container(container).sets("ports.hostPort", port.to_string()))
    });
    findings.collect()
}

fn surely() -> Vec<Clause> {
    vec![Clause::Container(Cel::each("container.ports", "port", !Cel::has("port.hostPort")))]
}

fn word(findings: &[Finding]) -> Wording {
    // The ports are sorted as text, so 443 comes before 80.
    let (containers, ports) = (containers(findings), values(findings));
    let noun = plural(ports.len(), "hostPort", "hostPorts");
    Wording {
        reason: "hostPort",
        detail: format!("{containers} {} {noun} {}", containers.uses(), joined(ports, ", ")),
    }
}
