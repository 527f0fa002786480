//! Reviews objects that hold a pod template. They are warned about, never denied.

use shared::{Context, Request, Verdict};

use super::decode;
use super::error::ReviewError;
use super::evaluation::{evaluate, exempt_request, has_floor, without_lookup};
use super::lookup::{self, LabelCache};
use crate::settings::Settings;

pub(super) async fn review(
    settings: &Settings,
    cache: &LabelCache,
    request: &Request,
    context: &Context<'_>,
) -> Result<Verdict, ReviewError> {
    if !request.request_sub_resource.is_empty() {
        return Ok(Verdict::allow());
    }
    if let Some(verdict) = exempt_request(settings, request) {
        return Ok(verdict);
    }
    let template = decode::template(request)?;
    if let Some(verdict) = without_lookup(settings, request, template.as_ref(), context) {
        return Ok(verdict);
    }
    let namespace = lookup::namespace_policy(settings, cache, request, context).await?;
    let (errors, modes) = (&namespace.errors, namespace.modes);
    let is_silent = errors.is_empty()
        && modes.audit.is_privileged()
        && modes.warn.is_privileged()
        && !has_floor(settings, request);
    Ok(match template {
        Some(pod) if !is_silent => evaluate(settings, request, &pod, &namespace),
        _ => Verdict::allow(),
    })
}
