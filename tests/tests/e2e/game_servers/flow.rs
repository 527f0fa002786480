//! The pod webhook's steps around a plugin.

use base64::prelude::{BASE64_STANDARD, Engine};
use harness::fault::{Silent, dead_address};
use harness::game::{self, POD_PATH};
use harness::{Emulator, Endpoint, Environment, Review, Server, programs, wait};
use serde_json::{Value, json};

use super::fixture::*;
use crate::support::{VALIDATING, assert_allowed, kubeconfig_for, text};

const TRACE_PARENT: &str = "game.kruise.io/traceparent";

fn function(kubeconfig: &std::path::Path) -> Emulator {
    let environment = Environment::new().config(&game::example("ravelin.yaml"));
    Emulator::start(&programs::binary("game-server-pod"), &environment.kubeconfig(kubeconfig))
}

fn patch(verdict: &Value) -> Value {
    assert_allowed(verdict);
    serde_json::from_slice(&BASE64_STANDARD.decode(text(&verdict["patch"])).unwrap()).unwrap()
}

#[test]
fn a_new_pod_takes_images_cpu_and_memory_from_its_game_server() {
    let case = fixture().case(NODE_PORT, &[]);
    let mut pod = case.pod(0);
    let init = json!([{"name": "init", "image": "example.com/a:1"}]);
    pod.manifest["spec"]["initContainers"] = init;
    let requests = json!({"cpu": "1", "memory": "1Gi"});
    pod.manifest["spec"]["containers"][0]["resources"] = json!({"requests": requests});
    let resources = json!({"requests": {"cpu": 2}, "limits": {"memory": "2Gi", "storage": "1"}});
    pod.put_server(json!({"containers": [
        {"name": "init", "image": "example.com/b:2"},
        {"name": "voice", "image": "example.com/b:2"},
        {"name": "game", "image": "", "resources": resources},
    ]}));

    let spec = &pod.create().success()["spec"];
    let [game, voice] = [0, 1].map(|index| &spec["containers"][index]);
    let images = json!([spec["initContainers"][0]["image"], game["image"], voice["image"]]);
    assert_eq!(images, json!(["example.com/a:1", "example.com/a:1", "example.com/b:2"]));
    let expected = json!({"requests": {"cpu": "2", "memory": "1Gi"}, "limits": {"memory": "2Gi"}});
    assert_eq!(game["resources"], expected);
}

#[test]
fn the_pod_function_answers_under_the_emulator() {
    let case = fixture().case(HOST_PORT, &[("ContainerPorts", "voice:80")]);
    let function = function(&case.fixture.kubeconfig);
    let create = |pod| function.review(POD_PATH, &Review::create(&case.namespace, pod));

    let mut pod = case.pod(0).manifest;
    pod["metadata"]["annotations"][TRACE_PARENT] = json!("00-1");
    let patched = patch(&create(pod.clone()));
    let port = patched[1]["value"][0]["hostPort"].as_u64().unwrap();
    let ports = json!([{"containerPort": 80, "hostPort": port, "protocol": "TCP"}]);
    let expected = json!([
        {"op": "remove", "path": "/metadata/annotations/game.kruise.io~1traceparent"},
        {"op": "add", "path": "/spec/containers/1/ports", "value": ports},
    ]);
    assert_eq!(patched, expected);
    let holders = holders(&case.fixture.ledgers("host ports", [8000, 9000]));
    assert_eq!(holders[&port], format!("{}/gs-0", case.namespace));

    pod["metadata"]["annotations"] = json!({TRACE_PARENT: "00-1"});
    let removal = json!([{"op": "remove", "path": "/metadata/annotations"}]);
    assert_eq!(patch(&create(pod.clone())), removal);
    pod["spec"] = json!([]);
    let status = &create(pod)["status"];
    assert_eq!(status["code"], 500);
    assert!(text(&status["message"]).starts_with("failed to decode the pod"), "{status}");
}

#[test]
fn pods_with_generated_names_get_different_ports() {
    let case = fixture().case(HOST_PORT, &[("ContainerPorts", "game:80")]);
    let mut pod = case.pod(0);
    pod.manifest["metadata"]["name"].take();
    pod.manifest["metadata"]["generateName"] = json!("gs-");
    let [a, b] = [(); 2].map(|()| game::host_ports(&pod.create().success()));
    assert!(a.len() == 1 && a != b, "{a:?} and {b:?}");
}

