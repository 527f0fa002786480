//! What a deployed stack depends on in `template.yaml`.

use compatibility::fixtures::input;
use compatibility::recording::{assert_as_recorded, entries, items, set, text};
use harness::{process, programs};
use serde_json::{Value, json};

/// SAM puts a digest of their content into the logical ids of these.
const VERSIONED: [&str; 3] =
    ["AWS::Lambda::Version", "AWS::Lambda::LayerVersion", "AWS::ApiGateway::Deployment"];

fn parameter(declared: &Value) -> Value {
    let limits = ["Type", "Default", "AllowedPattern", "MinValue", "MaxValue"];
    let mut parameter: Value = limits.into_iter().map(|key| (key, declared[key].clone())).collect();
    let spell = |value: &Value| value.to_string().replace('"', "");
    let allowed = declared.get("AllowedValues").map(|values| set(items(values).iter().map(spell)));
    parameter["AllowedValues"] = json!(allowed);
    parameter
}

/// CloudFormation replaces a resource whose logical id or type changes.
fn resource(resource: &Value) -> Value {
    let properties = &resource["Properties"];
    let routes = properties["Body"].get("paths").map(|paths| set(entries(paths).map(|it| it.0)));
    let facts = [
        ("Type", resource["Type"].clone()),
        ("AlarmName", properties["AlarmName"].clone()),
        ("Binary", resource["Metadata"]["BuildProperties"]["Binary"].clone()),
        ("Variables", properties["Environment"]["Variables"].clone()),
        ("Routes", json!(routes)),
    ];
    facts.into_iter().filter(|(_, fact)| !fact.is_null()).collect()
}

fn resources(stack: &Value) -> Value {
    let lasting =
        entries(&stack["Resources"]).filter(|it| !VERSIONED.contains(&text(&it.1["Type"])));
    lasting.map(|(id, declared)| (id, resource(declared))).collect()
}

#[test]
fn parameters_outputs_and_logical_ids_stay() {
    let template = programs::repository().join("template.yaml");
    let output =
        process::run(programs::sam_python().arg(input("expand_template.py")).arg(template));
    let stacks: Value = serde_json::from_str(&output.success()).unwrap();
    let stack = &stacks["public"];

    let public = resources(stack);
    let sources = |output: &Value| {
        let value = output["Value"].to_string();
        set(value.split(|c: char| !c.is_alphanumeric()).filter(|id| public.get(id).is_some()))
    };
    let parameters = entries(&stack["Parameters"]).map(|(name, it)| (name, parameter(it)));
    let outputs = entries(&stack["Outputs"]).map(|(name, it)| (name, sources(it)));
    let observed = json!({
        "parameters": Value::from_iter(parameters),
        "outputs, and the resources that they name": Value::from_iter(outputs),
        "resources": public,
        "resources of a private stack": resources(&stacks["private"]),
    });
    assert_as_recorded("template", &observed);
}
