//! How each list of a pod merges: the patch strategies and merge keys of Kubernetes 1.34.

use std::collections::HashMap;

use serde_json::Value;

use crate::work;

/// The types that hold a list that merges, or lead to one.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Pod,
    Metadata,
    Spec,
    Container,
    Volume,
    EphemeralSource,
    ClaimTemplate,
    Other,
}

/// A list whose items are paired with those of a patch. Any other is replaced whole.
#[derive(Clone, Copy)]
pub(super) struct Merging {
    /// The field that identifies an item, or `None` for a set of plain values.
    pub(super) key: Option<&'static str>,
    /// Whether an item is a union, so that a patch must drop its other alternatives.
    pub(super) retains_keys: bool,
}

impl Shape {
    /// The shape of a field, or of its items.
    pub(super) fn of(self, field: &str) -> Self {
        match (self, field) {
            (Self::Pod | Self::ClaimTemplate, "metadata") => Self::Metadata,
            (Self::Pod, "spec") => Self::Spec,
            (Self::Spec, "containers" | "initContainers" | "ephemeralContainers") => {
                Self::Container
            }
            (Self::Spec, "volumes") => Self::Volume,
            (Self::Volume, "ephemeral") => Self::EphemeralSource,
            (Self::EphemeralSource, "volumeClaimTemplate") => Self::ClaimTemplate,
            _ => Self::Other,
        }
    }

    pub(super) fn merging(self, field: &str) -> Option<Merging> {
        let key = match (self, field) {
            (Self::Metadata, "finalizers") => None,
            (Self::Metadata, "ownerReferences") => Some("uid"),
            (Self::Spec, "containers" | "initContainers" | "ephemeralContainers")
            | (Self::Spec, "imagePullSecrets" | "schedulingGates" | "volumes" | "resourceClaims")
            | (Self::Container, "env") => Some("name"),
            (Self::Spec, "hostAliases") => Some("ip"),
            (Self::Spec, "topologySpreadConstraints") => Some("topologyKey"),
            (Self::Container, "ports") => Some("containerPort"),
            (Self::Container, "volumeMounts") => Some("mountPath"),
            (Self::Container, "volumeDevices") => Some("devicePath"),
            _ => return None,
        };
        Some(Merging { key, retains_keys: matches!(field, "volumes" | "resourceClaims") })
    }
}

impl Merging {
    /// What tells an item from the others. Null if it lacks its key.
    pub(super) fn identity(self, item: &Value) -> &Value {
        work::count(1);
        self.key.map_or(item, |key| &item[key])
    }

    /// The index of the first item of each identity.
    pub(super) fn positions<'a>(
        self,
        items: impl IntoIterator<Item = &'a Value>,
    ) -> HashMap<&'a Value, usize> {
        let mut positions = HashMap::new();
        for (index, item) in items.into_iter().enumerate() {
            positions.entry(self.identity(item)).or_insert(index);
        }
        positions
    }
}
