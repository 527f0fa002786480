//! What discovery would say of a kind. Offline there is none.

use kube::core::{ApiResource, GroupVersionKind};

/// The built-in kinds that no namespace holds, but for Namespace itself.
const CLUSTER_SCOPED: &str = "APIService CSIDriver CSINode CertificateSigningRequest ClusterRole \
    ClusterRoleBinding ClusterTrustBundle CustomResourceDefinition DeviceClass FlowSchema IPAddress \
    IngressClass MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration \
    Node PersistentVolume PriorityClass PriorityLevelConfiguration ResourceSlice RuntimeClass \
    ServiceCIDR StorageClass ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding \
    ValidatingWebhookConfiguration VolumeAttachment VolumeAttributesClass";

/// A resource's name, guessed from its kind.
pub fn plural_of(kind: &str) -> String {
    // kube reads the letter before a final y, and overflows if there is none.
    if kind.len() < 2 {
        return kind.to_lowercase() + "s";
    }
    ApiResource::from_gvk(&GroupVersionKind::gvk("", "", kind)).plural
}

/// A custom resource is taken to be namespaced.
pub fn is_cluster_scoped(group: &str, kind: &str) -> bool {
    let is_built_in = !group.contains('.') || group.ends_with(".k8s.io");
    is_built_in && CLUSTER_SCOPED.split(' ').any(|it| it == kind)
}
