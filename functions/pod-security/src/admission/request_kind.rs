//! The three kinds of request, each of which is reviewed in its own way.

use shared::Request;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RequestKind {
    Pod,
    Namespace,
    Workload,
}

impl RequestKind {
    pub(super) fn of(request: &Request) -> Self {
        match (&*request.resource.group, &*request.resource.resource) {
            ("", "pods") => Self::Pod,
            ("", "namespaces") => Self::Namespace,
            _ => Self::Workload,
        }
    }
}