#[test]
fn without_its_cluster_the_webhook_refuses_new_pods_and_lets_old_ones_go() {
    let mut pod = fixture().case(NODE_PORT, &[]).pod(0).manifest;
    let function = function(&kubeconfig_for(&dead_address()));
    let status = &function.review(POD_PATH, &Review::create("a", pod.clone()))["status"];
    let failed = "Pod a/gs-0 patchContainers failed, because of cannot reach the apiserver";
    assert!(status["code"] == 403 && text(&status["message"]).starts_with(failed), "{status}");

    pod["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    let deletion = Review::update("a", pod.clone(), pod).with("operation", json!("DELETE"));
    assert_allowed(&function.review(POD_PATH, &deletion.with("object", Value::Null)));
}

/// Makes the apiserver hang on writes of `resource` that match `condition`.
fn stall(case: &Case, silent: &Silent, resource: &str, condition: &str) {
    let canary = format!("request.name == '{}'", case.namespace);
    let hooks = [
        foreign_hook("stall.example.com", &silent.address(), resource, condition),
        foreign_hook("canary.example.com", &dead_address(), "secrets", &canary),
    ];
    let metadata = json!({"name": case.namespace});
    case.api.post(VALIDATING, &json!({"metadata": metadata, "webhooks": hooks})).success();
    let path = format!("{}?dryRun=All", case.collection("secrets"));
    wait::until("the hooks are called", || {
        case.api.post(&path, &json!({"metadata": metadata})).status == 500
    });
}

#[test]
fn an_update_whose_plugin_runs_out_of_time_is_allowed_without_a_patch() {
    let (case, silent) = (fixture().case(NODE_PORT, &[("PortProtocols", "80")]), Silent::listen());
    stall(&case, &silent, "services", &format!("request.namespace == '{}'", case.namespace));
    let pod = case.pod(0);
    pod.create().success();
    pod.run();
    pod.trigger().success();

    let answer = pod.update(json!({"annotations": {TRACE_PARENT: "00-1"}}));
    assert_eq!(answer.success()["metadata"]["annotations"][TRACE_PARENT], "00-1");
    let message = format!(
        "Failed to UPDATE pod {}/gs-0, because plugin {NODE_PORT} exec timed out",
        case.namespace
    );
    assert_eq!(case.events(), [format!("MutatingTimeout: {message}")]);
    assert_eq!(answer.warnings(), [message]);
}

#[test]
fn a_pod_gets_computed_host_ports_when_the_ledgers_are_too_slow() {
    let conf = [("ContainerPorts", "game:80")];
    let (case, silent) = (fixture().own_case(HOST_PORT, &conf), Silent::listen());
    stall(&case, &silent, "configmaps", "object.metadata.name.endsWith('-16000')");
    let server = case.fixture.serve(&game::config([16000, 16009], [1, 1]));

    let answer = server.review(POD_PATH, &Review::create(&case.namespace, case.pod(0).manifest));
    let port = patch(&answer)[0]["value"][0]["hostPort"].as_u64().unwrap();
    assert!((16000..=16009).contains(&port));
    let warning = "the port ledgers were too slow, so this pod may share its host ports";
    assert_eq!(answer["warnings"], json!([warning]));
}

#[test]
fn a_creation_whose_plugin_runs_out_of_time_is_denied() {
    let case = fixture().case(HOST_PORT, &[("ContainerPorts", "game:80")]);
    // The one call that it may make is spent on the GameServer.
    let launch = Server::on(&case.fixture.kubeconfig).config(&game::example("ravelin.yaml"));
    let server = launch.flags(&["--client-qps-limit=0.001", "--client-qps-burst=1"]).start();
    let review = Review::create(&case.namespace, case.pod(0).manifest);
    let status = &server.review(POD_PATH, &review)["status"];
    let message = format!(
        "Failed to CREATE pod {}/gs-0, because plugin {HOST_PORT} exec timed out",
        case.namespace
    );
    assert_eq!(json!([status["code"], status["message"]]), json!([403, message]));
}
