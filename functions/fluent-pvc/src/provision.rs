//! The writes: a claim, its binding, and the binding's status.
//!
//! The operator collects a binding whose pod never comes, and the claim with it. It never looks at
//! a claim without a binding, so that is the one state that must not be left behind.

use std::time::Duration;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use shared::Context;
use shared::cluster::{ClusterError, Resource};

use crate::api::{API_VERSION, BINDING_LABEL, BINDINGS, Binding, CLAIMS, Claim, FluentPvc};

const CLAIM_FINALIZER: &str = "fluent-pvc-operator.tech.zozo.com/pvc-protection";
const BINDING_FINALIZER: &str = "fluent-pvc-operator.tech.zozo.com/fluentpvcbinding-protection";

/// With less than this left, a claim could be made and neither be given its binding nor removed.
const MIN_TIME_LEFT: Duration = Duration::from_millis(500);
/// A new claim is also edited by the volume controllers, so removing a finalizer can conflict.
const FINALIZER_ATTEMPTS: usize = 4;

/// Creates one pod's claim and binding, which share a namespace and a name.
pub(crate) struct Provisioner<'a> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) fluent_pvc: &'a FluentPvc,
    pub(crate) namespace: &'a str,
    pub(crate) name: &'a str,
    /// The name by which the operator is to find the pod. If empty, it searches by label.
    pub(crate) pod_name: &'a str,
}

/// Why a pod has no claim and binding. `key` is their `<namespace>/<name>`.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ProvisionError {
    #[error("too little of the request's time is left to create PersistentVolumeClaim {key}")]
    TooLittleTime { key: String },
    #[error("cannot create PersistentVolumeClaim {key}: {source}")]
    Claim { key: String, source: ClusterError },
    /// The claim has been deleted again.
    #[error("cannot create FluentPVCBinding {key}: {source}")]
    Binding { key: String, source: ClusterError },
    #[error(
        "cannot create FluentPVCBinding {key}: {source}; its PersistentVolumeClaim was left \
         behind: {rollback}"
    )]
    BindingAndRollback { key: String, source: ClusterError, rollback: RollbackError },
}

/// Why a claim stays although its binding could not be created.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RollbackError {
    #[error("a binding may refer to it")]
    BindingMayExist,
    #[error(transparent)]
    Delete(ClusterError),
}

/// A binding's phase could not be set. The operator never reads it, so this is only a warning.
#[derive(Debug, thiserror::Error)]
#[error("cannot set the phase of FluentPVCBinding {key}: {source}")]
pub(crate) struct PhaseNotSet {
    key: String,
    source: ClusterError,
}

/// A failed create, by what a lookup then said about the object's name.
enum CreateError {
    NothingExists(ClusterError),
    SomethingMayExist(ClusterError),
}

impl CreateError {
    fn into_source(self) -> ClusterError {
        let (Self::NothingExists(source) | Self::SomethingMayExist(source)) = self;
        source
    }
}

