//! Finds what keeps a cluster from having an endpoint's prefilter.

use crate::error::{CallError, Error};
use crate::object::WebhookConfiguration;
use crate::overlap::may_both_match;

/// Mutators that add no container. This one is in every EKS cluster, and sets resource limits.
const ADD_NO_CONTAINER: [&str; 1] = ["mpod.vpc.k8s.aws"];
/// An apiserver quotes the whole of a condition that it refuses.
const LONGEST_REFUSAL: usize = 400;

/// Why an endpoint is registered without its prefilter.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Obstacle {
    /// Release 0.1.0 refuses the addresses that tell entries apart, and may have other rules.
    #[error("it is too old for one. Deploy this release, and register again")]
    OldEndpoint,
    #[error("the apiserver drops matchConditions, as those before Kubernetes 1.28 do")]
    Dropped,
    #[error("the apiserver refuses its conditions: {0}")]
    Refused(String),
    /// An apiserver never reinvokes a hook that it skipped in the first round.
    #[error("it has to see what webhook {0} adds to an object after it")]
    LaterMutator(String),
}

/// What a dry run of `wanted` shows to be in the way, given the object that came back.
pub(crate) fn obstacle_in_dry_run(
    wanted: &WebhookConfiguration,
    outcome: Result<&WebhookConfiguration, &Error>,
) -> Option<Obstacle> {
    match outcome {
        Ok(tried) => {
            let mut pairs = wanted.webhooks.iter().zip(&tried.webhooks);
            let are_kept = pairs.all(|(a, b)| a.match_conditions == b.match_conditions);
            (!are_kept).then_some(Obstacle::Dropped)
        }
        // A passing fault must not cost a cluster its prefilter.
        Err(Error::Cluster {
            cause: CallError::Refused { code: 400 | 403 | 422, message },
            ..
        }) => Some(Obstacle::Refused(shortened(message))),
        Err(_) => None,
    }
}

/// The first mutator among `others` for whose sake `ours` is reinvoked. They run by name.
pub(crate) fn later_mutator<'a>(
    ours: &WebhookConfiguration,
    others: impl IntoIterator<Item = &'a WebhookConfiguration>,
) -> Option<Obstacle> {
    let reinvoked =
        || ours.webhooks.iter().filter(|it| it.reinvocation_policy.as_deref() == Some("IfNeeded"));
    let later = others.into_iter().filter(|it| it.is_mutating() && it.name() > ours.name());
    later
        .flat_map(|other| &other.webhooks)
        .filter(|theirs| !ADD_NO_CONTAINER.contains(&&*theirs.name))
        .find(|theirs| reinvoked().any(|entry| may_both_match(entry, theirs)))
        .map(|theirs| Obstacle::LaterMutator(theirs.name.clone()))
}

/// The start names the field, and the end the cause.
fn shortened(message: &str) -> String {
    if message.len() <= LONGEST_REFUSAL {
        return message.to_owned();
    }
    let start = &message[..message.floor_char_boundary(LONGEST_REFUSAL / 2)];
    let end = &message[message.ceil_char_boundary(message.len() - LONGEST_REFUSAL / 2)..];
    format!("{start} ... {end}")
}
