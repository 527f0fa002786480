//! What a check found, before it is worded.

use std::borrow::Cow;

use crate::pod::{Container, Pod, SecurityContext, Volume};

/// One value that a check does not allow, or one that it misses.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding<'a> {
    /// The part of the pod that is at fault.
    pub subject: Subject<'a>,
    /// The path from the subject, such as `securityContext.capabilities.add`.
    pub field: &'static str,
    /// The value, or `None` if the fault is that the field is not set as required.
    pub value: Option<Cow<'a, str>>,
}

/// The part of a pod that a finding is about.
#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    /// The pod's `spec`.
    Pod,
    /// A container, of any of the three kinds.
    Container(&'a Container),
    /// A volume.
    Volume(&'a Volume),
    /// The annotation with this key. The finding's field is empty.
    Annotation(&'a str),
}

impl<'a> Subject<'a> {
    pub(super) fn sets(self, field: &'static str, value: impl Into<Cow<'a, str>>) -> Finding<'a> {
        Finding { subject: self, field, value: Some(value.into()) }
    }

    pub(super) fn lacks(self, field: &'static str) -> Finding<'a> {
        Finding { subject: self, field, value: None }
    }
}

/// Each container's security context.
pub(super) fn container_contexts(
    pod: &Pod,
) -> impl Iterator<Item = (Subject<'_>, &SecurityContext)> {
    pod.containers().map(|container| (Subject::Container(container), &container.security_context))
}

/// The pod's security context, then each container's.
pub(super) fn all_contexts(pod: &Pod) -> impl Iterator<Item = (Subject<'_>, &SecurityContext)> {
    std::iter::once((Subject::Pod, &pod.spec.security_context)).chain(container_contexts(pod))
}
