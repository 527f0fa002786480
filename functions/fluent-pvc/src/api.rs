//! The operator's API, and the parts of a pod that concern it.

use serde_json::Value;
use shared::cluster::Resource;
use shared::description::Hook;
use shared::review::Operation;
use shared::view::Metadata;

const GROUP: &str = "fluent-pvc-operator.tech.zozo.com";
pub(crate) const API_VERSION: &str = "fluent-pvc-operator.tech.zozo.com/v1alpha1";

pub(crate) const FLUENT_PVCS: Resource = Resource::new(GROUP, "v1alpha1", "fluentpvcs");
pub(crate) const BINDINGS: Resource = Resource::new(GROUP, "v1alpha1", "fluentpvcbindings");
pub(crate) const CLAIMS: Resource = Resource::new("", "v1", "persistentvolumeclaims");

/// Names a pod's FluentPVC, and so asks for injection.
pub(crate) const NAME_LABEL: &str = "fluent-pvc-operator.tech.zozo.com/fluent-pvc-name";
/// Names a pod's binding, whose claim has the same name.
pub(crate) const BINDING_LABEL: &str = "fluent-pvc-operator.tech.zozo.com/fluent-pvc-binding-name";

/// An entry for the creation of pods that ask for injection.
pub(crate) fn pod_hook(name: &str) -> Hook {
    Hook::new(name).on(&[Operation::Create], "v1", &["pods"]).only_labelled(NAME_LABEL, None)
}

shared::view! {
    pub(crate) struct FluentPvc {
        pub(crate) metadata: Metadata,
        pub(crate) spec: Template,
    }

    /// What a FluentPVC adds to a pod. Whatever is copied stays raw.
    pub(crate) struct Template {
        pub(crate) pvc_spec_template: Value,
        pub(crate) pvc_volume_name: String,
        pub(crate) pvc_volume_mount_path: String,
        pub(crate) sidecar_container_template: Value,
        pub(crate) common_envs: Vec<Value>,
        pub(crate) common_volumes: Vec<Value>,
        pub(crate) common_volume_mounts: Vec<Value>,
    }

    pub(crate) struct Claim {
        pub(crate) metadata: Metadata,
    }

    pub(crate) struct Binding {
        pub(crate) metadata: Metadata,
        pub(crate) spec: BindingSpec,
        pub(crate) status: BindingStatus,
    }

    pub(crate) struct BindingSpec {
        #[serde(rename = "fluentPVC")]
        pub(crate) fluent_pvc: Reference,
        pub(crate) pvc: Reference,
        pub(crate) pod: Reference,
    }

    pub(crate) struct Reference {
        pub(crate) name: String,
        pub(crate) uid: String,
    }

    pub(crate) struct BindingStatus {
        pub(crate) phase: String,
        pub(crate) conditions: Vec<serde::de::IgnoredAny>,
    }

    pub(crate) struct Pod {
        pub(crate) metadata: Metadata,
        pub(crate) spec: PodSpec,
    }

    pub(crate) struct PodSpec {
        pub(crate) containers: Vec<Container>,
        pub(crate) init_containers: Vec<Container>,
        volumes: Vec<Volume>,
    }

    pub(crate) struct Container {
        pub(crate) name: String,
        volume_mounts: Vec<Mount>,
    }

    struct Mount {
        name: String,
        mount_path: String,
    }

    struct Volume {
        name: String,
        persistent_volume_claim: Option<ClaimSource>,
    }

    struct ClaimSource {
        claim_name: String,
    }
}

/// Why a new pod may not use a binding. The message follows the binding's name.
#[derive(Debug, thiserror::Error)]
pub(crate) enum UnusableBinding {
    #[error("does not exist")]
    Missing,
    #[error("is being deleted")]
    Terminating,
    #[error("belongs to another FluentPVC")]
    OtherFluentPvc,
    #[error("belongs to another pod")]
    OtherPod,
}

impl Template {
    pub(crate) fn sidecar_name(&self) -> &str {
        self.sidecar_container_template["name"].as_str().unwrap_or_default()
    }
}

impl Binding {
    /// Whether the operator has yet to find the binding's pod.
    pub(crate) fn is_unbound(&self) -> bool {
        self.spec.pod.uid.is_empty()
    }

    /// Checks that a new pod of this FluentPVC and this name may use the binding.
    pub(crate) fn check_usable(&self, fluent_pvc: &str, pod: &str) -> Result<(), UnusableBinding> {
        if self.metadata.is_terminating() {
            Err(UnusableBinding::Terminating)
        } else if self.spec.fluent_pvc.name != fluent_pvc {
            Err(UnusableBinding::OtherFluentPvc)
        } else if !self.is_unbound() || !["", pod].contains(&self.spec.pod.name.as_str()) {
            Err(UnusableBinding::OtherPod)
        } else {
            Ok(())
        }
    }
}

impl Pod {
    pub(crate) fn label(&self, key: &str) -> Option<&str> {
        self.metadata.labels.get(key).map(String::as_str)
    }

    /// Whether the template's volume is there, and is this claim.
    pub(crate) fn claims(&self, template: &Template, claim: &str) -> bool {
        self.spec.volumes.iter().any(|volume| {
            volume.name == template.pvc_volume_name
                && volume
                    .persistent_volume_claim
                    .as_ref()
                    .is_some_and(|pvc| pvc.claim_name == claim)
        })
    }
}

impl Container {
    pub(crate) fn mounts_claim(&self, template: &Template) -> bool {
        self.volume_mounts.iter().any(|mount| {
            mount.name == template.pvc_volume_name
                && mount.mount_path == template.pvc_volume_mount_path
        })
    }
}
