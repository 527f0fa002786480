//! The five examples work as they are: in the apiserver, in the function, and in `check`.

use std::path::Path;

use harness::api::collection_of;
use harness::support::check::{check_json, documents, list};
use harness::support::policies::POLICIES_PATH;
use harness::{Emulator, Endpoint, Environment, Review, programs, scratch, wait};
use serde_json::{Value, json};

use super::{EXAMPLES, cluster};
use crate::support::{assert_allowed, assert_mentions, merged, text};

const RULES: [&str; 5] = [
    "allowed-registries",
    "no-latest-tag",
    "no-load-balancers",
    "required-labels",
    "resource-limits",
];

fn pod(image: &str, spec: Value) -> Value {
    let container = json!({"name": "app", "image": image, "resources": {"limits": {"cpu": 0.5, "memory": "1Gi"}}});
    let spec = merged(json!({"containers": [container]}), spec);
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec})
}

/// Objects, each with the one rule that it breaks.
fn samples() -> Vec<(Value, Option<&'static str>)> {
    let (good, none) = ("registry.example.com/web:1", json!({}));
    let service = |spec: Value| {
        let spec = merged(json!({"ports": [{"port": 80}]}), spec);
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec})
    };
    let deployment = |labels: Value| {
        let template =
            json!({"metadata": {"labels": {"a": "b"}}, "spec": pod(good, json!({}))["spec"]});
        let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "template": template});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "labels": labels}, "spec": spec})
    };
    let digest = format!("registry.k8s.io/pause@sha256:{}", "0".repeat(64));
    vec![
        (pod(good, none.clone()), None),
        (pod(&digest, none.clone()), None),
        (pod("registry.example.com.evil.test/web:1", none.clone()), Some("allowed-registries")),
        (pod("registry.example.com/web", none.clone()), Some("no-latest-tag")),
        (pod("registry.example.com/web:latest", none.clone()), Some("no-latest-tag")),
        (
            pod(good, json!({"initContainers": [{"name": "init", "image": good}]})),
            Some("resource-limits"),
        ),
        (service(none.clone()), None),
        (service(json!({"type": "LoadBalancer"})), Some("no-load-balancers")),
        (deployment(json!({"team": "shop"})), None),
        (deployment(none), Some("required-labels")),
    ]
}

#[test]
fn each_rule_gives_the_same_message_in_all_three_places() {
    let (cluster, config) = (cluster(), Path::new(EXAMPLES).join("ravelin.yaml"));
    let create = |object: &Value| {
        cluster.api().post(&format!("{}?dryRun=All", collection_of("default", object)), object)
    };
    let defaulted: Vec<_> = samples().iter().map(|(object, _)| create(object).success()).collect();
    let older = "/api/v1/namespaces/default/pods/older";
    let old_pod = merged(pod("nginx", json!({})), json!({"metadata": {"name": "older"}}));
    cluster.api().post(&collection_of("default", &old_pod), &old_pod).success();
    for rule in RULES {
        cluster.kubectl(&["create", "-f", &format!("{EXAMPLES}/{rule}.yaml")]).success();
    }
    wait::until("every rule is in force", || {
        samples().iter().all(|(object, rule)| (create(object).status == 201) == rule.is_none())
    });
    let function =
        Emulator::start(&programs::binary("policies"), &Environment::new().config(&config));

    for ((object, rule), defaulted) in samples().into_iter().zip(defaulted) {
        let verdict = function.review(POLICIES_PATH, &Review::create("default", defaulted));
        let (code, report) = check_json(
            documents(std::slice::from_ref(&object)),
            &["--config", scratch::text(&config)],
        );
        let Some(rule) = rule else {
            assert_allowed(&verdict);
            assert_eq!((code, &report["results"][0]["notJudged"]), (0, &Value::Null), "{report}");
            continue;
        };
        let status = create(&object).json();
        assert_eq!(
            (&verdict["status"]["message"], &verdict["status"]["code"]),
            (&status["message"], &status["code"])
        );
        let [violation] = list(&report["results"][0]["violations"]) else { panic!("{report}") };
        assert_eq!((code, text(&violation["reason"])), (1, rule));
        assert_mentions(
            text(&status["message"]),
            &format!("'{rule}' denied request: {}", text(&violation["detail"])),
        );
    }

    // A pod from before the rules stays editable, and gets no further image that breaks them.
    cluster.api().patch(older, &json!({"metadata": {"labels": {"a": "b"}}})).success();
    let debugging =
        json!({"spec": {"ephemeralContainers": [{"name": "debug", "image": "busybox:1"}]}});
    let refusal = cluster.api().patch(&format!("{older}/ephemeralcontainers"), &debugging);
    assert_mentions(&refusal.body, "image busybox:1 must start with");
}
