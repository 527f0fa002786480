//! When the namespace is looked up, and what happens when that fails. Outages of the
//! function's dependencies, and its recovery from them, are in `faults`.

use harness::fault::{Silent, dead_address};
use harness::{Endpoint, Environment, Review, Server, generate, scratch, wait};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn an_unknown_namespace_fails_closed() {
    let cluster = shared_cluster();
    on_both_hosts(&cluster.reader, json!({}), |endpoint| {
        assert_lookup_fails(endpoint, "missing", "10s", "not found");
        assert_violation(&endpoint.review(PATH, &privileged(&cluster.baseline_namespace())));
    });
}

#[test]
fn a_namespace_that_is_no_valid_name_fails_closed() {
    let cluster = shared_cluster();
    // Pasted into a URL, most of these would fetch something without labels, and so allow the pod.
    let names = [
        "",
        "default/status",
        "default?x=",
        "default#",
        "../namespaces/default",
        "%64efault",
        "Default",
    ];
    on_both_hosts(cluster.admin_kubeconfig(), json!({}), |endpoint| {
        for name in names {
            assert_lookup_fails(endpoint, name, "10s", "valid");
        }
    });
}

#[test]
fn serve_fails_closed_while_it_can_neither_watch_nor_look_up() {
    let (cluster, hung) = (shared_cluster(), Silent::listen());
    for (kubeconfig, timeout, cause) in [
        (cluster.kubeconfig(&cluster.user("without-rights")), "10s", "forbidden"),
        (kubeconfig_for(&dead_address()), "10s", "refused"),
        (kubeconfig_for(&hung.address()), "2s", "timed out"),
    ] {
        assert_lookup_fails(&Server::on(&kubeconfig).start_unready(), "default", timeout, cause);
    }
}

#[test]
fn a_secret_is_found_by_its_arn() {
    let cluster = shared_cluster();
    let arn = moto().create_secret("by-arn", &scratch::read(&cluster.reader));
    let function = function(&Environment::new().secret(moto().url(), &arn));
    assert_violation(&function.review(PATH, &privileged(&cluster.baseline_namespace())));
}

#[test]
fn a_secret_may_not_name_a_file() {
    let cluster = shared_cluster();
    let mut kubeconfig: Value = serde_json::from_str(&scratch::read(&cluster.reader)).unwrap();
    let token_file = scratch::file("token", text(&kubeconfig["users"][0]["user"]["token"]));
    kubeconfig["users"][0]["user"] = json!({"tokenFile": token_file});
    let function = function(&from_secret(&scratch::file("kubeconfig", kubeconfig.to_string())));
    assert_lookup_fails(&function, "default", "10s", "file");
}

#[test]
fn a_compliant_pod_is_looked_up_by_serve_and_on_request() {
    let cluster = shared_cluster();
    let review = Review::create(&cluster.baseline_namespace(), generate::restricted_pod("web"));
    let annotations = json!({"enforce-policy": "baseline:latest"});
    let expected = json!({"uid": review.uid(), "allowed": true, "auditAnnotations": annotations});

    assert_eq!(Server::on(&cluster.reader).start().review(PATH, &review), expected);

    let config = pod_security_config(json!({"skipLookupForCompliantPods": false}));
    let function = function(&Environment::new().kubeconfig(&cluster.reader).config(&config));
    assert_eq!(function.review(PATH, &review), expected);
}

#[test]
fn a_relabel_counts_at_once_unless_namespaces_are_cached() {
    let cluster = shared_cluster();
    let caching = |seconds: u32| {
        let config = pod_security_config(json!({"namespaceCacheSeconds": seconds}));
        function(&Environment::new().kubeconfig(&cluster.reader).config(&config))
    };
    let live = function(&Environment::new().kubeconfig(&cluster.reader));
    let (brief, long) = (caching(1), caching(3600));
    let namespace = cluster.baseline_namespace();
    let review = privileged(&namespace);
    for function in [&live, &brief, &long] {
        assert_violation(&function.review(PATH, &review));
    }

    cluster.label(&namespace, &[(ENFORCE, "privileged")]);
    assert_allowed(&live.review(PATH, &review));
    wait::until("the entry expires", || brief.review(PATH, &review)["allowed"] == true);
    assert_violation(&long.review(PATH, &review));
}

#[test]
fn a_failed_lookup_is_not_cached() {
    let cluster = shared_cluster();
    let config = pod_security_config(json!({"namespaceCacheSeconds": 3600}));
    let function = function(&Environment::new().kubeconfig(&cluster.reader).config(&config));
    assert_lookup_fails(&function, "late", "10s", "not found");

    let namespace = json!({"metadata": {"name": "late", "labels": {ENFORCE: "baseline"}}});
    cluster.api().post("/api/v1/namespaces", &namespace).success();
    assert_violation(&function.review(PATH, &privileged("late")));
}
