//! The webhook configurations that the release stored.

use compatibility::fixtures::*;
use compatibility::recording::{differences, keyed, text};
use harness::process::Output;
use harness::webhooks::ca_bundle;
use harness::{Cluster, Environment, Server, cli, scratch, wait};
use serde_json::{Value, json};

use crate::support::{WEBHOOK_CONFIGURATIONS, cluster, create, moto, stored};

/// A stored list, pointed at `server`.
fn stored_for(server: &Server, name: &str) -> String {
    stored(name)
        .replace("BASE_URL", server.url())
        .replace("CA_BUNDLE", &ca_bundle(server.ca_file()))
}

/// The cluster's webhook configurations by name, with their resource versions.
fn registered(cluster: &Cluster) -> Value {
    let list = cluster.kubectl(&["get", WEBHOOK_CONFIGURATIONS, "-o", "json"]).success();
    by_name(&list)
}

fn by_name(list: &str) -> Value {
    keyed(&serde_json::from_str::<Value>(list).expect("a list is JSON")["items"], "/metadata/name")
}

/// Runs a command for the cluster `prod` of `everything.yaml`.
fn for_prod(cluster: &Cluster, arguments: &[&str]) -> Output {
    let config = input("everything.yaml");
    let flags = ["--config", scratch::text(&config), "--cluster", "prod"];
    cli::run_on(cluster.admin_kubeconfig(), &[arguments, &flags].concat())
}

#[track_caller]
fn assert_each_endpoint_is(outcome: &str, output: Output) {
    let printed = output.success();
    for (name, _) in ENDPOINTS {
        let line = format!("webhookconfiguration/ravelin-{name} {outcome}\n");
        assert!(printed.contains(&line), "no {line:?} in: {printed}");
    }
}

/// Registering adds one match condition to the game servers' hooks, and writes no other object.
/// Pod Security gets no prefilter, because `everything.yaml` has it look up every pod.
#[track_caller]
fn assert_only_gained_prefilters(before: &Value, cluster: &Cluster) {
    let mut after = registered(cluster);
    for name in ["ravelin-game-server-pod", "ravelin-game-server-set"] {
        let hook = after[name]["webhooks"][0].as_object_mut().expect("it has a hook");
        let conditions = hook["matchConditions"].as_array_mut().expect("it has conditions");
        assert_eq!(conditions.pop().expect("it has one")["name"], "may-have-work");
        hook.retain(|_, value| *value != json!([]));
        after[name]["metadata"] = before[name]["metadata"].clone();
    }
    assert_eq!(after, *before);
}

#[track_caller]
fn await_privileged_pod_gets(cluster: &Cluster, status: u16) {
    wait::until(&format!("a privileged pod gets HTTP {status}"), || {
        let pods = "/api/v1/namespaces/guarded/pods?dryRun=All";
        cluster.api().post(pods, &privileged_pod("web")).status == status
    });
}

#[test]
fn every_command_understands_them() {
    let cluster = cluster();
    let server = serve_everything(cluster.admin_kubeconfig()).start();
    let list = stored_for(&server, "registrations");
    create(&cluster, &list);

    let status = for_prod(&cluster, &["status"]).success();
    for (_, path) in ENDPOINTS {
        assert!(status.contains(&format!("{}{path}/prod", server.url())), "{status}");
    }
    assert!(!status.contains(PATH_TOKEN), "{status}");

    assert_each_endpoint_is("suspended", for_prod(&cluster, &["suspend"]));
    assert_each_endpoint_is("resumed", for_prod(&cluster, &["resume"]));
    assert_eq!(differences("resumed", &by_name(&list), &registered(&cluster)), [""; 0]);
    assert_each_endpoint_is("deleted", for_prod(&cluster, &["unregister"]));
    assert_eq!(registered(&cluster), json!({}));

    create(&cluster, &list);
    let before = registered(&cluster);
    let token = scratch::file("path-token", format!("{PATH_TOKEN}\n"));
    let files = [scratch::text(server.ca_file()), scratch::text(&token)];
    let register =
        ["register", "--url", server.url(), "--ca-file", files[0], "--token-file", files[1]];
    for_prod(&cluster, &register).success();
    assert_only_gained_prefilters(&before, &cluster);
    assert_each_endpoint_is("unchanged", for_prod(&cluster, &register));
}

#[test]
fn a_stored_suspension_holds_until_it_is_resumed() {
    let cluster = cluster();
    let labels = json!({"pod-security.kubernetes.io/enforce": "baseline"});
    let namespace = json!({"metadata": {"name": "guarded", "labels": labels}});
    cluster.api().post("/api/v1/namespaces", &namespace).success();
    let server = Server::on(cluster.admin_kubeconfig()).start();
    create(&cluster, &stored_for(&server, "suspended-registration"));
    let run = |command| cli::run_on(cluster.admin_kubeconfig(), &[command]);

    let status = run("status");
    assert!(status.code == Some(1) && status.stdout.contains("suspended"), "{status:?}");
    assert!(run("suspend").success().ends_with("ravelin-pod-security unchanged\n"));
    await_privileged_pod_gets(&cluster, 201);

    run("resume").success();
    await_privileged_pod_gets(&cluster, 403);
    run("status").success();
    run("unregister").success();
    await_privileged_pod_gets(&cluster, 201);
}

#[test]
fn the_registrar_takes_over_a_stacks_resources_and_secrets() {
    let cluster = cluster();
    let server = serve_everything(cluster.admin_kubeconfig()).start();
    create(&cluster, &stored_for(&server, "registrations"));
    let before = registered(&cluster);
    let kubeconfig = scratch::read(cluster.admin_kubeconfig());
    moto().create_secret("stack/registrar/prod/kubeconfig", &kubeconfig);
    moto().create_secret("stack/registrar/prod/path-tokens", &format!("rvl_next\n{PATH_TOKEN}\n"));
    let environment = Environment::new()
        .config(&input("everything.yaml"))
        .set("AWS_ENDPOINT_URL", moto().url())
        .set("RAVELIN_REGISTRAR_SECRETS", "stack/registrar");
    let registrar = function("registrar", &environment);

    let properties = |revision: &str| {
        json!({
            "Cluster": "prod",
            "Url": server.url(),
            "CaBundle": scratch::read(server.ca_file()),
            "ForceDelete": "false",
            "IncludeKubeSystem": "false",
            "ProbeNamespace": "default",
            "Functions": [[revision]],
        })
    };
    let send = |request: &str| {
        let url = moto().new_object_url();
        let event = json!({
            "RequestType": request,
            "ResourceType": "Custom::RavelinRegistration",
            "ResponseURL": url,
            "StackId": "stack",
            "RequestId": request,
            "LogicalResourceId": "Registrationprod",
            "PhysicalResourceId": "cluster/prod",
            "OldResourceProperties": properties("1"),
            "ResourceProperties": properties("2"),
        });
        registrar.invoke(&event).success();
        let answer = moto().read_object(&url);
        // After an update that gives another id, CloudFormation deletes the registration.
        let outcome = ["Status", "PhysicalResourceId"].map(|key| text(&answer[key]));
        assert_eq!(outcome, ["SUCCESS", "cluster/prod"], "{answer}");
    };
    send("Update");
    assert_only_gained_prefilters(&before, &cluster);
    send("Delete");
    assert_eq!(registered(&cluster), json!({}));
}
