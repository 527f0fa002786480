//! Views of the objects that several parts read, and OpenKruiseGame's keys on them.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use shared::cluster::Resource;
use shared::view::Metadata;
use shared::work;

use crate::conf::{Conf, parse_bool};

pub(crate) const GAME_SERVERS: Resource = Resource::new(GROUP, "v1alpha1", "gameservers");
pub(crate) const SETS: Resource = Resource::new(GROUP, "v1alpha1", "gameserversets");
pub(crate) const NODES: Resource = Resource::new("", "v1", "nodes");

const GROUP: &str = "game.kruise.io";
pub(crate) const API_VERSION: &str = "game.kruise.io/v1alpha1";
pub(crate) const SET_KIND: &str = "GameServerSet";

pub(crate) const SET_LABEL: &str = "game.kruise.io/owner-gss";
pub(crate) const NETWORK_TYPE: &str = "game.kruise.io/network-type";
const NETWORK_CONF: &str = "game.kruise.io/network-conf";
const NETWORK_DISABLED: &str = "game.kruise.io/network-disabled";
const LIFECYCLE_STATE: &str = "lifecycle.apps.kruise.io/state";

shared::view! {
    /// An object of any kind.
    pub(crate) struct Object {
        pub(crate) metadata: Metadata,
        pub(crate) spec: Value,
        pub(crate) status: Value,
    }

    pub(crate) struct Pod {
        pub(crate) metadata: Metadata,
        pub(crate) spec: PodSpec,
        pub(crate) status: PodStatus,
    }

    pub(crate) struct PodSpec {
        pub(crate) node_name: String,
        pub(crate) containers: Vec<Container>,
    }

    pub(crate) struct Container {
        pub(crate) name: String,
        pub(crate) image: String,
        pub(crate) ports: Vec<ContainerPort>,
    }

    pub(crate) struct ContainerPort {
        pub(crate) container_port: i64,
        pub(crate) host_port: u16,
        pub(crate) protocol: String,
    }

    pub(crate) struct PodStatus {
        #[serde(rename = "podIP")]
        pub(crate) pod_ip: String,
        pub(crate) container_statuses: Vec<Container>,
        conditions: Vec<Condition>,
    }

    struct Condition {
        r#type: String,
        status: String,
    }

    pub(crate) struct Set {
        pub(crate) metadata: Metadata,
        pub(crate) spec: SetSpec,
        pub(crate) status: SetStatus,
    }

    pub(crate) struct SetStatus {
        pub(crate) replicas: i64,
        pub(crate) updated_replicas: i64,
    }

    pub(crate) struct SetSpec {
        pub(crate) network: Option<Network>,
        pub(crate) game_server_template: Template,
        pub(crate) reserve_game_server_ids: Vec<ReservedIds>,
    }

    pub(crate) struct Network {
        pub(crate) network_type: String,
        pub(crate) network_conf: Conf,
    }

    pub(crate) struct Template {
        pub(crate) spec: PodSpec,
    }

    pub(crate) struct GameServer {
        pub(crate) spec: GameServerSpec,
    }

    pub(crate) struct GameServerSpec {
        pub(crate) network_disabled: bool,
        pub(crate) containers: Vec<Value>,
    }
}

#[derive(Debug, serde::Deserialize)]
#[serde(untagged)]
pub(crate) enum ReservedIds {
    One(i64),
    Range(String),
}

impl AsRef<Metadata> for Object {
    fn as_ref(&self) -> &Metadata {
        &self.metadata
    }
}

impl Pod {
    /// `<namespace>/<name>`.
    pub(crate) fn key(&self) -> String {
        format!("{}/{}", self.metadata.namespace, self.metadata.name)
    }

    pub(crate) fn set_name(&self) -> &str {
        self.metadata.label(SET_LABEL)
    }

    /// The integer after the name's last hyphen, or 0.
    pub(crate) fn ordinal(&self) -> u64 {
        self.metadata.name.rsplit('-').next().and_then(|last| last.parse().ok()).unwrap_or(0)
    }

    pub(crate) fn network_type(&self) -> &str {
        self.metadata.annotation(NETWORK_TYPE)
    }

    pub(crate) fn network_conf(&self) -> &str {
        self.metadata.annotations.get(NETWORK_CONF).map_or("null", String::as_str)
    }

    pub(crate) fn is_network_disabled(&self) -> bool {
        parse_bool(self.metadata.label(NETWORK_DISABLED)).unwrap_or(false)
    }

    /// Where OpenKruise says the pod is in an update or a deletion.
    pub(crate) fn lifecycle_state(&self) -> &str {
        self.metadata.label(LIFECYCLE_STATE)
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.status.conditions.iter().any(|it| it.r#type == "Ready" && it.status == "True")
    }

    /// Whether it has a Ready condition that is true or unknown.
    pub(crate) fn may_be_ready(&self) -> bool {
        self.status.conditions.iter().any(|it| it.r#type == "Ready" && it.status != "False")
    }

    pub(crate) fn host_ports(&self) -> impl Iterator<Item = u16> {
        let ports = self.spec.containers.iter().flat_map(|container| &container.ports);
        ports.map(|port| port.host_port).filter(|&port| port != 0)
    }
}

/// The `apiVersion` of a custom resource's objects.
pub(crate) fn api_version(resource: Resource) -> String {
    format!("{}/{}", resource.group, resource.version)
}

/// The index of the first container of each name.
pub(crate) fn index_by_name(containers: &[Container]) -> HashMap<&str, usize> {
    work::count(containers.len());
    containers.iter().enumerate().rev().map(|(index, it)| (it.name.as_str(), index)).collect()
}

/// The uid of an object's controller, if the controller is of this kind.
pub(crate) fn controller_uid<'a>(object: &'a Metadata, kind: &str) -> Option<&'a str> {
    object.controller().filter(|owner| owner.kind() == kind).map(|owner| owner.uid.as_str())
}

/// Why one of a review's objects cannot be read, in upstream's words.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DecodeError {
    #[error("there is no content to decode")]
    Missing,
    #[error("failed to decode the {noun}: {source}")]
    Malformed { noun: &'static str, source: serde_json::Error },
}

/// Reads one of a review's objects. `noun` names it in the error.
pub(crate) fn decode<T: DeserializeOwned>(
    object: Option<&RawValue>,
    noun: &'static str,
) -> Result<T, DecodeError> {
    let object = object.ok_or(DecodeError::Missing)?;
    serde_json::from_str(object.get()).map_err(|source| DecodeError::Malformed { noun, source })
}
