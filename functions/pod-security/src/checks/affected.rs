//! Which of a pod's containers a finding affects.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::finding::{Finding, Subject};
use crate::pod::{Container, Pod};

/// Finds the containers for any number of one pod's findings, without a walk for each.
pub struct AffectedContainers<'a> {
    pod: &'a Pod,
    /// Made for the first finding that is not a container's own.
    groups: OnceCell<HashMap<Group<'a>, Vec<&'a Container>>>,
}

/// The containers that one finding affects.
#[derive(Clone, Copy)]
pub(crate) enum Affected<'a> {
    One(&'a Container),
    Group(Group<'a>),
}

/// Containers that several findings may have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Group<'a> {
    All,
    Mounting(&'a str),
    Writing(&'a str),
    Named(&'a str),
}

impl<'a> AffectedContainers<'a> {
    /// For the findings about `pod`.
    pub fn of(pod: &'a Pod) -> Self {
        Self { pod, groups: OnceCell::new() }
    }

    /// The containers that mount the finding's volume, the one that it or its annotation names, and
    /// otherwise all of the pod's.
    pub fn by(&self, finding: &Finding<'a>) -> Vec<&'a Container> {
        match self.identify(finding) {
            Affected::One(container) => vec![container],
            Affected::Group(group) => self.groups().get(&group).cloned().unwrap_or_default(),
        }
    }

    /// For a finding about a host path, whether any container has it without `readOnly`.
    pub fn is_writable(&self, finding: &Finding<'a>) -> Option<bool> {
        let Subject::Volume(volume) = finding.subject else { return None };
        volume.has("hostPath").then(|| self.groups().contains_key(&Group::Writing(&volume.name)))
    }

    pub(crate) fn identify(&self, finding: &Finding<'a>) -> Affected<'a> {
        let group = match finding.subject {
            Subject::Container(own) => return Affected::One(own),
            Subject::Pod => None,
            Subject::Volume(volume) => Some(Group::Mounting(&volume.name)),
            Subject::Annotation(key) => {
                let named = key.strip_prefix("container.").and_then(|key| key.split_once('/'));
                named.map(|(_, name)| Group::Named(name))
            }
        };
        Affected::Group(group.filter(|it| self.groups().contains_key(it)).unwrap_or(Group::All))
    }

    fn groups(&self) -> &HashMap<Group<'a>, Vec<&'a Container>> {
        self.groups.get_or_init(|| {
            let mut groups = HashMap::<_, Vec<&Container>>::new();
            for container in self.pod.containers() {
                let mounts = container.volume_mounts.iter().map(|it| (&it.name, it.read_only));
                let devices = container.volume_devices.iter().map(|it| (&it.name, false));
                let mounting = mounts.chain(devices).flat_map(|(volume, is_read_only)| {
                    let writing = (!is_read_only).then_some(Group::Writing(volume));
                    writing.into_iter().chain([Group::Mounting(volume)])
                });
                for group in mounting.chain([Group::All, Group::Named(&container.name)]) {
                    let members = groups.entry(group).or_default();
                    // A container may mount one volume several times.
                    if !members.last().is_some_and(|&last| std::ptr::eq(last, container)) {
                        members.push(container);
                    }
                }
            }
            groups
        })
    }
}
