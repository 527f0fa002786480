//! Sysctls: a pod may set only those that cannot affect other pods or the node.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, Subject};
use super::wording::{Wording, joined};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::{Level, Release};

pub(super) static CHECK: Check = Check {
    id: "sysctls",
    level: Level::Baseline,
    replaces: None,
    revisions: &[
        since(0, find::<0>),
        since(27, find::<27>),
        since(29, find::<29>),
        since(32, find::<32>),
        since(37, find::<37>),
    ],
    surely,
    word,
};

/// The safe sysctls, each with the release that first allowed it.
const ALLOWED: &[(Release, &str)] = &[
    (0, "kernel.shm_rmid_forced"),
    (0, "net.ipv4.ip_local_port_range"),
    (0, "net.ipv4.ip_unprivileged_port_start"),
    (0, "net.ipv4.ping_group_range"),
    (0, "net.ipv4.tcp_syncookies"),
    (27, "net.ipv4.ip_local_reserved_ports"),
    (29, "net.ipv4.tcp_fin_timeout"),
    (29, "net.ipv4.tcp_keepalive_intvl"),
    (29, "net.ipv4.tcp_keepalive_probes"),
    (29, "net.ipv4.tcp_keepalive_time"),
    (32, "net.ipv4.tcp_rmem"),
    (32, "net.ipv4.tcp_wmem"),
    (37, "net.ipv4.tcp_notsent_lowat"),
    (37, "net.ipv4.tcp_slow_start_after_idle"),
];

fn find<const RELEASE: Release>(pod: &Pod) -> Vec<Finding<'_>> {
    let is_allowed =
        |name: &str| ALLOWED.iter().any(|&(since, safe)| since <= RELEASE && safe == name);
    let forbidden =
        pod.spec.security_context.sysctls.iter().filter(|sysctl| !is_allowed(&sysctl.name));
    forbidden
        .map(|sysctl| Subject::Pod.sets("securityContext.sysctls.name", &sysctl.name))
        .collect()
}

fn surely() -> Vec<Clause> {
    let always = ALLOWED.iter().filter(|(since, _)| *since == 0);
    let is_safe = Cel::one_of("sysctl.name", &always.map(|(_, name)| name).collect::<Vec<_>>());
    let are_safe = Cel::each("spec.securityContext.sysctls", "sysctl", is_safe);
    vec![Clause::Spec(Cel::if_set("spec.securityContext", are_safe))]
}

fn word(findings: &[Finding]) -> Wording {
    let names = findings.iter().filter_map(|finding| finding.value.as_ref());
    Wording { reason: "forbidden sysctls", detail: joined(names, ", ") }
}
