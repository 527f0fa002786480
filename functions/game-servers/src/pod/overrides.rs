//! A GameServer's own images and resources, which its pod gets in place of the template's.

use serde_json::Value;
use shared::patch::{Edit, WrongShape};

use crate::objects::{GameServer, Pod, index_by_name};

/// Edits `object`, of which `pod` is a view.
pub(super) fn apply(server: &GameServer, pod: &Pod, object: &mut Value) -> Result<(), WrongShape> {
    if pod.spec.containers.is_empty() {
        return Ok(());
    }
    let indices = index_by_name(&pod.spec.containers);
    let containers = object.list_at(&["spec", "containers"])?;
    for wanted in &server.spec.containers {
        let Some(&index) = wanted["name"].as_str().and_then(|name| indices.get(name)) else {
            continue;
        };
        let container = &mut containers[index];
        if let Some(image) = wanted["image"].as_str().filter(|image| !image.is_empty()) {
            container.map_at(&[])?.insert("image".to_owned(), image.into());
        }
        for bound in ["requests", "limits"] {
            for resource in ["cpu", "memory"] {
                if let Some(amount) = wanted["resources"][bound].get(resource) {
                    container
                        .map_at(&["resources", bound])?
                        .insert(resource.into(), amount.clone());
                }
            }
        }
    }
    Ok(())
}
