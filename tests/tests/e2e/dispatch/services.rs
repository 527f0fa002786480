//! Hooks that name a Service, called through a real apiserver's proxy.

use harness::cluster::Options;
use harness::proxy::Proxy;
use harness::webhooks::{Answer, Call, Webhooks};
use harness::{Cluster, Endpoint, Environment, Review, Server, cli, programs, scratch, wait};
use serde_json::{Value, json};

use super::{MUTATE, VALIDATE, await_webhooks, config, function, paths};
use crate::support::{assert_allowed, assert_mentions, from_secret, text};

/// An apiserver takes no loopback address for a pod's. Its `HTTPS_PROXY` leads this one to the hooks.
const POD_ADDRESS: &str = "192.0.2.10";
const INGRESSES: &str = "/apis/networking.k8s.io/v1/namespaces/default/ingresses";

fn answer(call: &Call) -> Answer {
    match (call.path.as_str(), call.request()["name"].as_str()) {
        ("mutate", _) => call
            .patch(&json!([{"op": "add", "path": "/metadata/labels", "value": {"seen": "yes"}}])),
        (_, Some("taken")) => call.deny(400, "the host is taken"),
        (_, Some("endless")) => Answer::Endless,
        _ => call.allow(),
    }
}

/// A Service with one ready pod.
fn add_service(cluster: &Cluster, namespace: &str, name: &str, port: u16) {
    let (api, metadata) = (cluster.api(), json!({"name": name}));
    let path = |rest: &str| format!("/api/v1/namespaces/{namespace}/{rest}");
    api.post("/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).success();
    let spec = json!({"ports": [{"name": "https", "port": port}]});
    api.post(&path("services"), &json!({"metadata": metadata, "spec": spec})).success();
    let spec = json!({"containers": [{"name": "webhook", "image": "webhook"}]});
    api.post(&path("pods"), &json!({"metadata": metadata, "spec": spec})).success();
    let status = json!({"status": {"podIP": POD_ADDRESS, "podIPs": [{"ip": POD_ADDRESS}]}});
    api.patch(&path(&format!("pods/{name}/status")), &status).success();
    let pod = json!({"kind": "Pod", "namespace": namespace, "name": name});
    let subset = json!({
        "addresses": [{"ip": POD_ADDRESS, "targetRef": pod}],
        "ports": [{"name": "https", "port": 10250}],
    });
    api.post(&path("endpoints"), &json!({"metadata": metadata, "subsets": [subset]})).success();
}

fn ingress(name: &str) -> Value {
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": name},
        "spec": {"rules": [{"host": "shop.example.com"}]},
    })
}

#[test]
fn configurations_that_name_a_service_work_unchanged() {
    let webhooks = Webhooks::start(answer);
    let environment = vec![("HTTPS_PROXY", Proxy::to(webhooks.url()).url("http"))];
    let cluster = Cluster::start_with(&Options { environment, ..Options::default() });
    add_service(&cluster, "issuer", "issuer-webhook", 443);
    add_service(&cluster, "ingress", "admission", 8443);

    let hooks = programs::repository().join("tests/tests/e2e/dispatch/services.yaml");
    let section = json!({"webhookConfigurations": [hooks], "serviceProxy": true});
    let config = config(&section);
    let flags = ["--config", scratch::text(&config)];
    let user = cluster.user_with_rbac("dispatch", &flags);
    let kubeconfig = cluster.kubeconfig(&user);
    let server = Server::on(&kubeconfig).config(&config).start();
    let register =
        || cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), &flags);
    register().success();
    await_webhooks(&cluster);

    // Each hook is called once, also on a dry run, and gets none of Ravelin's credentials.
    for query in ["?dryRun=All", ""] {
        let stored = cluster.api().post(&format!("{INGRESSES}{query}"), &ingress("shop")).success();
        assert_eq!(stored["metadata"]["labels"], json!({"seen": "yes"}));
        let calls = webhooks.take_calls();
        assert_eq!(paths(&calls), "mutate networking/v1/ingresses");
        assert_eq!(calls[1].query, "timeout=10s");
        assert!(calls.iter().all(|call| call.authorization.is_none()));
    }
    let refusal = |name| cluster.api().post(INGRESSES, &ingress(name)).json()["message"].clone();
    let denial = r#""validate.ingress.example.com" denied the request: the host is taken"#;
    assert_mentions(text(&refusal("taken")), denial);
    assert_mentions(text(&refusal("endless")), "failed to call webhook: the response is too large");
    webhooks.take_calls();

    // The role reaches the named ports, by POST alone. Hooks see any other use of the proxy.
    let proxy = |name| format!("/api/v1/namespaces/ingress/services/{name}/proxy/");
    let as_ravelin = cluster.api_as(&user);
    assert_eq!(as_ravelin.get(&proxy("https:admission:8443")).status, 403);
    for other in ["https:admission:443", "admission:8443", "https:other:8443"] {
        assert_eq!(as_ravelin.post(&proxy(other), &json!({})).status, 403, "{other}");
    }
    assert_eq!(cluster.api().get(&proxy("https:other:8443")).status, 404);
    assert_eq!(paths(&webhooks.take_calls()), "connections/ ");

    // A function does the same, and without conditions in its entry it still ends the circle.
    let lambda = function(VALIDATE, &section, from_secret(&kubeconfig));
    assert_allowed(&lambda.review(VALIDATE, &Review::create("default", ingress("shop"))));
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "https:issuer-webhook:443"}});
    let own_call = Review::create("issuer", service)
        .with("operation", json!("CONNECT"))
        .with("subResource", json!("proxy"));
    assert_allowed(&lambda.review(VALIDATE, &own_call));
    assert_eq!(paths(&webhooks.take_calls()), "networking/v1/ingresses");

    let blind = function(MUTATE, &section, Environment::new());
    let verdict = blind.review(MUTATE, &Review::create("default", ingress("shop")));
    assert_mentions(text(&verdict["status"]["message"]), "Ravelin cannot reach the apiserver");

    cluster.api().delete("/api/v1/namespaces/ingress/pods/admission").success();
    let cause = "Service ingress/admission:8443 through the apiserver got HTTP 503: check that";
    assert_mentions(text(&refusal("other")), cause);

    let role = "/apis/rbac.authorization.k8s.io/v1/namespaces/issuer/roles/ravelin";
    cluster.api().delete(role).success();
    wait::until("the right is gone", || text(&refusal("other")).contains("HTTP 403: apply the"));
    let missing = "may not create services/proxy https:issuer-webhook:443 in issuer";
    assert_mentions(&register().stderr, missing);
}
