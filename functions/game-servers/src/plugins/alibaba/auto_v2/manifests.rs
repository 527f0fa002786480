//! The objects that a set's parameters call for. Each stage waits for the cloud to finish the one
//! before: EIPs, then their NLB, then its Services.

use serde_json::{Value, json};
use shared::cluster::Resource;
use shared::view::{Metadata, StringMap};
use shared::work;

use super::owners::reference;
use super::stored::{EIP_POOL, EIPS, NLB_POOL, NLBS, StoredObjects};
use super::zones::Zones;
use crate::network::service::{CONFIG_HASH, POD_NAME, port_to};
use crate::network::{Manifest, PluginError};
use crate::objects::{API_VERSION, SET_KIND, SET_LABEL, api_version};
use crate::plugins::alibaba::auto_parameters::{Parameters, balancer_name, is_intranet};
use crate::plugins::alibaba::keys::{ID, override_listeners, without_proxy};

pub(super) struct Manifests<'a> {
    pub(super) set: &'a Metadata,
    pub(super) parameters: &'a Parameters<'a>,
    pub(super) zones: &'a Zones<'a>,
    /// Whether NLBs and EIPs outlive the set.
    pub(super) is_retained: bool,
}

impl Manifests<'_> {
    /// The EIPs of one balancer that are missing, or its NLB if that is next.
    pub(super) fn missing(
        &self,
        stored: &StoredObjects,
        line: &str,
        balancer: u64,
    ) -> impl Iterator<Item = (Resource, Value)> {
        let zones = 0..self.zones.switches.len();
        let missing =
            zones.filter(move |&it| !stored.eips.contains_key(&self.eip_name(line, balancer, it)));
        let eips = missing.map(move |zone| (EIPS, self.eip(line, balancer, zone)));
        eips.chain(self.nlb(stored, line, balancer).map(|nlb| (NLBS, nlb)))
    }

    fn eip_name(&self, line: &str, balancer: u64, zone: usize) -> String {
        work::count(1);
        format!("{}-eip-{}-{balancer}-z{zone}", self.set.name, line.to_lowercase())
    }

    fn eip(&self, line: &str, balancer: u64, zone: usize) -> Value {
        let (name, set) = (self.eip_name(line, balancer, zone), &self.set.name);
        let has_one_carrier = ["ChinaTelecom", "ChinaMobile", "ChinaUnicom"].contains(&line);
        let mut spec = json!({
            "name": name,
            "bandwidth": "5",
            "isp": line,
            "releaseStrategy": "OnDelete",
            "description": format!("EIP for GameServerSet {set}, NLB index {balancer}, zone {zone}"),
            "internetChargeType": if has_one_carrier { "PayByBandwidth" } else { "PayByTraffic" },
        });
        if !self.parameters.protections.is_empty() {
            spec["securityProtectionTypes"] = json!(self.parameters.protections);
        }
        let metadata = self.metadata(&name, EIP_POOL, line, &format!("{balancer}-z{zone}"));
        json!({"apiVersion": api_version(EIPS), "kind": "EIP", "metadata": metadata, "spec": spec})
    }

    /// `None` if it exists, or has to wait for an EIP.
    fn nlb(&self, stored: &StoredObjects, line: &str, balancer: u64) -> Option<Value> {
        let name = Some(balancer_name(&self.set.name, line, balancer));
        let name = name.filter(|name| !stored.nlbs.contains_key(name))?;
        let mappings = self.zones.switches.iter().enumerate().map(|(index, (zone, switch))| {
            let eip = stored.allocation_id(&self.eip_name(line, balancer, index))?;
            Some(json!({"zoneId": zone, "vSwitchId": switch, "allocationId": eip}))
        });
        let spec = json!({
            "loadBalancerName": format!("{}-{name}", self.set.namespace),
            "addressType": if is_intranet(line) { "Intranet" } else { "Internet" },
            "addressIpVersion": "ipv4",
            "vpcId": self.zones.vpc,
            "zoneMappings": mappings.collect::<Option<Vec<_>>>()?,
        });
        let metadata = self.metadata(&name, NLB_POOL, line, &balancer.to_string());
        Some(
            json!({"apiVersion": api_version(NLBS), "kind": "NLB", "metadata": metadata, "spec": spec}),
        )
    }

    fn metadata(&self, name: &str, pool: &str, line: &str, index: &str) -> Value {
        let labels =
            [("", "true"), ("-index", index), ("-eip-isp-type", line), ("-gss", &self.set.name)];
        let labels: StringMap = labels.map(|(key, it)| (format!("{pool}{key}"), it.into())).into();
        let owner = reference(API_VERSION, SET_KIND, &self.set.name, &self.set.uid);
        let owners = Vec::from_iter((!self.is_retained).then_some(owner));
        json!({"name": name, "labels": labels, "ownerReferences": owners})
    }

    pub(super) fn service_name(&self, line: &str, ordinal: u64) -> String {
        work::count(1);
        format!("{}-{ordinal}-{}", self.set.name, line.to_lowercase())
    }

    /// The Service of one pod and line, unless it exists or has to wait for its NLB.
    pub(super) fn service(
        &self,
        stored: &StoredObjects,
        line: &str,
        ordinal: u64,
        is_disabled: bool,
    ) -> Option<Result<Manifest, PluginError>> {
        let (set, Parameters { layout, targets, hash, health, .. }) =
            (&self.set.name, self.parameters);
        let name = Some(self.service_name(line, ordinal))
            .filter(|it| !stored.services.contains_key(it))?;
        let id = stored.balancer_id(&balancer_name(set, line, layout.balancer_of(ordinal)))?;
        // Stored Services keep the ports that earlier parameters gave them.
        if let Some(port) = layout.slot_ports(ordinal).find(|&port| stored.has_port(id, port)) {
            return Some(Err(PluginError::parameter(format!(
                "Service {name} would get port {port} of NLB {id}, which a Service from earlier \
                 parameters has: restore those, or delete the set's Services"
            ))));
        }
        let mut spec = self.parameters.exposure.spec(is_disabled, None);
        spec["selector"] = json!({POD_NAME: format!("{set}-{ordinal}")});
        spec["ports"] = targets
            .iter()
            .zip(layout.slot_ports(ordinal))
            .map(|(it, port)| port_to(it, port))
            .collect();
        let own =
            [(ID.into(), id.into()), (CONFIG_HASH.into(), hash.clone()), override_listeners()];
        let labels = without_proxy().into_iter().chain([(SET_LABEL.into(), set.clone())]).collect();
        let annotations = health.annotations().chain(own).collect();
        Some(Ok(Manifest { name, labels, annotations, spec, is_fixed: true }))
    }
}
