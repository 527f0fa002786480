//! `Kubernetes-NodePort`: a NodePort Service for each pod.

use std::slice::from_ref;

use serde_json::{Value, json};
use shared::description::Description;
use shared::quote::Quoted;

use crate::conf::{Conf, Target, parse_bool};
use crate::hash::GoStruct;
use crate::network::service::{POD_NAME, SERVICE_HASH, SERVICES, Service, port_to};
use crate::network::status::{self, Address, State, StatusEdit};
use crate::network::{
    Admission, Edits, Manifest, Plugin, PluginError, PluginFuture, Serves, Stored,
};
use crate::objects::{NODES, Pod, controller_uid};

/// Takes the place of the selector's key, so that the Service selects nothing.
const DISABLED_SELECTOR: &str = "game.kruise.io/svc-selector-disabled";

pub(super) struct NodePort;

struct Parameters {
    targets: Vec<Target>,
    is_fixed: bool,
}

impl Plugin for NodePort {
    fn name(&self) -> &'static str {
        "Kubernetes-NodePort"
    }

    fn is_in_first_release(&self) -> bool {
        true
    }

    fn describe(&self, description: Description) -> Description {
        description.needs(&["get", "create", "patch", "delete"], SERVICES).needs(&["get"], NODES)
    }

    fn update<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(reconcile(admission))
    }

    fn delete<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(remove_service(admission))
    }
}

async fn reconcile(admission: &Admission<'_>) -> Result<Edits, PluginError> {
    let (pod, parameters) = (admission.pod, Parameters::parse(&admission.conf)?);
    match (pod.spec.node_name.is_empty(), status::is_present(pod)) {
        (true, true) => return Ok(Edits::mark(State::Waiting)),
        (true, false) => return Ok(Edits::default()),
        (false, false) => return Ok(Edits::reset()),
        (false, true) => {}
    }

    let stored =
        Service::named(admission, &pod.metadata.name, SERVICE_HASH, &parameters.hash()).await?;
    let is_changed = !stored.is_current();
    let mut service = match stored {
        Stored::Current(service) => service,
        Stored::Outdated(Service { metadata, .. }) => {
            admission.create_or_patch(SERVICES, Some(&metadata), parameters.manifest(pod)).await?
        }
        Stored::Missing => {
            let mut manifest = parameters.manifest(pod);
            // In a new object, a null would become an empty string.
            manifest.spec["selector"] = json!({selector_keys(pod).wanted: pod.metadata.name});
            admission.create_or_patch(SERVICES, None, manifest).await?
        }
    };
    if service.spec.selector.contains_key(selector_keys(pod).unwanted) {
        let patch = json!({"spec": {"selector": selector_patch(pod)}});
        service = admission.patch_and_read(SERVICES, &service.metadata, patch).await?;
    }
    let in_place_update = admission.allow_not_ready(from_ref(&service), Serves::OnePod).await?;

    let not_ready = StatusEdit::Mark(State::NotReady);
    let is_reachable =
        !pod.status.pod_ip.is_empty() && service.spec.ports.iter().all(|port| port.node_port != 0);
    let status = match admission.node_address().await? {
        None => is_changed.then_some(not_ready),
        Some(_) if !is_reachable => Some(not_ready),
        Some(node) => {
            Some(StatusEdit::Ready(service.addresses_by(pod, &Address::ip(&node), |port| {
                (port.target_name(), port.node_port)
            })))
        }
    };
    Ok(Edits { status, in_place_update, ..Edits::default() })
}

/// Frees the node ports ahead of garbage collection. A fixed Service is the set's, and stays.
async fn remove_service(admission: &Admission<'_>) -> Result<Edits, PluginError> {
    let pod = &admission.pod.metadata;
    if pod.is_terminating()
        && let Some(service) = admission.get_by_pod_name::<Service>(SERVICES).await?
        && controller_uid(&service.metadata, "Pod") == Some(&pod.uid)
        && admission.confirm().await?.metadata.is_terminating()
    {
        admission.delete(SERVICES, &service.metadata).await?;
    }
    Ok(Edits::default())
}

/// The key that a Service's selector should have, and the one that it should not.
struct SelectorKeys {
    wanted: &'static str,
    unwanted: &'static str,
}

fn selector_keys(pod: &Pod) -> SelectorKeys {
    match pod.is_network_disabled() {
        true => SelectorKeys { wanted: DISABLED_SELECTOR, unwanted: POD_NAME },
        false => SelectorKeys { wanted: POD_NAME, unwanted: DISABLED_SELECTOR },
    }
}

fn selector_patch(pod: &Pod) -> Value {
    let SelectorKeys { wanted, unwanted } = selector_keys(pod);
    json!({wanted: pod.metadata.name, unwanted: null})
}

impl Parameters {
    fn parse(conf: &Conf) -> Result<Self, PluginError> {
        let mut is_fixed = false;
        for value in conf.all("Fixed") {
            is_fixed = parse_bool(value).ok_or_else(|| {
                let message =
                    format!("strconv.ParseBool: parsing {}: invalid syntax", Quoted(value));
                PluginError::parameter(message)
            })?;
        }
        Ok(Self { targets: Target::list(conf.last("PortProtocols").unwrap_or_default()), is_fixed })
    }

    fn hash(&self) -> String {
        // Without ports there is no Service, so it does not matter that Go has two empty slices.
        let targets = Some(&self.targets[..]).filter(|targets| !targets.is_empty());
        let go = GoStruct::new("kubernetes.nodePortConfig").targets("ports", targets);
        go.bool("isFixed", self.is_fixed).hash()
    }

    /// An apiserver keeps the node port of a port whose name stays.
    fn manifest(&self, pod: &Pod) -> Manifest {
        let ports: Vec<_> = self.targets.iter().map(|it| port_to(it, it.port)).collect();
        Manifest {
            name: pod.metadata.name.clone(),
            labels: [].into(),
            annotations: [(SERVICE_HASH.to_owned(), self.hash())].into(),
            spec: json!({"type": "NodePort", "selector": selector_patch(pod), "ports": ports}),
            is_fixed: self.is_fixed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_upstreams() {
        let conf = Conf::of(&[("PortProtocols", "1"), ("PortProtocols", "80,7777/UDP")]);
        assert_eq!(Parameters::parse(&conf).unwrap().hash(), "324288360");
    }
}
