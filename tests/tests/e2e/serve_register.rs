//! `ravelin serve --register`.

use harness::serve::Launch;
use harness::{Endpoint, Server, wait};
use serde_json::json;

use crate::support::*;

fn register_by_url(launch: Launch) -> Server {
    let url = format!("https://127.0.0.1:{}", launch.port());
    launch.flags(&["--register", "--url", &url]).start()
}

fn await_registered(server: &Server) {
    let process = server.process();
    process.wait_until("it has registered", || !process.logged("registered").is_empty());
}

#[test]
fn it_registers_itself_by_url_with_its_own_authority() {
    let cluster = exclusive_cluster();
    let server = register_by_url(Server::on(cluster.admin_kubeconfig()));

    await_registered(&server);
    cluster.await_guarded();
    let url = &cluster.registration()["webhooks"][0]["clientConfig"]["url"];
    assert_eq!(text(url), format!("{}{PATH}", server.url()));
}

#[test]
fn it_registers_itself_by_service_and_leaves_its_own_namespace_out() {
    let cluster = exclusive_cluster();
    let (home, other) = (cluster.baseline_namespace(), cluster.baseline_namespace());
    // The apiserver dials the external name, but expects a certificate for the service's own.
    let spec = json!({"type": "ExternalName", "externalName": "localhost"});
    let service = json!({"metadata": {"name": "guard"}, "spec": spec});
    cluster.api().post(&format!("/api/v1/namespaces/{home}/services"), &service).success();
    let launch = Server::on(cluster.admin_kubeconfig());
    let target = format!("{home}/guard:{}", launch.port());
    let server = launch.flags(&["--register", "--service", &target]).start();

    await_registered(&server);
    cluster.await_guarded();
    assert_eq!(
        cluster.registration()["webhooks"][0]["clientConfig"]["service"],
        json!({"namespace": home, "name": "guard", "port": server.port(), "path": PATH})
    );
    drop(server);
    cluster.try_privileged_pod(&home).success();
    assert_eq!(cluster.try_privileged_pod(&other).status, 500);
}

#[test]
fn it_keeps_trying_until_it_may_register() {
    let cluster = exclusive_cluster();
    let user = cluster.user("promoted-later");
    let rule = json!({"apiGroups": [""], "resources": ["namespaces", "pods"], "verbs": ["get", "list", "watch"]});
    cluster.grant(&user, &json!([rule]));
    let server = register_by_url(Server::on(&cluster.kubeconfig(&user)));

    wait::until("it logs the refusal", || server.process().stdout().contains("forbidden"));
    assert_eq!(json!(cluster.snapshot()), json!([]));
    cluster.grant(&user, &json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    await_registered(&server);
    cluster.await_guarded();
}
