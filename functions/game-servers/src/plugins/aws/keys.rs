//! The labels and annotations on the objects of a load balancer's pods.

use shared::view::StringMap;

use crate::network::service::POD_NAME;
use crate::objects::Pod;

pub(super) const ARN: &str = "service.beta.kubernetes.io/aws-load-balancer-nlb-arn";
pub(super) const PORT: &str = "service.beta.kubernetes.io/aws-load-balancer-nlb-port";
pub(super) const MANAGED_BY: &str = "managed-by";
/// The value of [`MANAGED_BY`].
pub(super) const MANAGER: &str = "game.kruise.io";

/// The labels that all of a pod's objects have.
pub(super) fn labels(pod: &Pod) -> StringMap {
    let labels = [(MANAGED_BY, MANAGER), (POD_NAME, &pod.metadata.name)];
    labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into()
}
