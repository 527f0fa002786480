//! A TargetGroup for each port of a pod's Service.
//!
//! Upstream's manager watches them. For one that is labelled as not synced it creates a Listener
//! and a TargetGroupBinding of the same name and owner, and never changes those again.

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use shared::cluster::Resource;
use shared::view::{Metadata, OwnerReference};

use super::keys::{ARN, MANAGED_BY, MANAGER, PORT, labels};
use super::parameters::{HEALTH_CHECK, Parameters};
use crate::network::service::{Service, ServicePort};
use crate::network::{Admission, PluginError};
use crate::objects::{Object, api_version};

const ACK_GROUP: &str = "elbv2.services.k8s.aws";
pub(super) const TARGET_GROUPS: Resource = Resource::new(ACK_GROUP, "v1alpha1", "targetgroups");
pub(super) const LISTENERS: Resource = Resource::new(ACK_GROUP, "v1alpha1", "listeners");
pub(super) const BINDINGS: Resource =
    Resource::new("elbv2.k8s.aws", "v1beta1", "targetgroupbindings");

const SYNCED: &str = "aws-load-balancer-nlb-target-group-synced";

pub(super) struct TargetGroups<'a> {
    pub(super) admission: &'a Admission<'a>,
    pub(super) parameters: &'a Parameters<'a>,
    /// The Service as it is stored now.
    pub(super) service: &'a Service,
    pub(super) change: ServiceChange,
}

/// What this review has done to the pod's Service.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ServiceChange {
    Created,
    Updated,
    Unchanged,
}

