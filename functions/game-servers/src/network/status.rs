//! The network status: an annotation that the controller copies to the GameServer.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::PluginError;
use crate::objects::Pod;

pub(crate) const ANNOTATION: &str = "game.kruise.io/network-status";

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) enum State {
    Ready,
    NotReady,
    Waiting,
}

#[derive(Debug)]
pub(crate) enum StatusEdit {
    Reset,
    Mark(State),
    Ready(Addresses),
    /// Sets the addresses, and keeps the state.
    Incomplete(Addresses),
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Addresses {
    #[serde(rename = "internalAddresses", skip_serializing_if = "Vec::is_empty")]
    pub(crate) internal: Vec<Address>,
    #[serde(rename = "externalAddresses", skip_serializing_if = "Vec::is_empty")]
    pub(crate) external: Vec<Address>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Address {
    ip: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ports: Vec<Port>,
    #[serde(skip_serializing_if = "String::is_empty")]
    end_point: String,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(crate) struct Port {
    pub(crate) name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) protocol: String,
    /// A number or a name.
    pub(crate) port: Value,
}

impl Address {
    pub(crate) fn ip(ip: &str) -> Self {
        Self { ip: ip.to_owned(), ..Self::default() }
    }

    pub(crate) fn end_point(host: &str) -> Self {
        Self::default().at(host)
    }

    pub(crate) fn at(self, end_point: &str) -> Self {
        Self { end_point: end_point.to_owned(), ..self }
    }

    pub(crate) fn with(&self, ports: Vec<Port>) -> Self {
        Self { ports, ..self.clone() }
    }
}

impl Addresses {
    /// One internal and one external IP, without ports.
    pub(crate) fn of_ips(internal: &str, external: &str) -> Self {
        Self { internal: vec![Address::ip(internal)], external: vec![Address::ip(external)] }
    }

    /// Adds an internal and an external address, each with this one port under its own number.
    pub(crate) fn add_port(&mut self, name: &str, protocol: &str, ends: [(&Address, Value); 2]) {
        let [internal, external] = ends.map(|(address, port)| {
            address.with(vec![Port { name: name.to_owned(), protocol: protocol.to_owned(), port }])
        });
        self.internal.push(internal);
        self.external.push(external);
    }

    pub(crate) fn append(mut self, more: Self) -> Self {
        self.internal.extend(more.internal);
        self.external.extend(more.external);
        self
    }
}

/// The addresses in the pod's status, or `None` if it has no status.
pub(crate) fn read(pod: &Pod) -> Result<Option<Addresses>, PluginError> {
    let text = pod.metadata.annotation(ANNOTATION);
    let addresses = (!text.is_empty()).then(|| serde_json::from_str(text)).transpose();
    addresses.map_err(|_| {
        PluginError::internal(format!("the annotation {ANNOTATION} is not a network status"))
    })
}

fn state(pod: &Pod) -> Option<State> {
    let status: Value = serde_json::from_str(pod.metadata.annotation(ANNOTATION)).ok()?;
    State::deserialize(&status["currentNetworkState"]).ok()
}

/// Whether the pod has a status that can be read.
pub(crate) fn is_present(pod: &Pod) -> bool {
    matches!(read(pod), Ok(Some(_)))
}

impl StatusEdit {
    /// The new annotation, with its fields in upstream's order.
    pub(crate) fn render(self, pod: &Pod) -> String {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Status {
            #[serde(flatten)]
            addresses: Addresses,
            current_network_state: State,
            create_time: (),
            last_transition_time: (),
        }
        let (addresses, current_network_state) = match self {
            Self::Reset => (Addresses::default(), State::NotReady),
            Self::Mark(state) => (read(pod).ok().flatten().unwrap_or_default(), state),
            Self::Ready(addresses) => (addresses, State::Ready),
            Self::Incomplete(addresses) => (addresses, state(pod).unwrap_or(State::Waiting)),
        };
        let status =
            Status { addresses, current_network_state, create_time: (), last_transition_time: () };
        serde_json::to_string(&status).expect("a status is strings and numbers")
    }
}
