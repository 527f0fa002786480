//! What discovery would say of a kind. Offline there is none.

use std::collections::HashMap;

use kube::core::{ApiResource, GroupVersionKind};
use shared::yaml::Node;

use crate::api_groups::is_built_in;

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

/// The kinds that the CRDs among the inputs define, by group and kind.
#[derive(Default)]
pub struct Kinds(HashMap<(String, String), Resource>);

#[derive(Clone)]
pub struct Resource {
    pub plural: String,
    pub is_cluster_scoped: bool,
}

impl Kinds {
    pub fn define(&mut self, crd: &Node) {
        let text =
            |path: &[&str]| path.iter().try_fold(crd.get("spec")?, |it, key| it.get(key))?.as_str();
        if let (Some(group), Some(kind), Some(plural)) =
            (text(&["group"]), text(&["names", "kind"]), text(&["names", "plural"]))
        {
            let is_cluster_scoped = text(&["scope"]) == Some("Cluster");
            self.0.insert(
                (group.into(), kind.into()),
                Resource { plural: plural.into(), is_cluster_scoped },
            );
        }
    }

    /// `None` for a custom resource whose CRD is not among the inputs.
    pub fn resource(&self, group: &str, kind: &str) -> Option<Resource> {
        // The inputs hold these for the injector's lookups, and seldom their CRD.
        if (group, kind) == ("fluent-pvc-operator.tech.zozo.com", "FluentPVC") {
            return Some(Resource { plural: plural_of(kind), is_cluster_scoped: true });
        }
        let is_cluster_scoped = CLUSTER_SCOPED.split(' ').any(|it| it == kind);
        let built_in =
            is_built_in(group).then(|| Resource { plural: plural_of(kind), is_cluster_scoped });
        built_in.or_else(|| self.0.get(&(group.into(), kind.into())).cloned())
    }
}
