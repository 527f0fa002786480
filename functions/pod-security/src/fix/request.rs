//! Which requests the fix is for, and what it makes of their pods.

use shared::patch::Draft;
use shared::review::Operation::{Create, Update};
use shared::{Request, Status};

use super::fill;
use crate::pod::Pod;
use crate::settings::Settings;

/// A request's pod after the fix.
pub(crate) struct Fixed {
    pub(crate) draft: Draft,
    /// Each change in words, starting with "set". Never empty.
    pub(super) changes: Vec<String>,
}

/// `None` if the fix changes nothing. This disregards `warnOnly`.
pub(crate) fn apply(settings: &Settings, request: &Request) -> Result<Option<Fixed>, Status> {
    let is_pod = (&*request.resource.group, &*request.resource.resource) == ("", "pods");
    let is_exempt = settings.exemptions.usernames.contains(&request.user_info.username);
    if !is_pod || is_exempt || settings.fix_in(&request.namespace).is_none() {
        return Ok(None);
    }
    let stored = match (request.operation, &*request.sub_resource) {
        (Create, "") => Pod::default(),
        (Update, "ephemeralcontainers") => {
            let old = request.old_object.as_ref().map(|old| serde_json::from_str(old.get()));
            old.and_then(Result::ok).ok_or_else(|| Status::new(400, "failed to decode old pod"))?
        }
        _ => return Ok(None),
    };
    let mut draft = Draft::of(request)?;
    let changes = fill::new_containers(settings, &stored, &request.namespace, &mut draft.object)?;
    Ok((!changes.is_empty()).then_some(Fixed { draft, changes }))
}
