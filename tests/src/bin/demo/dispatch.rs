//! The dispatcher: three policies behind one registration, one of them in shadow mode.

use std::path::Path;

use harness::webhooks::{Answer, Call, Webhooks};
use harness::{scratch, wait};
use serde_json::{Map, json};

use crate::components::{Components, step};

pub fn run(components: &mut Components) {
    step("Starting three webhooks, in place of policy.example.com");
    let webhooks = Webhooks::start(policies);
    let example = |name: &str| scratch::read(&Path::new("examples/dispatch").join(name));
    let ca_bundle = &webhooks.client_config("")["caBundle"];
    let local = format!("caBundle: {ca_bundle}\n      url: {}", webhooks.url());
    let config = scratch::file("ravelin.yaml", example("ravelin.yaml"));
    let hooks = example("hooks.yaml").replace("url: https://policy.example.com", &local);
    scratch::write(&config.with_file_name("hooks.yaml"), hooks);
    println!("{}", webhooks.url());

    components.deploy("dispatch-validate", scratch::text(&config));
    wait::until("the apiserver calls the dispatcher", || {
        let path = "/api/v1/namespaces/default/configmaps?dryRun=All";
        components.cluster.api().post(path, &json!({"metadata": {"name": "canary"}})).status == 403
    });

    step("A good ConfigMap is admitted");
    components.kubectl(&["create", "-f", "examples/dispatch/good.yaml"]).success();

    step("One that breaks two policies hears of both at once");
    let error = components.kubectl(&["create", "-f", "examples/dispatch/bad.yaml"]).failure(1);
    assert!(error.contains("owner.policy") && error.contains("passwords.policy"), "one is missing");

    step("One that only the shadow policy refuses is admitted");
    components.kubectl(&["create", "-f", "examples/dispatch/large.yaml"]).success();

    step("The function logged what the shadow policy would have done");
    let lines = components.show_logged("shadow", "large");
    assert!(lines.iter().any(|line| line["verdict"] == "deny"), "no denial was logged");
}

fn policies(call: &Call) -> Answer {
    let object = &call.request()["object"];
    match call.path.split('/').next() {
        Some("owner") if object["metadata"]["labels"]["owner"].is_null() => {
            call.deny(403, "add the label owner")
        }
        Some("passwords") if object["data"]["password"].is_string() => {
            call.deny(403, "keep passwords in a Secret")
        }
        Some("size") if object["data"].as_object().map_or(0, Map::len) > 2 => {
            call.deny(403, "keep to two keys")
        }
        _ => call.allow(),
    }
}
