//! Reading a pod's JSON while it is being edited.

use std::collections::HashMap;

use serde_json::Value;

use crate::quote::Quoted;
use crate::work;

/// The items of a list, of which there are none if it is absent or null.
pub fn items(list: &Value) -> &[Value] {
    let items = list.as_array().map_or(&[][..], Vec::as_slice);
    work::count(items.len());
    items
}

/// A string field, which Go reads as empty when it is absent.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The first item of a list that has this `name`.
pub fn named<'a>(list: &'a Value, name: &str) -> Option<&'a Value> {
    items(list).iter().find(|item| item["name"] == name)
}

/// Two volumes at one path of a container, which makes its pod invalid.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct MountClash(String);

/// Finds a clash in a pod's `containers`. An apiserver would too, but only after a webhook's writes.
pub fn check_mounts(pod: &Value) -> Result<(), MountClash> {
    for container in items(&pod["spec"]["containers"]) {
        let mut volumes = HashMap::new();
        for (list, key) in [("volumeDevices", "devicePath"), ("volumeMounts", "mountPath")] {
            for mount in items(&container[list]) {
                let (path, volume) = (text(&mount[key]), text(&mount["name"]));
                if let Some(earlier) = volumes.insert(path, volume) {
                    let [container, earlier, volume, path] =
                        [text(&container["name"]), earlier, volume, path].map(Quoted);
                    return Err(MountClash(format!(
                        "container {container} would mount both {earlier} and {volume} at {path}"
                    )));
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_clashes_only_within_one_container() {
        let check = |containers| check_mounts(&json!({"spec": {"containers": containers}}));
        let mounts = json!([{"name": "logs", "mountPath": "/x"}]);
        assert_eq!(check(json!([{"volumeMounts": mounts}, {"volumeMounts": mounts}])), Ok(()));

        let devices = json!([{"name": "disk", "devicePath": "/x"}]);
        let clash =
            check(json!([{"name": "app", "volumeMounts": mounts, "volumeDevices": devices}]));
        let message = r#"container "app" would mount both "disk" and "logs" at "/x""#;
        assert_eq!(clash.unwrap_err().to_string(), message);
    }
}