impl TargetGroups<'_> {
    /// Makes the groups match the Service, and their bindings match whether the pod is disabled.
    pub(super) async fn reconcile(&self) -> Result<(), PluginError> {
        match self.change {
            ServiceChange::Created => self.create_all().await,
            ServiceChange::Updated | ServiceChange::Unchanged => self.update_all().await,
        }
    }

    /// A group that is left from an earlier Service gives a conflict, and so another run.
    async fn create_all(&self) -> Result<(), PluginError> {
        for port in &self.service.spec.ports {
            self.create(port).await?;
        }
        Ok(())
    }

    async fn update_all(&self) -> Result<(), PluginError> {
        let admission = self.admission;
        let mut groups = self.list(TARGET_GROUPS).await?;
        let mismatched: Vec<_> =
            groups.iter().filter(|group| !self.matches_service(group)).collect();
        if !mismatched.is_empty() {
            for group in mismatched {
                self.remove(&group.metadata).await?;
            }
            groups = self.list(TARGET_GROUPS).await?;
        }

        let bindings = self.list(BINDINGS).await?;
        let is_disabled = admission.pod.is_network_disabled();
        let mut is_waiting = false;
        for port in &self.service.spec.ports {
            let name = self.name(port);
            let group = groups.iter().find(|group| group.metadata.name == name);
            let binding = bindings.iter().find(|binding| binding.metadata.name == name);
            // The manager would mistake a binding that will be deleted for the one it has to make.
            let awaited = [group, binding.filter(|_| !is_disabled)];
            if awaited.into_iter().flatten().any(|it| admission.will_be_deleted(&it.metadata)) {
                is_waiting = true;
            } else if let Some(group) = group {
                self.update(group, binding).await?;
            } else {
                self.create(port).await?;
            }
        }
        for binding in bindings.iter().filter(|_| is_disabled) {
            admission.delete(BINDINGS, &binding.metadata).await?;
        }
        if is_waiting { Err(PluginError::AwaitingDeletion) } else { Ok(()) }
    }

    fn name(&self, port: &ServicePort) -> String {
        format!("{}-{}", self.service.metadata.name, port.port)
    }

    /// The Service's owners, which own the groups and their dependants too.
    fn owners(&self) -> Vec<Value> {
        self.service.metadata.owner_references.iter().map(OwnerReference::to_value).collect()
    }

    /// Whether the Service has a port for this group, in all that AWS does not let change.
    fn matches_service(&self, Object { metadata, spec, .. }: &Object) -> bool {
        metadata.annotation(ARN) == self.service.metadata.annotation(ARN)
            && (self.parameters.vpc.is_empty() || spec["vpcID"] == self.parameters.vpc)
            && self.service.spec.ports.iter().any(|port| {
                self.name(port) == metadata.name
                    && spec["port"] == port.target_port
                    && spec["protocol"] == port.protocol
            })
    }

    async fn create(&self, port: &ServicePort) -> Result<(), PluginError> {
        let (name, pod) = (self.name(port), self.admission.pod);
        let mut labels = labels(pod);
        // A disabled pod must not get a binding.
        labels.insert(SYNCED.to_owned(), pod.is_network_disabled().to_string());
        let mut group = json!({
            "apiVersion": api_version(TARGET_GROUPS),
            "kind": "TargetGroup",
            "metadata": {
                "name": name,
                "labels": labels,
                "annotations": {
                    ARN: self.service.metadata.annotation(ARN),
                    PORT: port.port.to_string(),
                },
                "ownerReferences": self.owners(),
            },
            "spec": {
                "name": name,
                "protocol": port.protocol,
                "port": port.target_port,
                "vpcID": self.parameters.vpc,
                "targetType": "ip",
                "tags": [{"key": MANAGED_BY, "value": MANAGER}],
            },
        });
        for (key, value) in &self.parameters.health_check {
            group["spec"][key] = value.clone();
        }
        self.admission.create::<IgnoredAny>(TARGET_GROUPS, &group).await.map(drop)
    }

    async fn update(
        &self,
        Object { metadata, spec, .. }: &Object,
        binding: Option<&Object>,
    ) -> Result<(), PluginError> {
        let mut patch = json!({});
        for (key, _) in HEALTH_CHECK {
            let wanted = self.parameters.health_check.get(key).unwrap_or(&Value::Null);
            // AWS's controller may fill in a field that we left out.
            if spec[key] != *wanted && (self.change == ServiceChange::Updated || !wanted.is_null())
            {
                patch["spec"][key] = wanted.clone();
            }
        }
        if metadata.owner_references != self.service.metadata.owner_references {
            let owners = self.owners();
            patch["metadata"]["ownerReferences"] = json!(owners);
            for (resource, dependant) in self.dependants(metadata).await? {
                let patch = json!({"metadata": {"ownerReferences": owners}});
                self.admission.patch(resource, &dependant, patch).await?;
            }
        }
        let is_disabled = self.admission.pod.is_network_disabled();
        if (is_disabled || binding.is_none()) && metadata.label(SYNCED) != is_disabled.to_string() {
            patch["metadata"]["labels"][SYNCED] = is_disabled.to_string().into();
        }
        if patch == json!({}) {
            return Ok(());
        }
        self.admission.patch(TARGET_GROUPS, metadata, patch).await
    }

    /// Deletes a group and its dependants. The group goes last: a later step finds them by it.
    async fn remove(&self, group: &Metadata) -> Result<(), PluginError> {
        for (resource, dependant) in self.dependants(group).await? {
            self.admission.delete(resource, &dependant).await?;
        }
        self.admission.delete(TARGET_GROUPS, group).await
    }

    async fn dependants(&self, group: &Metadata) -> Result<Vec<(Resource, Metadata)>, PluginError> {
        let mut dependants = Vec::new();
        for resource in [BINDINGS, LISTENERS] {
            let objects = self.list(resource).await?.into_iter().map(|object| object.metadata);
            dependants.extend(objects.filter(|it| it.name == group.name).map(|it| (resource, it)));
        }
        Ok(dependants)
    }

    async fn list(&self, resource: Resource) -> Result<Vec<Object>, PluginError> {
        let admission = self.admission;
        let terms = labels(admission.pod).into_iter().map(|(key, it)| format!("{key}={it}"));
        let selector = terms.collect::<Vec<_>>().join(",");
        Ok(admission.list(resource, &selector).await?)
    }
}
