//! One line of JSON for each decision.

use harness::{Review, generate, scratch};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_decision_names_the_request_and_its_verdict() {
    let cluster = shared_cluster();
    let namespace = cluster.baseline_namespace();

    on_both_hosts(&cluster.reader, json!({}), |endpoint| {
        let denial = decision(endpoint, &privileged(&namespace));
        let expected = json!({
            "cluster": "default",
            "endpoint": "pod-security",
            "user": "alice",
            "operation": "CREATE",
            "resource": "pods",
            "namespace": namespace,
            "name": "web",
            "verdict": "deny",
            "code": 403,
            "error": null,
        });
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(&denial[field], value, "{field} in {denial}");
        }
        assert!(denial["durationMs"].is_number(), "{denial}");

        let good = Review::create(&namespace, generate::baseline_pod("web"));
        assert_eq!(decision(endpoint, &good)["verdict"], "allow");

        let failure = decision(endpoint, &privileged("missing"));
        assert_eq!((&failure["verdict"], &failure["code"]), (&json!("deny"), &json!(500)));
        assert_mentions(text(&failure["error"]), "not found");
    });
}

#[test]
fn neither_the_pod_nor_the_token_is_logged() {
    let cluster = shared_cluster();
    let kubeconfig: Value = serde_json::from_str(&scratch::read(&cluster.reader)).unwrap();
    let token = text(&kubeconfig["users"][0]["user"]["token"]);
    let mut pod = generate::privileged_pod("web");
    pod["spec"]["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": "swordfish"}]);
    let namespaces = [cluster.baseline_namespace(), "missing".to_owned()];

    on_both_hosts(&cluster.reader, json!({}), |endpoint| {
        for namespace in &namespaces {
            decision(endpoint, &Review::create(namespace, pod.clone()));
        }
        let log = endpoint.process().stdout() + &endpoint.process().stderr();
        assert!(!log.contains("swordfish") && !log.contains(token), "{log}");
    });
}
