//! A LoadBalancer Service for each pod, with ports of its own on a balancer that pods share.
//!
//! Storing a Service is what commits its ports. A pod with several Services takes the ports of the
//! others from the first, so a step that was cut off is finished by the next.

mod network;
mod placement;
mod usage;

use serde_json::json;
use shared::description::Description;

use super::readiness_gate;
use crate::network::service::{CONFIG_HASH, POD_NAME, SERVICES, Service};
use crate::network::status::{self, Address, Addresses, State, StatusEdit};
use crate::network::{
    Admission, Edits, Manifest, Plugin, PluginError, PluginFuture, Serves, Stored,
};
use crate::objects::Pod;
use crate::ports;
use crate::provider::PortRange;
use network::service_name;
pub(crate) use network::{Balancer, Choice, Group, Network, NetworkType, Outside, PortStyle};
use placement::{Balancers, Placement};

pub(crate) struct ServicePerPod(Balancers);

impl Plugin for ServicePerPod {
    fn name(&self) -> &'static str {
        self.0.network_type.name
    }

    fn describe(&self, description: Description) -> Description {
        ports::needs(description, &self.0.ledger_namespace)
            .needs(&["get", "list", "create", "patch"], SERVICES)
    }

    fn create<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(async {
            let (network_type, pod) = (self.0.network_type, admission.pod);
            let mut edits = Edits::default();
            if network_type.has_gates {
                let lines = (network_type.read)(&admission.conf, pod)?.lines().into_iter();
                edits
                    .readiness_gates
                    .extend(lines.map(|it| readiness_gate(&service_name(pod, it))));
            }
            Ok(edits)
        })
    }

    fn update<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(self.reconcile(admission))
    }
}

impl ServicePerPod {
    pub(crate) fn new(
        network_type: &'static NetworkType,
        range: &PortRange,
        ledger_namespace: &str,
    ) -> Self {
        let (range, ledger_namespace) = (range.clone(), ledger_namespace.to_owned());
        Self(Balancers { network_type, range, ledger_namespace })
    }

    async fn reconcile(&self, admission: &Admission<'_>) -> Result<Edits, PluginError> {
        let (network_type, pod) = (self.0.network_type, admission.pod);
        if network_type.needs_readable_status {
            status::read(pod)?;
        }
        if !status::is_present(pod) {
            return Ok(Edits::reset());
        }
        let network = &(network_type.read)(&admission.conf, pod)?;
        let mut stored = Vec::new();
        for line in network.lines() {
            let name = service_name(pod, line);
            stored.push(Service::named(admission, &name, CONFIG_HASH, &network.hash).await?);
        }
        // The ingress of a Service that has just changed may be that of another load balancer.
        let is_changed = !stored.iter().all(Stored::is_current);
        if is_changed {
            self.write_services(admission, network, &mut stored).await?;
        }
        let mut services = Vec::new();
        for service in stored.into_iter().filter_map(Stored::into_inner) {
            services.push(network.exposure.switch(admission, service).await?);
        }

        let waits_for_gates = network_type.has_gates && !pod.may_be_ready();
        if is_changed
            || waits_for_gates
            || services.iter().any(|service| service.ingress().is_empty())
        {
            return Ok(Edits::mark(State::NotReady));
        }
        let in_place_update = admission.allow_not_ready(&services, Serves::OnePod).await?;
        let ready = StatusEdit::Ready(self.addresses(pod, network, &services));
        Ok(Edits { in_place_update, ..ready.into() })
    }

    /// Writes those of the pod's Services, one for each line, that are missing or outdated.
    async fn write_services(
        &self,
        admission: &Admission<'_>,
        network: &Network<'_>,
        stored: &mut [Stored<Service>],
    ) -> Result<(), PluginError> {
        admission.confirm_not_terminating().await?;
        let newest =
            stored.iter().filter(|it| it.is_current()).chain(&*stored).find_map(Stored::get);
        let placement = self.0.place(admission, network, newest).await?;
        for (stored, line) in stored.iter_mut().zip(network.lines()) {
            if !stored.is_current() {
                let old = stored.get();
                let manifest = self.manifest(admission.pod, network, &placement, line, old);
                let written = admission.create_or_patch(SERVICES, old.map(AsRef::as_ref), manifest);
                *stored = Stored::Current(written.await?);
            }
        }
        Ok(())
    }

    fn manifest(
        &self,
        pod: &Pod,
        network: &Network,
        Placement { group, ports }: &Placement,
        line: Option<&str>,
        stored: Option<&Service>,
    ) -> Manifest {
        let id_annotation = self.0.network_type.id_annotation;
        let id = match group {
            Some(group) => group.balancers.iter().find(|it| it.line == line).map(|it| it.id),
            None => stored
                .filter(|service| network.is_made_by_cloud(service))
                .and_then(|service| service.metadata.annotations.get(id_annotation))
                .map(String::as_str),
        };
        // These override the user's annotations: a Service that named another load balancer would
        // have its ports swept.
        let own = id.map(|id| (id_annotation, id.to_owned())).into_iter();
        let own = own
            .chain([(CONFIG_HASH, network.hash.clone())])
            .chain(network.group_annotation.as_ref().zip(*group).map(|(of, group)| of(group)));
        let mut annotations = network.annotations.clone();
        annotations.extend(own.map(|(key, value)| (key.to_owned(), value)));

        let mut spec = network.exposure.spec(pod.is_network_disabled(), stored);
        spec["selector"] = json!({POD_NAME: pod.metadata.name});
        spec["ports"] = network.service_ports(ports).into();
        if let Some(publishes) = network.publishes_not_ready {
            spec["publishNotReadyAddresses"] = publishes.into();
        }
        let (name, labels) = (service_name(pod, line), network.labels.clone());
        Manifest { name, labels, annotations, spec, is_fixed: network.is_fixed }
    }

    /// There is at least one Service, and each has an ingress.
    fn addresses(&self, pod: &Pod, network: &Network, services: &[Service]) -> Addresses {
        let (service, first) = (&services[0], &services[0].ingress()[0]);
        match network.outside {
            Outside::FirstIp => service.addresses(pod, &Address::ip(&first.ip)),
            Outside::FirstIpAndHost => {
                service.addresses(pod, &Address::ip(&first.ip).at(&first.hostname))
            }
            Outside::EveryIp => {
                let of = |ip| service.addresses(pod, &Address::ip(ip));
                let external = service.ingress().iter().flat_map(|it| of(&it.ip).external);
                Addresses { external: external.collect(), ..of(&first.ip) }
            }
            Outside::EveryLine => {
                // Each group may list its lines in an order of its own.
                let mut lines: Vec<_> = services.iter().zip(network.lines()).collect();
                if let Some(group) = network.groups.iter().find(|it| self.0.holds(it, service)) {
                    lines.sort_by_cached_key(|(_, line)| {
                        group.balancers.iter().position(|it| it.line == *line)
                    });
                }
                let host = |(service, line): &(&Service, Option<&str>)| {
                    service.ingress()[0].end_point(line.unwrap_or_default())
                };
                let hosts: Vec<_> = lines.iter().map(host).collect();
                let (last, _) = lines[lines.len() - 1];
                let outside = Address::ip(&last.ingress()[0].ip).at(&hosts.join(","));
                last.addresses_by(pod, &outside, |port| (port.name.clone(), port.port))
            }
        }
    }
}
