//! The registration follows from the bound policies.

use std::collections::BTreeSet;

use harness::api::collection_of;
use harness::support::policies::{binding, config_map, creating, policies_config, policy};
use harness::{Endpoint, wait};
use serde_json::{Value, json};

use super::{cluster, guard};
use crate::support::{assert_mentions, text};

#[test]
fn only_what_a_binding_is_for_leaves_the_cluster_and_an_outage_stops_only_what_denies() {
    let cluster = cluster();
    let watched = cluster.namespace(&[("watched", "yes")]);
    let any = json!({"operations": ["CREATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"]});
    let mut named = creating("", "configmaps");
    named["resourceNames"] = json!(["named"]);
    let passing = |constraints: Value| json!({"matchConstraints": constraints, "validations": [{"expression": "true"}]});
    let objects = [
        policy("unbound", json!({"matchConstraints": {"resourceRules": [any]}})),
        policy("by-name", passing(json!({"resourceRules": [named]}))),
        binding("by-name", json!({})),
        policy("narrowed", passing(json!({"resourceRules": [any]}))),
        binding(
            "narrowed",
            json!({"validationActions": ["Warn"], "matchResources": {"resourceRules": [creating("", "serviceaccounts")]}}),
        ),
        policy(
            "wide",
            passing(
                json!({"resourceRules": [any], "excludeResourceRules": [creating("", "secrets")]}),
            ),
        ),
        binding(
            "wide",
            json!({"matchResources": {"namespaceSelector": {"matchLabels": {"watched": "yes"}}}}),
        ),
        policy("exact", passing(json!({"resourceRules": [any]}))),
        binding(
            "exact",
            json!({"matchResources": {"matchPolicy": "Exact", "resourceRules": [creating("autoscaling", "*")]}}),
        ),
    ];
    let server = guard(&cluster, &policies_config(&objects, json!({})));
    let create = |namespace: &str, api_version: &str, kind: &str, name: &str| {
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
        cluster.api().post(&format!("{}?dryRun=All", collection_of(namespace, &object)), &object)
    };
    let called = || -> BTreeSet<_> {
        let lines = server.process().logged("decision");
        lines
            .iter()
            .filter(|it| it["user"] == "admin")
            .map(|it| text(&it["name"]).to_owned())
            .collect()
    };
    wait::until("the apiserver calls", || {
        create("default", "v1", "ConfigMap", "named").success();
        !called().is_empty()
    });

    create("default", "v1", "ConfigMap", "other-name").success();
    create("default", "v1", "Secret", "other-namespace").success();
    create(&watched, "v1", "Secret", "excluded").success();
    create(&watched, "coordination.k8s.io/v1", "Lease", "critical").success();
    let spec = json!({"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 2});
    let autoscalers = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers";
    cluster
        .api()
        .post(autoscalers, &json!({"metadata": {"name": "other-version"}, "spec": spec}))
        .success();
    create("default", "v1", "ServiceAccount", "narrowed").success();
    create(&watched, "v1", "ConfigMap", "watched").success();
    wait::until("the last call is logged", || called().contains("watched"));
    assert_eq!(Vec::from_iter(called()), ["named", "narrowed", "watched"]);

    drop(server);
    create("default", "v1", "ServiceAccount", "narrowed").success();
    let refusal = cluster
        .api()
        .post("/api/v1/namespaces/default/configmaps", &config_map("named", Value::Null));
    assert_mentions(&refusal.body, "failed calling webhook");
}
