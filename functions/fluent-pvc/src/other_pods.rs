//! Keeps the operator from taking one pod for another.
//!
//! It finds a binding's pod by `spec.pod.name`, or by label if that is empty. A label can be lost or
//! copied, so the name is better. But on a pod of that name that has another claim, it stalls.

use serde::de::IgnoredAny;
use serde_json::json;
use shared::Context;
use shared::cluster::{ClusterError, Resource, found};
use shared::description::Description;
use shared::names::is_dns_subdomain;

use crate::api::{BINDING_LABEL, BINDINGS, Binding, Pod};

/// The rights that this takes. Without them, each function here does what it can.
pub(crate) fn rights() -> Description {
    Description::default().needs(&["get", "list"], Resource::PODS).needs(&["patch"], BINDINGS)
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

    /// Whether the new binding `own` can name its pod. If so, the bindings that refused pods of that
    /// name have left are sent back to searching by label, so that they are collected.
    pub(crate) async fn free_name(&self, pod: &str, own: &str) -> bool {
        if !is_dns_subdomain(pod) {
            return false;
        }
        let named = self.bindings.iter().filter(|it| it.spec.pod.name == pod);
        let mut named = named.filter(|binding| binding.metadata.name != own);
        match found(self.context.get(Resource::PODS, Some(self.namespace), pod).await) {
            Ok(Some(IgnoredAny)) => return false,
            Ok(None) => {}
            Err(_) => return named.next().is_none(),
        }
        for Binding { metadata, .. } in named.filter(|binding| binding.is_unbound()) {
            let patch = json!({
                "metadata": {"resourceVersion": metadata.resource_version},
                "spec": {"pod": {"name": ""}},
            });
            let (namespace, binding) = (self.namespace, &metadata.name);
            let patched =
                self.context.patch::<IgnoredAny>(BINDINGS, Some(namespace), binding, &patch);
            if let Err(error) = patched.await {
                tracing::warn!(namespace, binding, %error, "cannot take the pod's name off an older binding");
            }
        }
        true
    }
}
