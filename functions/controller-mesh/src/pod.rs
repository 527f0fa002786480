//! The labels of controller-mesh, and the parts of a pod that it reads.

use serde_json::{Value, json};
use shared::patch::{Edit, WrongShape, items};
use shared::view::Metadata;

pub(crate) const ENABLE_PROXY: &str = "ctrlmesh.kusionstack.io/enable-proxy";
const ENABLE_IPTABLES: &str = "ctrlmesh.kusionstack.io/enable-iptables";
pub(crate) const DISABLE_ARG: &str = "ctrlmesh.kusionstack.io/disable-fake-kubeconfig-arg";
pub(crate) const DISABLE_ENV: &str = "ctrlmesh.kusionstack.io/disable-fake-kubeconfig-env";
pub(crate) const KUBECONFIG_VOLUME: &str = "ctrlmesh.kusionstack.io/kubeconfig-volume";
/// The manager sees no object that lacks this label.
pub(crate) const WATCHING: &str = "ctrlmesh.kusionstack.io/watching";
/// Names the pod's ShardingConfig. The manager routes by this label.
pub(crate) const INJECTED: &str = "ctrlmesh.kusionstack.io/sharding-config-injected";

pub(crate) const PROXY: &str = "ctrlmesh-proxy";
pub(crate) const INIT: &str = "ctrlmesh-init";

/// Where the apps find their fake kubeconfig, and the proxy its real one.
pub(crate) const KUBECONFIG_FOLDER: &str = "/etc/kubernetes/kubeconfig";

pub(crate) const CONTAINERS: &[&str] = &["spec", "containers"];
pub(crate) const VOLUMES: &[&str] = &["spec", "volumes"];

shared::view! {
    pub(crate) struct Pod {
        pub(crate) metadata: Metadata,
    }
}

/// How the apps' API calls reach the proxy.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Routing {
    FakeKubeconfig,
    Iptables,
}

impl Routing {
    pub(crate) fn of(pod: &Metadata) -> Self {
        if pod.label(ENABLE_IPTABLES) == "true" { Self::Iptables } else { Self::FakeKubeconfig }
    }
}

/// An item of a container's `env`, with a literal value.
pub(crate) fn env_var(name: &str, value: &str) -> Value {
    json!({"name": name, "value": value})
}

/// The apps: the pod's own containers, without the proxy.
pub(crate) fn apps(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["spec"]["containers"]).iter().filter(|container| container["name"] != PROXY)
}

pub(crate) fn apps_mut(pod: &mut Value) -> Result<impl Iterator<Item = &mut Value>, WrongShape> {
    Ok(pod.list_at(CONTAINERS)?.iter_mut().filter(|container| container["name"] != PROXY))
}
