//! The injectors' registrations.

use harness::{cli, scratch};
use serde_json::json;

use super::controller_mesh::key;
use super::fixture::*;
use super::fluent_pvc::NAME_LABEL;
use crate::support::*;

#[test]
fn the_hooks_fail_closed_for_labelled_pods_alone() {
    let exists = json!({"matchExpressions": [{"key": NAME_LABEL, "operator": "Exists"}]});
    let enabled = json!({"matchLabels": {key("enable-proxy"): "true"}});
    for (stage, name, selector, side_effects) in [
        (MUTATING, "fluent-pvc-mutate", &exists, "NoneOnDryRun"),
        (VALIDATING, "fluent-pvc-validate", &exists, "None"),
        (MUTATING, "controller-mesh", &enabled, "NoneOnDryRun"),
    ] {
        let stored = with_minimal_crds().api.get(&format!("{stage}/ravelin-{name}")).success();
        let [hook] = list(&stored["webhooks"]) else { panic!("{stored}") };
        let [rule] = list(&hook["rules"]) else { panic!("{hook}") };
        assert_eq!(json!([rule["operations"], rule["resources"]]), json!([["CREATE"], ["pods"]]));
        assert_eq!(
            json!([hook["objectSelector"], hook["sideEffects"], hook["failurePolicy"]]),
            json!([selector, side_effects, "Fail"])
        );
    }
}

#[test]
fn registration_refuses_to_run_beside_upstreams_entries() {
    let fixture = with_minimal_crds();
    let entries = [
        (MUTATING, "pod-mutation-webhook.fluent-pvc-operator.tech.zozo.com"),
        (VALIDATING, "pod-validation-webhook.fluent-pvc-operator.tech.zozo.com"),
        (MUTATING, "mutating-pod.ctrlmesh.kusionstack.io"),
        (MUTATING, "pod.ctrlmesh.mutating.io"),
    ];
    for (stage, name) in entries {
        let entry = json!({
            "name": name,
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"url": format!("https://{}", harness::fault::dead_address())},
            // Out of the way of the other tests.
            "namespaceSelector": {"matchLabels": {"upstream": "true"}},
            "rules": [
                {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]},
            ],
        });
        fixture
            .api
            .post(stage, &json!({"metadata": {"name": name}, "webhooks": [entry]}))
            .success();
    }
    let (kubeconfig, flags) =
        (fixture.cluster.admin_kubeconfig(), ["--config", scratch::text(&fixture.config)]);
    let error = cli::register(kubeconfig, fixture.server.url(), fixture.server.ca_file(), &flags)
        .failure(1);
    for (_, name) in entries {
        assert_mentions(&error, &format!("upstream's webhook {name} would run beside"));
    }
}
