//! Reviews pods, the only objects on which the standard is enforced.

use std::collections::HashMap;
use std::sync::Arc;

use shared::review::Operation;
use shared::{Context, Request, Verdict};

use super::decode::{self, DecodeError};
use super::error::ReviewError;
use super::evaluation::{enforced, evaluate, exempt_request, has_floor, without_lookup};
use super::lookup::{self, LabelCache};
use crate::fix;
use crate::pod::{Container, Pod};
use crate::policy::Policy;
use crate::settings::Settings;

/// Subresources that cannot change a pod's spec. Any other is checked, known or not.
const IGNORED_SUBRESOURCES: [&str; 8] =
    ["attach", "binding", "eviction", "exec", "log", "portforward", "proxy", "status"];

pub(super) async fn review(
    settings: &Settings,
    cache: &LabelCache,
    request: &Request,
    context: &Context<'_>,
) -> Result<Verdict, ReviewError> {
    if IGNORED_SUBRESOURCES.contains(&&*request.request_sub_resource) {
        return Ok(Verdict::allow());
    }
    if let Some(verdict) = exempt_request(settings, request) {
        return Ok(verdict);
    }
    // Other operations carry no pod, which upstream overlooks in a privileged namespace.
    let pod = match pod_to_check(settings, request) {
        Err(error) if matches!(request.operation, Operation::Create | Operation::Update) => {
            return Err(error.into());
        }
        pod => pod,
    };
    if let Ok(pod) = &pod
        && let Some(verdict) = without_lookup(settings, request, pod.as_deref(), context)
    {
        return Ok(verdict);
    }

    let namespace = lookup::namespace_policy(settings, cache, request, context).await?;
    if namespace.errors.is_empty()
        && namespace.modes.are_privileged()
        && !has_floor(settings, request)
    {
        return Ok(enforced(request, Policy::default(), Verdict::allow()));
    }
    Ok(pod?.map_or_else(Verdict::allow, |pod| evaluate(settings, request, &pod, &namespace)))
}

/// `None` for an update that starts no new code, so that a pod admitted under an older policy can
/// still be labelled and have its finalizers removed.
fn pod_to_check(settings: &Settings, request: &Request) -> Result<Option<Arc<Pod>>, DecodeError> {
    let pod = decode::pod(request)?;
    let is_checked =
        request.operation != Operation::Update || runs_new_code(&decode::old_pod(request)?, &pod);
    Ok(is_checked.then(|| as_without_warn_only(settings, request).map_or(pod, Arc::new)))
}

/// The pod as the fix would have left it, if `warnOnly` kept the fix from changing it. Judged as
/// written, it would be reported for refusals that enforcing never makes.
fn as_without_warn_only(settings: &Settings, request: &Request) -> Option<Pod> {
    if !settings.warn_only {
        return None;
    }
    // The fix reports its own errors.
    let fixed = fix::apply(settings, request).ok()??;
    Pod::deserialize(&fixed.draft.object).ok()
}

fn runs_new_code(old: &Pod, new: &Pod) -> bool {
    let images_differ = |old: &[Container], new: &[Container]| {
        old.iter()
            .map(|container| &container.image)
            .ne(new.iter().map(|container| &container.image))
    };
    // In reverse, so that the first of two containers with one name counts.
    let debuggers = old.spec.ephemeral_containers.iter().rev().map(|it| (&it.name, &it.image));
    let debuggers: HashMap<_, _> = debuggers.collect();
    let is_new = |it: &Container| debuggers.get(&it.name) != Some(&&it.image);
    images_differ(&old.spec.containers, &new.spec.containers)
        || images_differ(&old.spec.init_containers, &new.spec.init_containers)
        || new.spec.ephemeral_containers.iter().any(is_new)
}
