//! Registering beside OpenKruiseGame's own webhooks, and the rights that are asked for.

use harness::environment::config_file;
use harness::fault::dead_address;
use harness::game::{self, GamePod};
use harness::{Server, cli, process, programs, scratch, wait};
use serde_json::{Value, json};

use super::fixture::*;
use crate::support::*;

const UPSTREAM: &str = "mgameserverset.kb.io";

fn install_upstream(cluster: &TestCluster) {
    for (path, name, group, resource) in [
        (MUTATING, UPSTREAM, "", "pods"),
        (VALIDATING, "vgameserverset.kb.io", "game.kruise.io", "gameserversets"),
    ] {
        let rule = json!({
            "apiGroups": [group],
            "apiVersions": ["*"],
            "operations": ["CREATE", "UPDATE", "DELETE"],
            "resources": [resource],
        });
        // Nothing listens, so an error that names this entry shows that it was called.
        let hook = json!({
            "name": name,
            "clientConfig": {"url": format!("https://{}/", dead_address())},
            "rules": [rule],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        });
        let object = json!({"metadata": {"name": "kruise-game"}, "webhooks": [hook]});
        cluster.api().post(path, &object).success();
    }
}

/// Registers, after running the commands that the first attempt prints. Returns those.
fn switch_over(cluster: &TestCluster, upstream_types: &[&str]) -> (String, Server) {
    let config = config_file(json!({"gameServers": {"upstreamNetworkTypes": upstream_types}}));
    let kubeconfig = cluster.admin_kubeconfig();
    let server = Server::on(kubeconfig).config(&config).start();
    let flags = ["--config", scratch::text(&config)];
    let register = || cli::register(kubeconfig, server.url(), server.ca_file(), &flags);

    let before = cluster.snapshot();
    let refusal = register().failure(1);
    assert_eq!(cluster.snapshot(), before);
    for remedy in refusal.lines().filter(|line| line.starts_with("  kubectl ")) {
        let mut shell = programs::command("sh");
        process::run(shell.env("KUBECONFIG", kubeconfig).args(["-c", remedy])).success();
    }
    register().success();
    assert_eq!(register().success().matches("unchanged").count(), 2);
    (refusal, server)
}

#[test]
fn upstreams_entry_is_narrowed_to_the_types_that_stay_with_it_or_else_removed() {
    let cluster = exclusive_cluster();
    let namespace = cluster.namespace(&[]);
    let pod = |name, ordinal| GamePod::of(&cluster, &namespace, &game::set(name, &[]), ordinal);
    let old = pod("Other-LB", 1);
    old.create().success();
    let await_webhook = |network_type, expected: &str| {
        let mut manifest = pod(network_type, 0).manifest;
        manifest["metadata"]["annotations"][game::CONF] = json!("malformed");
        let path = format!("{}?dryRun=All", game::collection(&namespace, "pods"));
        wait::until(&format!("{expected} gets {network_type}"), || {
            cluster.api().post(&path, &manifest).body.contains(expected)
        });
    };
    install_upstream(&cluster);

    let (refusal, server) = switch_over(&cluster, &["Other-LB"]);
    assert_mentions(&refusal, "mgameserverset.kb.io would run beside game-server-pod. Narrow it");
    assert_mentions(&refusal, "vgameserverset.kb.io would run beside game-server-set. Remove it");
    await_webhook(NODE_PORT, POD_HOOK);
    let mut plain = pod(NODE_PORT, 2);
    plain.manifest["metadata"]["annotations"] = Value::Null;
    plain.create().success();
    plain.delete();
    // With ours down too, only an entry that is left out can let the call get as far as upstream's.
    drop(server);
    let ours = cluster.api().get(&format!("{MUTATING}/ravelin-game-server-pod")).success();
    let mut first = json!({"metadata": {"name": "a-first"}, "webhooks": ours["webhooks"]});
    first["webhooks"][0]["name"] = json!("first.example.com");
    cluster.api().post(MUTATING, &first).success();
    await_webhook(NODE_PORT, "first.example.com");
    await_webhook("Other-LB", UPSTREAM);
    assert_mentions(&cluster.api().delete(&old.path("pods")).body, UPSTREAM);
    cluster.api().delete(&format!("{MUTATING}/a-first")).success();

    let (refusal, _server) = switch_over(&cluster, &["Other-LB", NODE_PORT]);
    assert_mentions(&refusal, "Narrow it");
    await_webhook(NODE_PORT, UPSTREAM);
    await_webhook(INGRESS, POD_HOOK);

    let (refusal, _server) = switch_over(&cluster, &[]);
    assert_mentions(&refusal, "mgameserverset.kb.io would run beside game-server-pod. Remove it");
    await_webhook("Other-LB", POD_HOOK);
}

