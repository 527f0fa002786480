//! `AlibabaCloud-AutoNLBs`: the cloud makes an NLB for each Service, which has the ports of many pods.
//!
//! A Service selects the whole set. Each of its ports leads to a named port that only one pod has.

use std::collections::HashMap;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use shared::description::Description;
use shared::view::StringMap;

use super::auto_parameters::{Parameters, balancer_name, is_intranet};
use super::keys::{annotation, without_proxy};
use crate::conf::Target;
use crate::network::service::{SERVICES, Service};
use crate::network::status::{self, Address, Addresses, Port, State, StatusEdit};
use crate::network::{Admission, Edits, Manifest, Plugin, PluginError, PluginFuture};
use crate::objects::{Pod, SET_LABEL};
use crate::shapes::by_ordinal::Ahead;
use crate::shapes::readiness_gate;

pub(super) struct AutoNlbs;

impl Plugin for AutoNlbs {
    fn name(&self) -> &'static str {
        "AlibabaCloud-AutoNLBs"
    }

    fn describe(&self, description: Description) -> Description {
        description.needs(&["get", "create"], SERVICES)
    }

    fn create<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(async {
            let (pod, parameters) = (admission.pod, parse(admission)?);
            let ports = parameters.targets.iter().flat_map(|target| {
                named_ports(pod.ordinal(), target).map(|(name, protocol)| {
                    json!({"name": name, "containerPort": target.port, "protocol": protocol})
                })
            });
            let balancer = parameters.layout.balancer_of(pod.ordinal());
            // No valid label is longer, and this one is copied for each line.
            let set = format!("{:.63}", pod.set_name());
            let gate = |line: &&str| readiness_gate(&balancer_name(&set, line, balancer));
            Ok(Edits {
                first_container_ports: Some(ports.collect()),
                readiness_gates: parameters.lines.iter().map(gate).collect(),
                ..Edits::default()
            })
        })
    }

    fn update<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(reconcile(admission))
    }
}

fn parse<'a>(admission: &'a Admission) -> Result<Parameters<'a>, PluginError> {
    let parameters = Parameters::parse(&admission.conf)?;
    // A Service has every port of the range, so a wider one could fill the memory.
    let (min, max) = parameters.ports.clone().into_inner();
    if min < 1 || max > u16::MAX.into() {
        return Err(PluginError::parameter(format!("invalid MinPort {min} and MaxPort {max}")));
    }
    // A protocol is copied for each port, so one longer than any valid one could fill the memory.
    if let Some(Target { protocol, .. }) =
        parameters.targets.iter().find(|it| it.protocol.len() > "TCPUDP".len())
    {
        return Err(PluginError::parameter(format!(
            "invalid PortProtocols, which has the protocol {protocol}"
        )));
    }
    Ok(parameters)
}

async fn reconcile(admission: &Admission<'_>) -> Result<Edits, PluginError> {
    let (pod, parameters) = (admission.pod, &parse(admission)?);
    if !status::is_present(pod) {
        return Ok(Edits::reset());
    }
    let (own, mut services) = (parameters.layout.balancer_of(pod.ordinal()), Vec::new());
    for line in &parameters.lines {
        let name = balancer_name(pod.set_name(), line, own);
        services.push(match admission.get_named::<Service>(SERVICES, &name).await? {
            None => create(admission, parameters, line, own).await?,
            Some(it) if it.metadata.is_terminating() => return Err(PluginError::AwaitingDeletion),
            Some(service) => service,
        });
    }
    let status = ready(pod, parameters, &services).unwrap_or(StatusEdit::Mark(State::NotReady));
    Ok(Edits { warning: create_others(admission, parameters, own).await, ..status.into() })
}

/// Creates the reserve and then any earlier balancer that is missing. Returns a warning.
async fn create_others(
    admission: &Admission<'_>,
    parameters: &Parameters<'_>,
    own: u64,
) -> Option<String> {
    let mut ahead = Ahead::new(admission);
    let last = *parameters.balancers_for(admission.pod.ordinal()).end();
    for balancer in (own..=last).skip(1).chain((0..own).rev()) {
        for line in &parameters.lines {
            if !ahead.may_go_on() {
                return ahead.warning;
            }
            let name = balancer_name(admission.pod.set_name(), line, balancer);
            match admission.get_named::<IgnoredAny>(SERVICES, &name).await {
                Ok(Some(IgnoredAny)) => {}
                Ok(None) => drop(ahead.record(create(admission, parameters, line, balancer).await)),
                Err(error) => drop(ahead.record::<()>(Err(error.into()))),
            }
        }
    }
    ahead.warning
}

async fn create(
    admission: &Admission<'_>,
    parameters: &Parameters<'_>,
    line: &str,
    balancer: u64,
) -> Result<Service, PluginError> {
    // Without its set, a Service of many pods would go with the one that made it.
    let set = &admission.set().await?.metadata.name;
    let Parameters { layout, targets, .. } = parameters;
    let slots =
        layout.ordinals_on(balancer).flat_map(|it| targets.iter().map(move |target| (it, target)));
    let ports = slots.zip(layout.counted_ports()).flat_map(|((ordinal, target), number)| {
        named_ports(ordinal, target).map(move |(name, protocol)| {
            json!({"name": name, "port": number, "targetPort": name, "protocol": protocol})
        })
    });
    let mut spec = parameters.exposure.spec(false, None);
    spec["selector"] = json!({SET_LABEL: set});
    spec["ports"] = ports.collect::<Value>();
    let mut annotations: StringMap = parameters.health.annotations().collect();
    annotations.extend([annotation("zone-maps", parameters.zone_maps)]);
    annotations.extend(is_intranet(line).then(|| annotation("address-type", "intranet")));
    let name = balancer_name(set, line, balancer);
    let manifest = Manifest { name, labels: without_proxy(), annotations, spec, is_fixed: true };
    admission.create_or_patch(SERVICES, None, manifest).await
}

/// The name and protocol of each port that a pod has for one target.
fn named_ports(ordinal: u64, target: &Target) -> impl Iterator<Item = (String, &str)> {
    let name =
        move |protocol: &str| format!("{}-{ordinal}-{}", protocol.to_lowercase(), target.port);
    target.protocols().into_iter().map(move |protocol| (name(protocol), protocol))
}

/// `None` until the pod and all of its Services are ready.
fn ready(pod: &Pod, parameters: &Parameters, services: &[Service]) -> Option<StatusEdit> {
    let host =
        |(service, line): (&Service, &&str)| Some(service.ingress().first()?.end_point(line));
    let hosts: Vec<_> = services.iter().zip(&parameters.lines).map(host).collect::<Option<_>>()?;
    let last = services.last().filter(|_| pod.may_be_ready())?;
    let numbers: HashMap<_, _> = last.spec.ports.iter().map(|it| (&it.name, it.port)).collect();
    let (mut inside, mut outside) = (Vec::new(), Vec::new());
    for target in &parameters.targets {
        for (name, protocol) in named_ports(pod.ordinal(), target) {
            let port = |port| Port { name: name.clone(), protocol: protocol.to_owned(), port };
            inside.push(port(target.port.into()));
            outside.extend(numbers.get(&name).map(|&number| port(number.into())));
        }
    }
    Some(StatusEdit::Ready(Addresses {
        internal: vec![Address::ip(&pod.status.pod_ip).with(inside)],
        external: vec![Address::end_point(&hosts.join(",")).with(outside)],
    }))
}
