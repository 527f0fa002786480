//! `AmazonWebServices-NLB`: ports on shared load balancers, through custom resources.
//!
//! Storing the Service is what commits a pod's ports. Everything else is derived from the stored
//! Service, so a step that was cut off is finished by the next.

mod keys;
mod parameters;
mod target_groups;
mod usage;

use std::collections::{HashMap, VecDeque};

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde_json::json;
use shared::description::Description;

use crate::conf::Target;
use crate::network::service::{POD_NAME, SERVICES, Service, ServicePort, port_to};
use crate::network::status::{self, Address, State};
use crate::network::{
    Admission, Edits, Manifest, Plugin, PluginError, PluginFuture, Reason, Stored,
};
use crate::objects::Pod;
use crate::ports::{self, Claim, Pool, Store};
use keys::{ARN, CONFIG_HASH, labels};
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
        let unreadable = |_| {
            let message = format!("the annotation {} is not a network status", status::ANNOTATION);
            PluginError::Refused(Reason::Internal, message)
        };
        if status::read(pod).map_err(unreadable)?.is_none() {
            return Ok(Edits::reset());
        }
        let parameters = &Parameters::parse(&admission.conf);

        let (service, change) =
            match Service::of(admission, CONFIG_HASH, &parameters.hash()).await? {
                Stored::Current(service) => (service, ServiceChange::Unchanged),
                Stored::Outdated(old) => (
                    self.write_service(admission, parameters, Some(&old)).await?,
                    ServiceChange::Updated,
                ),
                Stored::Missing => {
                    (self.write_service(admission, parameters, None).await?, ServiceChange::Created)
                }
            };
        TargetGroups { admission, parameters, service: &service, change }.reconcile().await?;

        if pod.is_network_disabled() {
            return Ok(match change {
                ServiceChange::Unchanged => Edits::default(),
                ServiceChange::Created | ServiceChange::Updated => Edits::mark(State::NotReady),
            });
        }
        let in_place_update = service.allow_not_ready(admission).await?;
        let outside = Address::end_point(&end_point(service.metadata.annotation(ARN)));
        Ok(Edits { in_place_update, ..service.ready(pod, &outside, |port| port.port).into() })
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
        if targets.len() > self.ports.len() {
            // Only ports that the Service keeps from an earlier range can make up for that.
            arns.truncate(1);
        }
        for arn in arns {
            let kept = keep_ports(on(arn).map_or(&[], |service| &service.spec.ports), targets);
            let except: BTreeSet<_> = kept.iter().flatten().copied().collect();
            let count = kept.iter().filter(|port| port.is_none()).count();
            let claim = Claim { pod: &pod, count, except: &except };
            let pool = Pool::whole(&self.ledger_namespace, arn, self.ports.clone());
            let store = Store {
                pool: &pool,
                context: admission.context,
                is_dry_run: admission.is_dry_run(),
            };
            if let Some(claimed) = ports::claim(store, &claim, &LoadBalancer { arn }).await? {
                let mut claimed = claimed.into_iter();
                let ports = kept.into_iter().filter_map(|port| port.or_else(|| claimed.next()));
                let manifest = service(admission.pod, parameters, arn, &ports.collect::<Vec<_>>());
                return admission
                    .create_or_patch(SERVICES, stored.map(AsRef::as_ref), manifest)
                    .await;
            }
        }
        let message = format!("no NLB has {} enough available ports for {pod}", targets.len());
        Err(PluginError::Refused(Reason::ApiCall, message))
    }
}

/// For each target, the port that leads to it now, or else one that is no longer needed.
fn keep_ports(stored: &[ServicePort], targets: &[Target]) -> Vec<Option<u16>> {
    let mut by_target = HashMap::<_, VecDeque<_>>::new();
    for (index, port) in stored.iter().enumerate() {
        by_target.entry(port.target_port.as_i64()).or_default().push_back(index);
    }
    let mut spare: Vec<_> = stored.iter().map(|port| Some(port.port)).collect();
    let take = |target: &Target| spare[by_target.get_mut(&Some(target.port))?.pop_front()?].take();
    let unchanged: Vec<_> = targets.iter().map(take).collect();
    let mut spare = spare.into_iter().flatten();
    unchanged.into_iter().map(|port| port.or_else(|| spare.next())).collect()
}

fn service(pod: &Pod, parameters: &Parameters, arn: &str, ports: &[u16]) -> Manifest {
    let ports = parameters.targets.iter().zip(ports).map(|(it, &port)| port_to(it, port.into()));
    // The ARN and the hash override the user's annotations: a Service that named another load
    // balancer would have its ports swept.
    let mut annotations = parameters.annotations.clone();
    annotations.insert(ARN.to_owned(), arn.to_owned());
    annotations.insert(CONFIG_HASH.to_owned(), parameters.hash());
    Manifest {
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
    fn a_target_keeps_its_port_wherever_it_moves_in_the_list() {
        let stored = json!([{"port": 1, "targetPort": 80}, {"port": 2, "targetPort": 90}]);
        let stored: Vec<ServicePort> = serde_json::from_value(stored).unwrap();
        for (targets, expected) in [
            ("90,80", vec![Some(2), Some(1)]),
            ("70,80,60", vec![Some(2), Some(1), None]),
            ("90/UDP", vec![Some(2)]),
        ] {
            let targets: Vec<_> = targets.split(',').filter_map(Target::parse).collect();
            assert_eq!(keep_ports(&stored, &targets), expected);
        }
    }

    #[test]
    fn only_an_arn_has_an_end_point() {
        let arn = "arn:aws:elasticloadbalancing:eu-west-1:1:loadbalancer/net/game/01ab";
        assert_eq!(end_point(arn), "game-01ab.elb.eu-west-1.amazonaws.com");
        assert_eq!(end_point("game"), "");
    }
}
