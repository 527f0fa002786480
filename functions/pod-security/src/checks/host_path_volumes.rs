//! HostPath volumes: there may be none.

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, Subject};
use super::wording::{Wording, volumes};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "hostPathVolumes",
    level: Level::Baseline,
    replaces: None,
    revisions: &[since(0, find)],
    surely,
    word,
};

fn find(pod: &Pod) -> Vec<Finding<'_>> {
    let mounted = pod.spec.volumes.iter().filter(|volume| volume.has("hostPath"));
    mounted.map(|volume| Subject::Volume(volume).sets("hostPath", &volume.host_path)).collect()
}

fn surely() -> Vec<Clause> {
    vec![Clause::Volume(!Cel::has("volume.hostPath"))]
}

fn word(findings: &[Finding]) -> Wording {
    Wording { reason: "hostPath volumes", detail: volumes(findings).to_string() }
}
