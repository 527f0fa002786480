//! Stored configurations open whole, and mean what they meant.

use std::collections::BTreeSet;

use compatibility::fixtures::{PATH_TOKEN, input, ravelin};
use compatibility::recording::{assert_as_recorded, entries, items, keyed, set, text};
use harness::{programs, scratch};
use serde_json::{Value, json};

/// The objects that a command prints, by kind and name.
fn manifests(arguments: &str) -> Value {
    let objects: Vec<Value> =
        serde_saphyr::from_multiple(&ravelin(arguments).success()).expect("it prints YAML");
    let name = |it: &Value| format!("{}/{}", text(&it["kind"]), text(&it["metadata"]["name"]));
    objects.into_iter().map(|object| (name(&object), object)).collect()
}

/// Registrations, in a form that allows more entries and more match conditions.
fn registrations(arguments: &str) -> Value {
    let mut objects = manifests(&format!("register --dry-run {arguments}"));
    for object in objects.as_object_mut().expect("it is a map").values_mut() {
        for entry in object["webhooks"].as_array_mut().expect("it has entries") {
            if let Some(conditions) = entry.get_mut("matchConditions") {
                *conditions = keyed(conditions, "/name");
            }
        }
        object["webhooks"] = keyed(&object["webhooks"], "/name");
    }
    objects
}

#[test]
fn every_key_gives_the_same_registrations() {
    let token = scratch::file("path-token", format!("{PATH_TOKEN}\n"));
    let prod = format!("--url https://hooks.example.com/base --token-file {}", token.display());
    let staging = "--service ravelin/hooks:8443 --include-kube-system";
    let observed = json!({
        "prod": registrations(&format!("--config everything.yaml --cluster prod {prod}")),
        "staging": registrations(&format!("--config everything.yaml --cluster staging {staging}")),
    });
    assert_as_recorded("registrations", &observed);
}

#[test]
fn every_key_gives_the_same_rbac() {
    let variants = [
        "",
        "--registrar --user alice",
        "--config upstream.yaml --group admins",
        "--config everything.yaml --cluster prod",
        "--config everything.yaml --cluster staging --service-account ravelin/ravelin",
    ];
    let commands = variants.map(|flags| format!("rbac {flags}").trim().to_owned());
    assert_as_recorded("rbac", &commands.iter().map(|it| (it, manifests(it))).collect());
}

#[test]
fn upstreams_file_opens_in_each_of_its_versions() {
    for version in ["v1", "v1beta1", "v1alpha1"] {
        let text = scratch::read(&input("upstream.yaml"));
        let file = scratch::file("upstream.yaml", text.replace("/v1\n", &format!("/{version}\n")));
        let report = ravelin(&format!("check -o json --config {} manifests.yaml", file.display()));
        assert_as_recorded("check-upstream", &serde_json::from_str(&report.stdout).unwrap());
    }
}

/// Adds the path of every key under `node`. `*` stands for any key of a map or item of a list.
fn collect_keys(schema: &Value, node: &Value, path: &str, keys: &mut BTreeSet<String>) {
    let target = node["$ref"].as_str().map(|it| schema.pointer(&it[1..]).expect("a local $ref"));
    let variants = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| node.get(key));
    for alias in variants.flat_map(items).chain(target) {
        collect_keys(schema, alias, path, keys);
    }
    for (key, child) in entries(&node["properties"]) {
        keys.insert(format!("{path}/{key}"));
        collect_keys(schema, child, &format!("{path}/{key}"), keys);
    }
    let patterned = entries(&node["patternProperties"]).map(|(_, child)| child);
    for child in [&node["items"], &node["additionalProperties"]].into_iter().chain(patterned) {
        if child.is_object() {
            collect_keys(schema, child, &format!("{path}/*"), keys);
        }
    }
}

#[test]
fn the_schema_has_every_key() {
    let file = scratch::read(&programs::repository().join("cli/ravelin.schema.json"));
    for schema in [file, ravelin("schema").success()] {
        let (schema, mut keys) = (serde_json::from_str(&schema).unwrap(), BTreeSet::new());
        collect_keys(&schema, &schema, "", &mut keys);
        assert_as_recorded("schema-keys", &set(keys));
    }
}
