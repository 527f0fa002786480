//! Keeps the operator from taking one pod for another.
//!
//! It finds a binding's pod by `spec.pod.name`, or by label if that is empty. A label can be lost or
//! copied, so the name is better. But on a pod of that name that has another claim, it stalls.

use serde::de::IgnoredAny;
use shared::Context;
use shared::cluster::{ClusterError, Resource, found};
use shared::description::Description;
use shared::names::is_dns_subdomain;

use crate::api::{BINDING_LABEL, Binding, Pod};

/// The rights that this takes. Without them, each function here does what it can.
pub(crate) fn rights() -> Description {
    Description::default().needs(&["get", "list"], Resource::PODS)
}

/// What a review may ask about the other pods of its namespace.
pub(crate) struct OtherPods<'a> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) namespace: &'a str,
    pub(crate) bindings: &'a [Binding],
}

impl OtherPods<'_> {
    /// Whether a stored pod of another name has this binding's label, so that `pod` is a copy of it.
    pub(crate) async fn use_binding(&self, binding: &str, pod: &str) -> bool {
        let selector = format!("{BINDING_LABEL}={binding}");
        let pods = self.context.list(Resource::PODS, Some(self.namespace), Some(&selector)).await;
        match pods {
            Ok(pods) => pods.iter().any(|other: &Pod| other.metadata.name != pod),
            Err(ClusterError::Refused { code: 403, .. }) => false,
            // A needless pair is collected, and a shared one loses logs.
            Err(_) => true,
        }
    }

    /// Whether the new binding `own` can name its pod. Of the bindings for a pod that is refused
    /// again and again, only the first does, so that the operator can collect the others.
    pub(crate) async fn leave_name_free(&self, pod: &str, own: &str) -> bool {
        let names_it = |Binding { metadata, spec, .. }: &Binding| {
            spec.pod.name == pod && metadata.name != own && !metadata.is_terminating()
        };
        if !is_dns_subdomain(pod) || self.bindings.iter().any(|it| it.is_unbound() && names_it(it))
        {
            return false;
        }
        match found(self.context.get::<IgnoredAny>(Resource::PODS, Some(self.namespace), pod).await)
        {
            Ok(stored) => stored.is_none(),
            Err(_) => !self.bindings.iter().any(names_it),
        }
    }
}
