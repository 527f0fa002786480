//! `AmazonWebServices-NLB`: ports on shared load balancers, through custom resources.
//!
//! Storing the Service is what commits a pod's ports. Everything else is derived from the stored
//! Service, so a step that was cut off is finished by the next.

mod keys;
mod parameters;
mod target_groups;
mod usage;

use std::ops::RangeInclusive;
use std::slice::from_ref;

use serde_json::json;
use shared::description::Description;

use crate::network::balancer::Wanted;
use crate::network::service::{CONFIG_HASH, POD_NAME, SERVICES, Service, port_to};
use crate::network::status::{self, Address, State, StatusEdit};
use crate::network::{
    Admission, Edits, Manifest, Plugin, PluginError, PluginFuture, Reason, Serves, Stored,
};
use crate::objects::Pod;
use crate::ports::{self, Pool};
use keys::{ARN, labels};
use parameters::Parameters;
use target_groups::{BINDINGS, LISTENERS, ServiceChange, TARGET_GROUPS, TargetGroups};
use usage::LoadBalancer;

pub(super) struct Nlb {
    ledger_namespace: String,
    ports: RangeInclusive<u16>,
}

impl Plugin for Nlb {
    fn name(&self) -> &'static str {
        "AmazonWebServices-NLB"
    }

    fn is_in_first_release(&self) -> bool {
        true
    }

    fn describe(&self, description: Description) -> Description {
        ports::needs(description, &self.ledger_namespace)
            .needs(&["get", "list", "create", "patch"], SERVICES)
            .needs(&["list", "create", "patch", "delete"], TARGET_GROUPS)
            .needs(&["list", "patch", "delete"], LISTENERS)
            .needs(&["list", "patch", "delete"], BINDINGS)
    }

    fn update<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(self.reconcile(admission))
    }
}

impl Nlb {
    pub(super) fn new(ledger_namespace: &str, ports: RangeInclusive<u16>) -> Self {
        Self { ledger_namespace: ledger_namespace.to_owned(), ports }
    }

    async fn reconcile(&self, admission: &Admission<'_>) -> Result<Edits, PluginError> {
        let pod = admission.pod;
        let Some(addresses) = status::read(pod)? else { return Ok(Edits::reset()) };
        let parameters = &Parameters::parse(&admission.conf);

        // The review that makes a pod's Service also gives it addresses, unless it is disabled.
        let is_new =
            addresses.external.is_empty() && !parameters.is_fixed && !pod.is_network_disabled();
        let (service, change) = self.current_service(admission, parameters, is_new).await?;
        TargetGroups { admission, parameters, service: &service, change }.reconcile().await?;

        if pod.is_network_disabled() {
            return Ok(match change {
                ServiceChange::Unchanged => Edits::default(),
                ServiceChange::Created | ServiceChange::Updated => Edits::mark(State::NotReady),
            });
        }
        let in_place_update = admission.allow_not_ready(from_ref(&service), Serves::OnePod).await?;
        let outside = Address::end_point(&end_point(service.metadata.annotation(ARN)));
        Ok(Edits { in_place_update, ..StatusEdit::Ready(service.addresses(pod, &outside)).into() })
    }

    /// The pod's Service, once it is up to date. That of a new pod is created without looking for
    /// one first, which saves a call.
    async fn current_service(
        &self,
        admission: &Admission<'_>,
        parameters: &Parameters<'_>,
        is_new: bool,
    ) -> Result<(Service, ServiceChange), PluginError> {
        let mut refusal = None;
        if is_new {
            match self.write_service(admission, parameters, None).await {
                Ok(service) => return Ok((service, ServiceChange::Created)),
                Err(error) if error.is_conflict() => {}
                Err(error) => refusal = Some(error),
            }
        }
        let name = &admission.pod.metadata.name;
        let stored = Service::named(admission, name, CONFIG_HASH, &parameters.hash()).await?;
        let (old, change) = match (stored, refusal) {
            (Stored::Current(service), _) => return Ok((service, ServiceChange::Unchanged)),
            (Stored::Missing, Some(error)) => return Err(error),
            (Stored::Missing, None) => (None, ServiceChange::Created),
            (Stored::Outdated(old), _) => (Some(old), ServiceChange::Updated),
        };
        Ok((self.write_service(admission, parameters, old.as_ref()).await?, change))
    }

    /// Chooses a load balancer and its port for each target, and stores the Service with them. A
    /// `stored` Service keeps its load balancer and its ports where it can.
    async fn write_service(
        &self,
        admission: &Admission<'_>,
        parameters: &Parameters<'_>,
        stored: Option<&Service>,
    ) -> Result<Service, PluginError> {
        admission.confirm_not_terminating().await?;
        let (pod, targets) = (admission.claimant(), &parameters.targets);
        let on = |arn| stored.filter(|service| service.metadata.annotation(ARN) == arn);
        let mut arns = parameters.arns.clone();
        arns.sort_by_key(|&arn| on(arn).is_none());
        for arn in arns {
            let pool = Pool::whole(&self.ledger_namespace, arn, self.ports.clone());
            let kept = on(arn).map_or(&[][..], |service| &service.spec.ports);
            let wanted = Wanted { targets, stored: kept, is_fixed: parameters.is_fixed };
            if let Some(ports) = admission.ports_on(&pool, &LoadBalancer { arn }, wanted).await? {
                let manifest = service(admission.pod, parameters, arn, &ports);
                return admission
                    .create_or_patch(SERVICES, stored.map(AsRef::as_ref), manifest)
                    .await;
            }
        }
        let message = format!("no NLB has {} enough available ports for {pod}", targets.len());
        Err(PluginError::Refused(Reason::ApiCall, message))
    }
}

fn service(pod: &Pod, parameters: &Parameters, arn: &str, ports: &[u16]) -> Manifest {
    let ports = parameters.targets.iter().zip(ports).map(|(it, &port)| port_to(it, port.into()));
    // The ARN and the hash override the user's annotations: a Service that named another load
    // balancer would have its ports swept.
    let mut annotations = parameters.annotations.clone();
    annotations.insert(ARN.to_owned(), arn.to_owned());
    annotations.insert(CONFIG_HASH.to_owned(), parameters.hash());
    Manifest {
        name: pod.metadata.name.clone(),
        labels: labels(pod),
        annotations,
        spec: json!({
            "type": "ClusterIP",
            "selector": {POD_NAME: pod.metadata.name},
            "ports": ports.collect::<Vec<_>>(),
        }),
        is_fixed: parameters.is_fixed,
    }
}

/// The DNS name of a load balancer, or empty if this is no ARN.
fn end_point(arn: &str) -> String {
    let [_, _, _, region, _, resource] = arn.split(':').collect::<Vec<_>>()[..] else {
        return String::new();
    };
    let name = resource.strip_prefix("loadbalancer/net/").unwrap_or(resource).replace('/', "-");
    format!("{name}.elb.{region}.amazonaws.com")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_arn_has_an_end_point() {
        let arn = "arn:aws:elasticloadbalancing:eu-west-1:1:loadbalancer/net/game/01ab";
        assert_eq!(end_point(arn), "game-01ab.elb.eu-west-1.amazonaws.com");
        assert_eq!(end_point("game"), "");
    }
}