impl Provisioner<'_> {
    /// Creates the claim and the binding, or finds them from an earlier delivery of the review.
    pub(crate) async fn provision(&self) -> Result<Option<PhaseNotSet>, ProvisionError> {
        if self.context.time_left() < MIN_TIME_LEFT {
            return Err(ProvisionError::TooLittleTime { key: self.key() });
        }
        let is_our_claim = |claim: &Claim| {
            claim.metadata.label(BINDING_LABEL) == self.name && !claim.metadata.is_terminating()
        };
        let claim = self.create(CLAIMS, &self.claim(), is_our_claim).await.map_err(|error| {
            ProvisionError::Claim { key: self.key(), source: error.into_source() }
        })?;

        let is_our_binding = |binding: &Binding| {
            binding.spec.pvc.uid == claim.metadata.uid
                && binding
                    .check_usable(&self.fluent_pvc.metadata.name, &binding.spec.pod.name)
                    .is_ok()
        };
        match self.create(BINDINGS, &self.binding(&claim), is_our_binding).await {
            Ok(binding) if binding.status.phase.is_empty() => Ok(self.mark_pending().await.err()),
            Ok(_) => Ok(None),
            Err(error) => Err(self.roll_back(claim, error).await),
        }
    }

    /// A create can fail and have happened all the same, so any error is followed by a lookup.
    async fn create<T: DeserializeOwned>(
        &self,
        resource: Resource,
        object: &Value,
        is_ours: impl Fn(&T) -> bool,
    ) -> Result<T, CreateError> {
        // The other half of the time is for finding out what happened, and undoing it.
        let first_half = self.context.within(self.context.time_left() / 2);
        let source = match first_half.create(resource, Some(self.namespace), object).await {
            Ok(created) => return Ok(created),
            Err(error) => error,
        };
        match self.context.get(resource, Some(self.namespace), self.name).await {
            Ok(found) if is_ours(&found) => Ok(found),
            Err(error) if error.is_not_found() => Err(CreateError::NothingExists(source)),
            _ => Err(CreateError::SomethingMayExist(source)),
        }
    }

    async fn mark_pending(&self) -> Result<(), PhaseNotSet> {
        let Self { context, namespace, name, .. } = *self;
        let pending = json!({"status": {"phase": "Pending"}});
        let patch = context.patch(BINDINGS.sub("status"), Some(namespace), name, &pending);
        patch.await.map(|IgnoredAny| ()).map_err(|source| PhaseNotSet { key: self.key(), source })
    }

    async fn roll_back(&self, claim: Claim, binding_error: CreateError) -> ProvisionError {
        let (source, rollback) = match binding_error {
            CreateError::NothingExists(source) => match self.delete_claim(claim).await {
                Err(error) if !error.is_not_found() => (source, RollbackError::Delete(error)),
                _ => return ProvisionError::Binding { key: self.key(), source },
            },
            CreateError::SomethingMayExist(source) => (source, RollbackError::BindingMayExist),
        };
        let (Self { namespace, name, .. }, reason) = (self, rollback.to_string());
        tracing::error!(namespace, claim = name, reason, "a claim was left behind");
        ProvisionError::BindingAndRollback { key: self.key(), source, rollback }
    }

    /// Removes the claim's finalizer, and then the claim.
    async fn delete_claim(&self, mut claim: Claim) -> Result<(), ClusterError> {
        let (context, namespace, name) = (self.context, Some(self.namespace), self.name);
        let uid = claim.metadata.uid.clone();
        for attempt in 1.. {
            let Claim { mut metadata } = claim;
            metadata.finalizers.retain(|finalizer| finalizer != CLAIM_FINALIZER);
            let patch = json!({"metadata": {
                "uid": uid,
                "resourceVersion": metadata.resource_version,
                "finalizers": metadata.finalizers,
            }});
            match context.patch(CLAIMS, namespace, name, &patch).await {
                Ok(IgnoredAny) => break,
                Err(error) if error.is_conflict() && attempt < FINALIZER_ATTEMPTS => {
                    claim = context.get(CLAIMS, namespace, name).await?;
                }
                Err(error) => return Err(error),
            }
        }
        context.delete(CLAIMS, namespace, name, &uid).await
    }

    fn key(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// The claim has no owner, because the operator's Job could not mount a terminating claim.
    fn claim(&self) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {
                "name": self.name,
                "labels": {BINDING_LABEL: self.name},
                "finalizers": [CLAIM_FINALIZER],
            },
            "spec": self.fluent_pvc.spec.pvc_spec_template,
        })
    }

    fn binding(&self, claim: &Claim) -> Value {
        let owner = &self.fluent_pvc.metadata;
        json!({
            "apiVersion": API_VERSION,
            "kind": "FluentPVCBinding",
            "metadata": {
                "name": self.name,
                "finalizers": [BINDING_FINALIZER],
                "ownerReferences": [owner.controller_reference(API_VERSION, "FluentPVC")],
            },
            "spec": {
                "fluentPVC": {"name": owner.name, "uid": owner.uid},
                "pvc": {"name": self.name, "uid": claim.metadata.uid},
                "pod": {"name": self.pod_name, "uid": ""},
            },
        })
    }
}
