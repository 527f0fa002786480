//! The JSON Schema has the settings that Ravelin has, and no others.

use std::collections::BTreeSet;

use harness::environment::config_file;
use harness::support::check::*;
use harness::{cli, process, programs, scratch};
use serde_json::{Value, json};

use crate::support::*;

fn schema() -> Value {
    serde_json::from_str(&cli::run(&["schema"]).success()).expect("the schema is JSON")
}

/// The words after `marker` in the error that Ravelin has for a configuration.
fn expected(sections: Value, marker: &str) -> BTreeSet<String> {
    let config = config_file(sections);
    let error = cli::run(&["rbac", "--config", scratch::text(&config)]).failure(2);
    let (_, words) =
        error.rsplit_once(marker).unwrap_or_else(|| panic!("no {marker:?} in {error}"));
    let words = words.split(|it: char| !it.is_alphanumeric() && it != '-');
    words.filter(|word| !["", "one", "of", "or"].contains(word)).map(str::to_owned).collect()
}

/// Puts an unknown key into each object of the schema, and compares the keys that are offered.
fn compare(root: &Value, node: &Value, place: &dyn Fn(Value) -> Value) -> usize {
    let node =
        node["$ref"].as_str().map_or(node, |to| root.pointer(&to[1..]).expect("it is defined"));
    let mut compared = 0;
    if let Some(properties) = node["properties"].as_object() {
        let probe = place(json!({"unheardOf": 1}));
        let names: BTreeSet<_> = properties.keys().cloned().collect();
        assert_eq!(names, expected(probe.clone(), "expected "), "{probe}");
        assert_eq!(node["additionalProperties"], false, "{probe}");
        compared += 1;
        for (key, below) in properties {
            compared += compare(root, below, &|value| place(json!({key: value})));
        }
    }
    if node["additionalProperties"].is_object() {
        compared +=
            compare(root, &node["additionalProperties"], &|value| place(json!({"a": value})));
    }
    if node["items"].is_object() {
        compared += compare(root, &node["items"], &|value| place(json!([value])));
    }
    compared
}

#[test]
fn the_committed_file_is_what_the_command_prints() {
    let committed = scratch::read(&programs::repository().join("cli/ravelin.schema.json"));
    assert!(
        committed == cli::run(&["schema"]).success(),
        "it is stale: run target/debug/ravelin schema > cli/ravelin.schema.json"
    );
}

#[test]
fn each_object_has_the_keys_that_ravelin_accepts() {
    let schema = schema();
    assert!(compare(&schema, &schema, &|value| value) > 20);
    let checks = schema.pointer("/definitions/check/enum").unwrap();
    let checks: BTreeSet<_> = list(checks).iter().map(|name| text(name).to_owned()).collect();
    assert_eq!(
        checks,
        expected(json!({"podSecurity": {"exceptions": [{"check": ""}]}}), "must be ")
    );
}

#[test]
fn a_validator_accepts_every_example_and_refuses_a_wrong_type() {
    let script = "import glob, json, sys, jsonschema, yaml
schema = json.load(open(sys.argv[1]))
jsonschema.Draft7Validator.check_schema(schema)
files = glob.glob('examples/*/ravelin.yaml') + ['config/ravelin.yaml']
for file in files:
    config = json.loads(json.dumps(yaml.safe_load(open(file)), default=str))
    jsonschema.validate(config, schema)
config['podSecurity'] = {'warnOnly': 'yes'}
print(len(files) > 2, jsonschema.Draft7Validator(schema).is_valid(config))";
    let file = scratch::file("schema.json", schema().to_string());
    // The SAM CLI's environment has a validator and a YAML reader.
    let mut command = programs::sam_python();
    command.current_dir(programs::repository()).args(["-c", script]).arg(file);
    assert_eq!(process::run(&mut command).success(), "True False\n");
}