#[test]
fn no_type_can_be_left_to_an_upstream_that_is_not_registered() {
    let cluster = exclusive_cluster();
    let config = config_file(json!({"gameServers": {"upstreamNetworkTypes": ["Other-LB"]}}));
    let server = Server::on(cluster.admin_kubeconfig()).config(&config).start();
    let flags = ["--config", scratch::text(&config)];
    let output = cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), &flags);
    assert_mentions(&output.failure(1), "mgameserverset.kb.io, which is not registered");
}

#[test]
fn the_registration_declares_its_writes_and_the_role_confines_the_ledgers() {
    let Fixture { cluster, kubeconfig, .. } = fixture();
    let stored = cluster.api().get(&format!("{MUTATING}/ravelin-game-server-pod")).success();
    let hook = &stored["webhooks"][0];
    let selector = json!([{"key": "game.kruise.io/owner-gss", "operator": "Exists"}]);
    assert_eq!(
        json!([hook["sideEffects"], hook["failurePolicy"], hook["objectSelector"]]),
        json!(["NoneOnDryRun", "Fail", {"matchExpressions": selector}])
    );
    for (question, expected) in [
        ("patch configmaps -n ravelin", "yes"),
        ("get configmaps -n default", "no"),
        ("patch pods -n default", "no"),
    ] {
        let mut arguments = vec!["auth", "can-i", "--kubeconfig", scratch::text(kubeconfig)];
        arguments.extend(question.split(' '));
        assert_eq!(cluster.kubectl(&arguments).stdout.trim(), expected, "{question}");
    }
}

#[test]
fn an_outage_stops_only_the_requests_that_the_webhooks_may_have_work_in() {
    let cluster = TestCluster::start();
    game::prepare(&cluster, &game::example("crds.yaml"));
    let (api, namespace) = (cluster.api(), cluster.namespace(&[]));
    let set = game::set(NODE_PORT, &[]);
    let [networked, mut plain, mut traced] =
        [0, 1, 2].map(|ordinal| GamePod::of(&cluster, &namespace, &set, ordinal));
    plain.manifest["metadata"]["annotations"] = Value::Null;
    traced.manifest["metadata"]["annotations"] = json!({"game.kruise.io/traceparent": "a"});
    for pod in [&networked, &plain, &traced] {
        pod.create().success();
    }
    let sets = game::collection(&namespace, "gameserversets");
    let reserving =
        json!({"metadata": {"name": "reserving"}, "spec": {"reserveGameServerIds": [1]}});
    api.post(&sets, &set).success();
    api.post(&sets, &merged(set, reserving)).success();

    let config = config_file(json!({"gameServers": {}}));
    let server = Server::on(cluster.admin_kubeconfig()).config(&config).start();
    let flags = ["--config", scratch::text(&config)];
    cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), &flags).success();
    drop(server);

    let update = |path: &str, patch: &Value| api.patch(&format!("{path}?dryRun=All"), patch).status;
    let (label, scale) =
        (json!({"metadata": {"labels": {"a": "b"}}}), json!({"spec": {"replicas": 9}}));
    wait::until("both hooks are called", || {
        [update(&networked.path("pods"), &label), update(&format!("{sets}/gs"), &scale)] == [500; 2]
    });
    assert_eq!(update(&format!("{sets}/gs"), &label), 200);
    assert_eq!(update(&format!("{sets}/reserving"), &label), 500);
    assert_eq!([&plain, &traced].map(|pod| update(&pod.path("pods"), &label)), [200, 500]);
    assert_eq!([&plain, &networked].map(|pod| api.delete(&pod.path("pods")).status), [200, 500]);
    assert_eq!(plain.create().status, 500, "a GameServer may override a new pod");
}
