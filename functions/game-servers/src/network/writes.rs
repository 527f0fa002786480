//! How plugins find and write a pod's objects. Each write is confirmed first.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use shared::cluster::{Resource, found};
use shared::view::{Metadata, StringMap};

use super::admission::Admission;
use super::error::{PluginError, Reason, explain_missing_crd};
use crate::objects::{API_VERSION, SET_KIND, controller_uid};

/// An object as a plugin wants it.
pub(crate) struct Manifest {
    pub(crate) name: String,
    pub(crate) labels: StringMap,
    pub(crate) annotations: StringMap,
    /// A field that must not be set is null, so that a patch removes it.
    pub(crate) spec: Value,
    /// Whether the object belongs to the set, and so outlives the pod.
    pub(crate) is_fixed: bool,
}

/// One of a pod's objects, compared by its hash annotation with what a plugin wants.
pub(crate) enum Stored<T> {
    Missing,
    Outdated(T),
    Current(T),
}

impl<T> Stored<T> {
    pub(crate) fn is_current(&self) -> bool {
        matches!(self, Self::Current(_))
    }

    pub(crate) fn get(&self) -> Option<&T> {
        match self {
            Self::Missing => None,
            Self::Outdated(object) | Self::Current(object) => Some(object),
        }
    }

    pub(crate) fn into_inner(self) -> Option<T> {
        match self {
            Self::Missing => None,
            Self::Outdated(object) | Self::Current(object) => Some(object),
        }
    }
}

impl Admission<'_> {
    /// Reads the pod's object of this name, and compares its annotation `hash_key` with `hash`.
    /// Fails if the object is not, or will not stay, this pod's.
    pub(crate) async fn get_owned<T: DeserializeOwned + AsRef<Metadata>>(
        &self,
        resource: Resource,
        kind: &str,
        name: &str,
        hash_key: &str,
        hash: &str,
    ) -> Result<Stored<T>, PluginError> {
        let Some(object) = self.get_named::<T>(resource, name).await? else {
            return Ok(Stored::Missing);
        };
        let stored = object.as_ref();
        let owner = controller_uid(stored, "Pod").or(controller_uid(stored, SET_KIND));
        if owner.is_none() && !stored.annotations.contains_key(hash_key) {
            Err(self.name_is_taken(kind, name, "no game server's"))
        } else if self.will_be_deleted(stored) {
            Err(PluginError::AwaitingDeletion)
        } else if stored.annotation(hash_key) == hash {
            Ok(Stored::Current(object))
        } else {
            Ok(Stored::Outdated(object))
        }
    }

    /// The error for an object that is in the way. `whose` ends the message.
    pub(crate) fn name_is_taken(&self, kind: &str, name: &str, whose: &str) -> PluginError {
        let namespace = &self.pod.metadata.namespace;
        PluginError::Refused(
            Reason::ApiCall,
            format!("{kind} {namespace}/{name} exists, and is {whose}"),
        )
    }

    /// Whether an object is being deleted, or will be because it is an earlier pod's.
    pub(crate) fn will_be_deleted(&self, stored: &Metadata) -> bool {
        stored.is_terminating()
            || controller_uid(stored, "Pod").is_some_and(|uid| uid != self.pod.metadata.uid)
    }

    /// Creates the object, or replaces what a manifest holds of the `stored` one.
    pub(crate) async fn create_or_patch<T: DeserializeOwned>(
        &self,
        resource: Resource,
        stored: Option<&Metadata>,
        manifest: Manifest,
    ) -> Result<T, PluginError> {
        let mut object = json!({
            "metadata": {
                "name": manifest.name,
                "labels": manifest.labels,
                "annotations": manifest.annotations,
                "ownerReferences": [self.owner(&manifest).await?],
            },
            "spec": manifest.spec,
        });
        let Some(stored) = stored else { return self.create(resource, &object).await };
        for key in stored.annotations.keys().filter(|key| !manifest.annotations.contains_key(*key))
        {
            object["metadata"]["annotations"][key] = Value::Null;
        }
        self.patch_and_read(resource, stored, object).await
    }

    pub(crate) async fn create<T: DeserializeOwned>(
        &self,
        resource: Resource,
        object: &Value,
    ) -> Result<T, PluginError> {
        self.confirm_not_terminating().await?;
        let created = self.context.create(resource, self.namespace(), object).await;
        Ok(created.map_err(explain_missing_crd(resource))?)
    }

    /// Applies a merge patch, which conflicts if the object has changed since it was read.
    pub(crate) async fn patch_and_read<T: DeserializeOwned>(
        &self,
        resource: Resource,
        stored: &Metadata,
        mut patch: Value,
    ) -> Result<T, PluginError> {
        self.confirm().await?;
        patch["metadata"]["resourceVersion"] = json!(stored.resource_version);
        Ok(self.context.patch(resource, self.namespace(), &stored.name, &patch).await?)
    }

    /// Like [`patch_and_read`](Self::patch_and_read), without the patched object.
    pub(crate) async fn patch(
        &self,
        resource: Resource,
        stored: &Metadata,
        patch: Value,
    ) -> Result<(), PluginError> {
        self.patch_and_read::<IgnoredAny>(resource, stored, patch).await.map(drop)
    }

    pub(crate) async fn delete(
        &self,
        resource: Resource,
        stored: &Metadata,
    ) -> Result<(), PluginError> {
        if !stored.is_terminating() {
            self.confirm().await?;
            let Metadata { name, uid, .. } = stored;
            found(self.context.delete(resource, self.namespace(), name, uid).await)?;
        }
        Ok(())
    }

    /// The reference to the object's owner. Only a set that is gone makes the pod the owner of a
    /// fixed object. Were a failed lookup to do so, the object would never be fixed again.
    async fn owner(&self, manifest: &Manifest) -> Result<Value, PluginError> {
        let set = if manifest.is_fixed { found(self.set().await)? } else { None };
        Ok(match set {
            Some(set) => set.metadata.controller_reference(API_VERSION, SET_KIND),
            None => self.pod.metadata.controller_reference("v1", "Pod"),
        })
    }
}
