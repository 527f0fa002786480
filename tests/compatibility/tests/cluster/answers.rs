//! Answers and reports that rest on lookups.

use compatibility::fixtures::*;
use compatibility::recording::{answer, assert_as_recorded};
use harness::endpoint::Request;
use harness::{Endpoint, Environment, Review, cli, scratch};
use serde_json::{Value, json};

use crate::support::{cluster, moto};

fn labelled(labels: Value) -> Review {
    let mut pod = pod("web");
    pod["metadata"]["labels"] = labels;
    creation("apps", pod).with("dryRun", json!(true))
}

#[test]
fn every_setting_has_the_same_effect() {
    let cluster = cluster();
    // The secret in which `onboard` stores a kubeconfig, under the name that the template gives.
    for name in ["default", "staging"] {
        let kubeconfig = scratch::read(cluster.admin_kubeconfig());
        moto().create_secret(&format!("stack/kubeconfig/{name}"), &kubeconfig);
    }
    let environment = Environment::new().config(&input("everything.yaml"));
    let environment = environment.secret(moto().url(), "stack/kubeconfig/{cluster}");
    let start = |name| function(name, &environment);

    let pod_security = start("pod-security");
    let privileged = creation("apps", privileged_pod("web"));
    let exempt_user = privileged.clone().with("userInfo", json!({"username": "break-glass"}));
    let mut exempt_runtime = privileged.clone();
    exempt_runtime.0["request"]["object"]["spec"]["runtimeClassName"] = json!("gvisor");
    let in_staging = Request::review("/pod-security/staging", &privileged)
        .header("authorization", &format!("Bearer {BEARER_TOKEN}"));

    let logged = labelled(json!({"fluent-pvc-operator.tech.zozo.com/fluent-pvc-name": "logs"}));
    let mut annotated = logged.clone();
    annotated.0["request"]["object"]["metadata"]["annotations"] =
        json!({"example.com/logs": "shipped"});
    let meshed = labelled(json!({"ctrlmesh.kusionstack.io/enable-proxy": "true", "shard": "east"}));

    let observed = json!({
        "a denial": ask(&pod_security, "/pod-security", &privileged),
        "a warning": ask(&pod_security, "/pod-security", &creation("apps", pod("web"))),
        "an exempt user": ask(&pod_security, "/pod-security", &exempt_user),
        "an exempt runtime class": ask(&pod_security, "/pod-security", &exempt_runtime),
        "warnOnly": answer(&pod_security.send(&in_staging)),
        "a claim": ask(&start("fluent-pvc-mutate"), "/pod/mutate", &annotated),
        "no claim": ask(&start("fluent-pvc-validate"), "/pod/validate", &logged),
        "a proxy": ask(&start("controller-mesh"), "/mutate-pod", &meshed),
    });
    assert_as_recorded("lookups", &observed);
}

#[test]
fn a_users_own_webhook_makes_every_call() {
    let cluster = cluster();
    let environment = Environment::new().config(&input("own-webhook.yaml"));
    let environment = environment.kubeconfig(cluster.admin_kubeconfig());
    let (function, review) =
        (function("compatibility-function", &environment), creation("apps", pod("calls")));
    let observed = json!({
        "calls": ask(&function, "/own/validate", &review),
        "a dry run": ask(&function, "/own/validate", &review.clone().with("dryRun", json!(true))),
    });
    assert_as_recorded("own-webhook-calls", &observed);
}

#[test]
fn scan_reports_the_same_json() {
    let cluster = cluster();
    cluster.kubectl(&["create", "namespace", "shop"]).success();
    for pod in [pod("plain"), privileged_pod("privileged")] {
        cluster.api().post("/api/v1/namespaces/shop/pods", &pod).success();
    }
    let config = input("everything.yaml");
    let scan = |flags: &[&str]| {
        let arguments = [&["scan", "-n", "shop", "--output", "json"], flags].concat();
        let output = cli::run_on(cluster.admin_kubeconfig(), &arguments);
        let report: Value = serde_json::from_str(&output.stdout).expect(&output.stderr);
        json!({"exit code": output.code, "report": report})
    };
    let observed = json!({
        "plain": scan(&[]),
        "under a floor": scan(&["--config", scratch::text(&config), "--cluster", "prod"]),
    });
    assert_as_recorded("scan", &observed);
}
