//! Makes the changes that a plugin asks for in its pod.

use std::collections::HashSet;

use serde_json::{Value, json};
use shared::patch::{Edit, WrongShape, text};

use crate::network::{Edits, InPlaceUpdate, status};
use crate::objects::Pod;

const UPDATE_BLOCKER: &str = "game.kruise.io/inplace-update-not-ready-blocker";
pub(super) const TRACE_PARENT: &str = "game.kruise.io/traceparent";

/// Edits `object`, of which `pod` is a view.
pub(super) fn apply(mut edits: Edits, pod: &Pod, object: &mut Value) -> Result<(), WrongShape> {
    if let Some(ports) = edits.first_container_ports.filter(|_| !pod.spec.containers.is_empty()) {
        *object["spec"]["containers"][0].list_at(&["ports"])? = ports;
    }
    for added in edits.container_ports.chunk_by(|a, b| a.container_index == b.container_index) {
        let container = &mut object["spec"]["containers"][added[0].container_index];
        container.list_at(&["ports"])?.extend(added.iter().map(|it| it.port.clone()));
    }
    if !edits.readiness_gates.is_empty() {
        let gates = object.list_at(&["spec", "readinessGates"])?;
        let mut present: HashSet<_> =
            gates.iter().map(|gate| text(&gate["conditionType"]).to_owned()).collect();
        edits.readiness_gates.retain(|gate| present.insert(gate.clone()));
        gates.extend(edits.readiness_gates.iter().map(|gate| json!({"conditionType": gate})));
    }

    edits.annotations.extend(edits.status.map(|it| (status::ANNOTATION.into(), it.render(pod))));
    for (key, value) in &edits.annotations {
        object.set_annotation(key, value)?;
    }
    let blocker = edits.in_place_update.map(|it| (it == InPlaceUpdate::Blocked).to_string());
    edits.labels.extend(blocker.map(|value| (UPDATE_BLOCKER.to_owned(), Some(value))));
    for (key, value) in &edits.labels {
        match value {
            Some(value) => object.set_label(key, value)?,
            None => drop(object.map_at(&["metadata", "labels"])?.remove(key)),
        }
    }
    if let Some(finalizer) = edits.removed_finalizer {
        object.list_at(&["metadata", "finalizers"])?.retain(|it| it != finalizer);
    }

    if pod.metadata.annotations.contains_key(TRACE_PARENT) {
        let annotations = object.map_at(&["metadata", "annotations"])?;
        annotations.remove(TRACE_PARENT);
        if annotations.is_empty() {
            object.map_at(&["metadata"])?.remove("annotations");
        }
    }
    Ok(())
}
