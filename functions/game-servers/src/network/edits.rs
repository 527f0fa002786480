//! The changes that a plugin asks for in its pod.

use serde_json::Value;
use shared::view::StringMap;

use super::status::{State, StatusEdit};

/// What a step wants changed in the pod.
#[derive(Debug, Default)]
pub(crate) struct Edits {
    pub(crate) status: Option<StatusEdit>,
    /// `None` leaves an in-place update as blocked or allowed as it is.
    pub(crate) in_place_update: Option<InPlaceUpdate>,
    pub(crate) annotations: StringMap,
    /// A label without a value is removed.
    pub(crate) labels: Vec<(String, Option<String>)>,
    /// Conditions to add, unless the pod has them.
    pub(crate) readiness_gates: Vec<String>,
    pub(crate) container_ports: Vec<AddedPort>,
    /// Ports that replace those of the first container.
    pub(crate) first_container_ports: Option<Vec<Value>>,
    pub(crate) removed_finalizer: Option<&'static str>,
    pub(crate) warning: Option<String>,
}

/// Whether OpenKruise may go on with an in-place update of the pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum InPlaceUpdate {
    Blocked,
    Allowed,
}

/// An item to append to a container's `ports`.
#[derive(Debug)]
pub(crate) struct AddedPort {
    pub(crate) container_index: usize,
    pub(crate) port: Value,
}

impl Edits {
    /// Sets the status to not ready, with no addresses.
    pub(crate) fn reset() -> Self {
        StatusEdit::Reset.into()
    }

    /// Sets the status's state, and keeps its addresses.
    pub(crate) fn mark(state: State) -> Self {
        StatusEdit::Mark(state).into()
    }
}

impl From<StatusEdit> for Edits {
    fn from(status: StatusEdit) -> Self {
        Self { status: Some(status), ..Self::default() }
    }
}
