//! What holds for every injector, whatever the pod.

use harness::generate::Generator;
use harness::{Endpoint, Review};
use serde_json::{Value, json};

use super::controller_mesh::{MUTATE_POD, key};
use super::fixture::*;
use super::fluent_pvc::{MUTATE, assert_pairs};
use super::fluent_pvc_validator::VALIDATE;
use crate::support::*;

const SEEDS: u64 = 100;

/// A random pod with fields from the future, and maps and lists that are absent, empty or null.
fn awkward_pod(random: &mut Generator, labels: &Value) -> Value {
    fn hollow_out(random: &mut Generator, object: &mut Value, field: &str, empty: Value) {
        match random.pick(&["absent", "empty", "null", "kept", "kept"]) {
            "absent" => drop(object.as_object_mut().unwrap().remove(field)),
            "empty" => object[field] = empty,
            "null" => object[field] = Value::Null,
            _ => {}
        }
    }
    let future = json!({"a/b~c": [1.5, null, {}]});
    let sidecar = json!({"name": "native", "restartPolicy": "Always", "future": future});
    let spec = json!({"hostNetwork": null, "future": future, "initContainers": [sidecar]});
    let labels =
        merged(labels.clone(), json!({key("enable-iptables"): random.pick(&["true", "no"])}));
    let annotations = json!({key("log-path"): "/shared/logs", "a/b~c": "1"});
    let metadata = json!({"labels": labels, "annotations": annotations});
    let mut pod = merged(random.pod("web"), json!({"metadata": metadata, "spec": spec}));

    hollow_out(random, &mut pod["metadata"], "annotations", json!({}));
    for field in ["volumes", "initContainers"] {
        hollow_out(random, &mut pod["spec"], field, json!([]));
    }
    for container in pod["spec"]["containers"].as_array_mut().unwrap() {
        container["future"] = future.clone();
        container["resources"] = json!({"limits": {"cpu": "1000m", "memory": "1024Mi"}});
        container["env"] = json!([{"name": "OWN", "future": future}]);
        for field in ["env", "args", "volumeMounts"] {
            hollow_out(random, container, field, json!([]));
        }
    }
    pod
}

/// Whether all of `before` is still in `after`, in the same order.
fn survives(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Null, _) => true,
        (Value::Object(before), Value::Object(after)) => {
            before.iter().all(|(key, old)| after.get(key).is_some_and(|new| survives(old, new)))
        }
        (Value::Array(before), Value::Array(after)) => {
            let mut rest = after.iter();
            before.iter().all(|old| rest.any(|new| survives(old, new)))
        }
        _ => before == after,
    }
}

#[test]
fn a_patch_applies_only_adds_and_is_empty_the_second_time() {
    let fixture = with_minimal_crds();
    let (namespace, model) = fixture.pod_for_both();
    for seed in 0..SEEDS {
        let pod = awkward_pod(&mut Generator::new(seed), &model["metadata"]["labels"]);
        for (path, sidecar) in [(MUTATE, "shipper"), (MUTATE_POD, "ctrlmesh-proxy")] {
            let review = |pod: &Value| {
                let review = Review::create(&namespace, pod.clone()).with("dryRun", json!(true));
                fixture.server.review(path, &review)
            };
            let verdict = review(&pod);
            let injected = patched(&pod, &verdict);
            assert!(
                names(&injected["spec"]["containers"]).contains(&sidecar),
                "{path}, seed {seed}"
            );
            assert!(survives(&pod, &injected), "{path}, seed {seed}: {pod} became {injected}");
            for operation in operations(&verdict) {
                assert_eq!(operation["op"], "add", "{path}, seed {seed}: {operation}");
            }
            assert_eq!(operations(&review(&injected)), [] as [Value; 0], "{path}, seed {seed}");
        }
    }
}

#[test]
fn other_operations_subresources_and_kinds_pass_unchanged() {
    let fixture = with_minimal_crds();
    let (namespace, pod) = fixture.pod_for_both();
    let creation = || Review::create(&namespace, pod.clone());
    for review in [
        Review::update(&namespace, pod.clone(), pod.clone()),
        creation().with("operation", json!("DELETE")).with("object", Value::Null),
        creation().with("subResource", json!("eviction")),
        Review::create(&namespace, merged(pod.clone(), json!({"kind": "ConfigMap"}))),
        Review::create(&namespace, merged(pod.clone(), json!({"apiVersion": "example.com/v1"}))),
    ] {
        for path in [MUTATE, VALIDATE, MUTATE_POD] {
            let unchanged = json!({"uid": review.uid(), "allowed": true});
            assert_eq!(fixture.server.review(path, &review), unchanged, "{path}");
        }
    }
    assert_pairs(fixture, &namespace, &[]);
}

#[test]
fn the_log_sidecar_is_not_taken_for_an_app_of_the_mesh() {
    let fixture = with_minimal_crds();
    let (namespace, pod) = fixture.pod_for_both();
    let pod = fixture.create_pod(&namespace, &pod).success();
    assert_eq!(names(&pod["spec"]["containers"]), ["ctrlmesh-proxy", "app", "shipper"]);
    assert_eq!(pod["spec"]["containers"][2].get("args"), None);
    assert_pairs(fixture, &namespace, &[pod]);
}

#[test]
fn a_failed_lookup_refuses_and_is_logged_as_our_failure() {
    let fixture = with_minimal_crds();
    let (namespace, pod) = fixture.pod_for_both();
    let kubeconfig = fixture.cluster.kubeconfig(&fixture.cluster.user("without-rights"));
    let sections = json!({"fluentPVC": {}, "controllerMesh": {"proxyImage": "proxy:1"}});
    for (binary, path, code, call) in [
        ("fluent-pvc-mutate", MUTATE, 500, "cannot get FluentPVC"),
        ("fluent-pvc-validate", VALIDATE, 500, "cannot get fluentpvcs"),
        ("controller-mesh", MUTATE_POD, 400, "cannot list ShardingConfigs"),
    ] {
        let function = function_on(&kubeconfig, binary, sections.clone());
        let verdict = function.review(path, &Review::create(&namespace, pod.clone()));
        assert_eq!(
            (&verdict["allowed"], &verdict["status"]["code"]),
            (&json!(false), &json!(code))
        );
        let logged = harness::wait::for_value("the decision is logged", || {
            function.process().logged("decision").pop()
        });
        for message in [&verdict["status"]["message"], &logged["error"]] {
            assert_mentions(text(message), call);
            assert_mentions(text(message), "is forbidden");
        }
    }
}
