//! What an apiserver does to a built-in object before a webhook or a policy sees it.
//!
//! The defaults are those of Kubernetes 1.34, and tests compare them with its apiserver's.

mod creation;
mod decoding;
mod fields;
mod kinds;
mod pod;

use serde_json::Value;

/// Makes a manifest into the object that a validating policy sees of its creation: decoded, with
/// its defaults, and with the status that it starts with.
///
/// The caller sets `metadata.namespace`. What differs from one creation to the next is left out,
/// such as the uid, a Service's addresses and a Job's selector. So is whatever admission plugins
/// add, and the requests of a pod as a whole. An object with a field of the wrong type, which an
/// apiserver would refuse, keeps its unknown fields.
///
/// Returns false, and changes nothing, for a kind whose defaults are not known here.
pub fn apply(object: &mut Value) -> bool {
    let is_known = decoding::decode(object) && kinds::add_defaults(object);
    if is_known {
        creation::prepare(object);
    }
    is_known
}

/// Only adds the defaults, as an apiserver does after each mutating webhook. Unknown fields and
/// zero values stay, and so a program that calls only this links none of the API's types.
///
/// Returns false, and changes nothing, for a kind whose defaults are not known here.
pub fn add(object: &mut Value) -> bool {
    kinds::add_defaults(object)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn other_kinds_and_versions_are_left_alone() {
        for original in [
            json!({"apiVersion": "example.com/v1", "kind": "Pod", "spec": {"hostPID": false}}),
            json!({"apiVersion": "apps/v1beta1", "kind": "Deployment", "spec": {}}),
            json!({"kind": "Pod"}),
            json!([]),
        ] {
            let mut object = original.clone();
            assert!(!apply(&mut object) && !add(&mut object));
            assert_eq!(object, original);
        }
    }

    #[test]
    fn adding_defaults_removes_nothing() {
        let container = json!({"name": "app", "image": "app:1", "tty": false, "future": 1});
        let mut pod =
            json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [container]}});
        assert!(add(&mut pod));
        let container = &pod["spec"]["containers"][0];
        assert_eq!((&container["tty"], &container["future"]), (&json!(false), &json!(1)));
        assert_eq!(container["resources"], json!({}));
    }

    #[test]
    fn a_field_of_the_wrong_type_stays_as_it_is() {
        let kinds = crate::workload::KINDS.map(|kind| (kind.api_version, kind.name));
        let others = [("v1", "Service"), ("v1", "Secret"), ("v1", "Namespace")];
        for (api_version, kind) in kinds.into_iter().chain(others) {
            for wrong in [json!(1), json!("text"), json!([1]), json!(true)] {
                let mut object = json!({
                    "apiVersion": api_version,
                    "kind": kind,
                    "metadata": wrong,
                    "spec": {"containers": wrong, "template": wrong, "ports": wrong},
                    "stringData": wrong,
                });
                assert!(apply(&mut object));
                assert_eq!((&object["metadata"], &object["spec"]["ports"]), (&wrong, &wrong));
            }
        }
    }
}
