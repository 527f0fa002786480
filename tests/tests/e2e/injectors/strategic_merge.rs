//! Strategic merge, held to `kubectl patch --local`.

use harness::support::similar_pods::SimilarPods;
use harness::{process, programs, scratch};
use serde_json::{Value, json};
use shared::patch::strategic::{apply, diff};

const SEEDS_FOR_KUBECTL: u64 = 40;

/// The patch as a person would write it.
fn without_order(patch: &Value) -> Value {
    match patch {
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| !key.starts_with("$setElementOrder/"))
            .map(|(key, value)| (key.clone(), without_order(value)))
            .collect(),
        Value::Array(items) => items.iter().map(without_order).collect(),
        scalar => scalar.clone(),
    }
}

#[track_caller]
fn assert_agrees_with_kubectl(live: &Value, patch: &Value, case: &str) {
    let [pod_file, patch_file] =
        [live, patch].map(|value| scratch::file("x.json", value.to_string()));
    let mut kubectl = programs::command(programs::tool("kubectl"));
    kubectl.args(["patch", "--local", "--type=strategic", "-o", "json", "-f"]).arg(pod_file);
    let theirs = process::run(kubectl.arg("--patch-file").arg(patch_file)).success();
    let mut ours = live.clone();
    apply(&mut ours, patch).unwrap();
    let difference = json_patch::diff(&ours, &theirs.parse().unwrap());
    assert!(difference.is_empty(), "{case}: kubectl's result differs by {difference}");
}

#[test]
fn applying_agrees_with_kubectl() {
    for seed in 0..SEEDS_FOR_KUBECTL {
        let mut pods = SimilarPods::new(seed);
        let (mut live, to) = (pods.pod(), pods.pod());
        let patch = diff(&live, &to);
        pods.drift(&mut live);
        assert_agrees_with_kubectl(&live, &patch, &format!("seed {seed}"));
        assert_agrees_with_kubectl(
            &live,
            &without_order(&patch),
            &format!("seed {seed}, unordered"),
        );
    }
}

#[test]
fn directives_that_no_diff_makes_agree_with_kubectl() {
    let live = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": {
        "nodeSelector": {"a": "1"},
        "securityContext": {"runAsUser": 1},
        "containers": [{"name": "proxy"}, {"name": "app"}],
        "volumes": [{"name": "a"}, {"name": "b"}],
    }});
    let patch = json!({"spec": {
        "nodeSelector": {"$patch": "replace", "b": "2"},
        "securityContext": {"$patch": "delete"},
        "containers": [{"name": "new"}],
        "volumes": [{"name": "c"}, {"$patch": "replace"}],
        "initContainers": [{"name": "gone", "$patch": "delete"}, {"name": "init", "image": null}],
        "dnsConfig": {"$patch": "delete"},
    }});
    assert_agrees_with_kubectl(&live, &patch, "directives");
}
