//! The EIPs, NLBs and Services that a set has, from one list of each kind.

use std::collections::{BTreeMap, HashMap, HashSet};

use shared::cluster::Resource;
use shared::patch::text;

use crate::network::service::{SERVICES, Service};
use crate::network::{Admission, PluginError};
use crate::objects::{Object, SET_LABEL};
use crate::plugins::alibaba::keys::ID;

pub(super) const EIPS: Resource = Resource::new("eip.alibabacloud.com", "v1alpha1", "eips");
pub(super) const NLBS: Resource = Resource::new("nlboperator.alibabacloud.com", "v1", "nlbs");

/// What begins the labels of an EIP, and of an NLB.
pub(super) const EIP_POOL: &str = "game.kruise.io/eip-pool";
pub(super) const NLB_POOL: &str = "game.kruise.io/nlb-pool";

/// Each kind by name.
#[derive(Default)]
pub(super) struct StoredObjects {
    pub(super) eips: BTreeMap<String, Object>,
    pub(super) nlbs: BTreeMap<String, Object>,
    /// A set has hundreds, so only this much is kept of each.
    pub(super) services: BTreeMap<String, ServiceSummary>,
    /// The ports of those Services, by the id of their NLB.
    ports: HashMap<String, HashSet<i64>>,
    /// The Services of the pod under review.
    pub(super) own_services: BTreeMap<String, Service>,
}

pub(super) struct ServiceSummary {
    pub(super) uid: String,
    pub(super) balancer_id: String,
}

impl StoredObjects {
    pub(super) async fn list(
        admission: &Admission<'_>,
        set: &str,
        own_services: HashSet<String>,
    ) -> Result<Self, PluginError> {
        let mut stored = Self::default();
        for (resource, pool) in [(EIPS, EIP_POOL), (NLBS, NLB_POOL)] {
            let objects = admission.list(resource, &format!("{pool}-gss={set}")).await?;
            objects.into_iter().for_each(|object| stored.add(resource, object));
        }
        let add = |service: Service| {
            stored.add_service(&service);
            if own_services.contains(&service.metadata.name) {
                stored.own_services.insert(service.metadata.name.clone(), service);
            }
        };
        let selector = format!("{SET_LABEL}={set}");
        admission.context.for_each(SERVICES, admission.namespace(), Some(&selector), add).await?;
        Ok(stored)
    }

    /// Adds an EIP or an NLB.
    pub(super) fn add(&mut self, resource: Resource, object: Object) {
        let objects = if resource == EIPS { &mut self.eips } else { &mut self.nlbs };
        objects.insert(object.metadata.name.clone(), object);
    }

    pub(super) fn add_service(&mut self, Service { metadata, spec, .. }: &Service) {
        let (uid, balancer_id) = (metadata.uid.clone(), metadata.annotation(ID).to_owned());
        let ports = self.ports.entry(balancer_id.clone()).or_default();
        ports.extend(spec.ports.iter().map(|port| i64::from(port.port)));
        self.services.insert(metadata.name.clone(), ServiceSummary { uid, balancer_id });
    }

    pub(super) fn has_port(&self, balancer_id: &str, port: i64) -> bool {
        self.ports.get(balancer_id).is_some_and(|ports| ports.contains(&port))
    }

    /// The cloud's id of an EIP, once it has one.
    pub(super) fn allocation_id(&self, eip: &str) -> Option<&str> {
        cloud_id(self.eips.get(eip)?, "allocationID")
    }

    /// The cloud's id of an NLB, once it has one.
    pub(super) fn balancer_id(&self, nlb: &str) -> Option<&str> {
        cloud_id(self.nlbs.get(nlb)?, "loadBalancerId")
    }
}

/// Nothing is built on an object that is being deleted.
fn cloud_id<'a>(object: &'a Object, field: &str) -> Option<&'a str> {
    Some(text(&object.status[field]))
        .filter(|id| !id.is_empty() && !object.metadata.is_terminating())
}
