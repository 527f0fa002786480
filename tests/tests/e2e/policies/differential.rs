//! The same files give the same answers through Ravelin as in the apiserver itself.

use std::collections::{BTreeMap, BTreeSet};

use harness::api::collection_of;
use harness::http::Response;
use harness::support::check::documents;
use harness::support::policies::{binding, config_map, policies_config, policy};
use harness::{Cluster, scratch, wait};
use serde_json::{Value, json};

use super::{cases, cluster, guard};
use crate::support::{merged, text};

const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

/// Only its own case's policy is for an object with this label.
fn labelled(object: Value, case: &str) -> Value {
    merged(object, json!({"metadata": {"labels": {"case": case}}}))
}

/// Dry runs of several operations, kinds, versions and namespaces.
fn requests(cluster: &Cluster, case: &str) -> Vec<Response> {
    let api = cluster.api();
    let create =
        |path: &str, object| api.post(&format!("{path}?dryRun=All"), &labelled(object, case));
    let namespaced = |namespace, object: Value| create(&collection_of(namespace, &object), object);
    let autoscaler = |version: &str| {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
        let spec = json!({"scaleTargetRef": target, "maxReplicas": 2});
        let api_version = format!("autoscaling/{version}");
        json!({"apiVersion": api_version, "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}, "spec": spec})
    };
    let stored = format!("{CONFIG_MAPS}/{case}?dryRun=All");
    vec![
        namespaced("default", config_map("plain", json!({"a": "b"}))),
        namespaced("gold", config_map("special", json!({"a": "b"}))),
        namespaced("default", autoscaler("v1")),
        namespaced("default", autoscaler("v2")),
        create(
            "/apis/rbac.authorization.k8s.io/v1/clusterroles",
            json!({"metadata": {"name": "plain"}}),
        ),
        create(
            "/api/v1/namespaces",
            json!({"metadata": {"name": "new", "labels": {"tier": "gold"}}}),
        ),
        api.patch(&stored, &json!({"metadata": {"labels": {"case": null}}})),
        api.delete(&stored),
    ]
}

/// What the user is told, without the words that an apiserver puts before any webhook's denial.
fn seen(response: &Response) -> Value {
    let (status, warnings) = (response.json(), BTreeSet::from_iter(response.warnings()));
    if response.status < 300 {
        return json!({"warnings": warnings});
    }
    let message = text(&status["message"]);
    let message = message.split_once(".ravelin\" denied the request: ").map_or(message, |it| it.1);
    let (code, reason, details) = (response.status, &status["reason"], &status["details"]);
    json!({"code": code, "reason": reason, "message": message, "details": details, "warnings": warnings})
}

/// The policies' annotations of the audit log since event `start`, with dots in place of slashes.
fn annotations(cluster: &Cluster, start: usize) -> BTreeSet<(String, String)> {
    let events = cluster.audit_events_of(&cluster.user(&scratch::unique("nobody")));
    assert!(events.is_empty(), "asking has only made the log catch up");
    let events = cluster.audit_events().split_off(start);
    let all = events.iter().filter_map(|event| event["annotations"].as_object()).flatten();
    let all = all.map(|(key, value)| {
        (key.rsplit(".ravelin/").next().unwrap_or(key).replace('/', "."), text(value).to_owned())
    });
    all.filter(|(key, _)| key.starts_with("validation.policy") || key.starts_with("annotates"))
        .collect()
}

#[test]
fn matching_params_actions_and_messages_are_an_apiservers() {
    let (cluster, cases) = (cluster(), cases::all());
    let gold = json!({"metadata": {"name": "gold", "labels": {"tier": "gold"}}});
    cluster.api().post("/api/v1/namespaces", &gold).success();
    let mut objects = Vec::new();
    for (name, policy_patch, binding_patch) in &cases {
        cluster.api().post(CONFIG_MAPS, &labelled(config_map(name, json!({})), name)).success();
        let own = json!({"matchResources": {"objectSelector": {"matchLabels": {"case": name}}}});
        objects.extend([
            policy(name, policy_patch.clone()),
            binding(name, merged(own, binding_patch.clone())),
        ]);
    }
    let [params, policies] =
        [&cases::params(), &objects].map(|it| scratch::file("objects.yaml", documents(it)));
    // The last case's binding is the last to be created and deleted, and it needs params.
    let last = cases[cases.len() - 1].0;
    let await_denial = |cause: Option<&str>| {
        wait::until("the last case is answered as expected", || {
            let response = requests(&cluster, last).remove(0);
            cause.map_or(response.status == 201, |cause| response.body.contains(cause))
        });
    };
    let ask_all = || {
        await_denial(Some("paramRef.namespace must not be provided"));
        let start = cluster.audit_events().len();
        let answers = cases
            .iter()
            .map(|(name, ..)| (*name, requests(&cluster, name).iter().map(seen).collect()));
        (answers.collect::<BTreeMap<_, Vec<_>>>(), annotations(&cluster, start))
    };

    cluster
        .kubectl(&["create", "-f", scratch::text(&params), "-f", scratch::text(&policies)])
        .success();
    let (expected, expected_annotations) = ask_all();
    cluster.kubectl(&["delete", "--wait=false", "-f", scratch::text(&policies)]).success();
    await_denial(None);
    let _server =
        guard(&cluster, &policies_config(&[objects, cases::params()].concat(), json!({})));
    let (found, found_annotations) = ask_all();

    let codes: BTreeSet<_> =
        expected.values().flatten().filter_map(|it| it["code"].as_u64()).collect();
    assert_eq!(Vec::from_iter(codes), [403, 413, 422]);
    for (case, answers) in &expected {
        for (index, answer) in answers.iter().enumerate() {
            assert_eq!(&found[case][index], answer, "request {index} of case {case}");
        }
    }
    assert!(expected_annotations.len() >= 3, "{expected_annotations:?}");
    assert_eq!(found_annotations, expected_annotations);
}
