//! What a review is about.

use serde_json::Value;
use shared::review::Operation::{Create, Update};
use shared::{Failure, Request, workload};

use crate::pod::Pod;

/// A pod that is being created or changed.
pub(super) struct PodChange {
    pub(super) new: Pod,
    /// Has no images for a pod that is being created.
    pub(super) old: Pod,
}

/// Whether the request can give a pod an image.
pub(super) fn is_about_pod(request: &Request) -> bool {
    matches!(request.operation, Create | Update)
        && (&*request.resource.group, &*request.resource.resource) == ("", "pods")
        && matches!(&*request.sub_resource, "" | "ephemeralcontainers")
}

impl PodChange {
    pub(super) fn read(request: &Request) -> Result<Self, Failure> {
        // Without a readable old pod, every image counts as new.
        let old = request.old_object.as_ref().filter(|_| request.operation == Update);
        let old = old.and_then(|old| serde_json::from_str(old.get()).ok()).unwrap_or_default();
        Ok(Self { new: request.read()?, old })
    }
}

/// The pod template of a workload that is being created or changed.
pub(super) fn template(request: &Request) -> Option<Pod> {
    let resource = (&*request.resource.group, &*request.resource.resource);
    let kind = workload::KINDS.iter().find(|kind| (kind.group(), kind.plural) == resource)?;
    if !matches!(request.operation, Create | Update) || !request.sub_resource.is_empty() {
        return None;
    }
    let object: Value = request.read().ok()?;
    Pod::deserialize(kind.template.iter().fold(&object, |value, key| &value[key])).ok()
}
