//! Volume types: only those that reach neither the node nor storage outside a claim.

use std::collections::BTreeSet;

use super::check::{Check, since};
use super::clause::Clause;
use super::finding::{Finding, Subject};
use super::host_path_volumes;
use super::wording::{Wording, plural, quoted, volumes};
use crate::cel::Cel;
use crate::pod::Pod;
use crate::policy::Level;

pub(super) static CHECK: Check = Check {
    id: "restrictedVolumes",
    level: Level::Restricted,
    replaces: Some(&host_path_volumes::CHECK),
    revisions: &[since(0, find)],
    surely,
    word,
};

const ALLOWED: &[&str] = &[
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// The types that a message can name, in the order in which upstream looks for them.
const NAMED: &[&str] = &[
    "hostPath",
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "gitRepo",
    "nfs",
    "iscsi",
    "glusterfs",
    "rbd",
    "flexVolume",
    "cinder",
    "cephfs",
    "flocker",
    "fc",
    "azureFile",
    "vsphereVolume",
    "quobyte",
    "azureDisk",
    "photonPersistentDisk",
    "portworxVolume",
    "scaleIO",
    "storageos",
];

/// A finding's field is the volume's type. Its value is a hostPath's path, and otherwise empty.
fn find(pod: &Pod) -> Vec<Finding<'_>> {
    let volumes = pod.spec.volumes.iter();
    let forbidden = volumes.filter(|volume| !ALLOWED.iter().any(|source| volume.has(source)));
    let findings = forbidden.map(|volume| {
        let source = NAMED.iter().find(|source| volume.has(source)).unwrap_or(&"unknown");
        Subject::Volume(volume).sets(source, &volume.host_path)
    });
    findings.collect()
}

fn surely() -> Vec<Clause> {
    let is_of_type = |source| {
        let source = format!("volume.{source}");
        Cel::all([Cel::has(&source), Cel::term(format!("{source} != null"))])
    };
    vec![Clause::Volume(Cel::any(ALLOWED.iter().map(is_of_type)))]
}

fn word(findings: &[Finding]) -> Wording {
    let types: BTreeSet<_> = findings.iter().map(|finding| finding.field).collect();
    let (volumes, noun) = (volumes(findings), plural(types.len(), "type", "types"));
    Wording {
        reason: "restricted volume types",
        detail: format!("{volumes} {} restricted volume {noun} {}", volumes.uses(), quoted(types)),
    }
}
