//! The list of checks, and running them on a pod.

use super::check::Check;
use super::violation::Violation;
use super::{
    allow_privilege_escalation, app_armor_profile, capabilities_baseline, capabilities_restricted,
    host_namespaces, host_path_volumes, host_ports, host_probes, privileged, proc_mount,
    proc_mount_restricted, restricted_volumes, run_as_non_root, run_as_user, se_linux_options,
    seccomp_profile_baseline, seccomp_profile_restricted, sysctls, windows_host_process,
};
use crate::pod::Pod;
use crate::policy::{Level, Release};

/// Every check, in the order of messages.
pub(super) static CHECKS: [&Check; 19] = [
    &app_armor_profile::CHECK,
    &capabilities_baseline::CHECK,
    &host_namespaces::CHECK,
    &host_path_volumes::CHECK,
    &host_ports::CHECK,
    &host_probes::CHECK,
    &privileged::CHECK,
    &proc_mount::CHECK,
    &se_linux_options::CHECK,
    &seccomp_profile_baseline::CHECK,
    &sysctls::CHECK,
    &windows_host_process::CHECK,
    &allow_privilege_escalation::CHECK,
    &capabilities_restricted::CHECK,
    &proc_mount_restricted::CHECK,
    &restricted_volumes::CHECK,
    &run_as_non_root::CHECK,
    &run_as_user::CHECK,
    &seccomp_profile_restricted::CHECK,
];

/// The checks that `pod` fails at `level`, by the rules of `release`.
pub fn evaluate(pod: &Pod, level: Level, release: Release) -> Vec<Violation<'_>> {
    let violations = CHECKS.iter().filter_map(|&check| {
        let findings = check.in_force(level, release)?.run(pod);
        (!findings.is_empty() && !is_replaced(check, level, release))
            .then_some(Violation { check, findings })
    });
    violations.collect()
}

/// Whether no level at any version up to `newest` objects to `pod`.
///
/// Passing `restricted:latest` is not enough, because releases have loosened rules too.
pub(crate) fn passes_everywhere(pod: &Pod, newest: Release) -> bool {
    let revisions = CHECKS.iter().flat_map(|check| check.revisions);
    revisions
        .filter(|revision| revision.since <= newest)
        .all(|revision| revision.run(pod).is_empty())
}

fn is_replaced(check: &Check, level: Level, release: Release) -> bool {
    CHECKS.iter().any(|other| {
        other.replaces.is_some_and(|replaced| replaced.id == check.id)
            && other.in_force(level, release).is_some()
    })
}
