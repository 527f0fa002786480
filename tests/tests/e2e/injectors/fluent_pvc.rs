//! The fluent-pvc mutator, when its writes succeed.

use std::collections::BTreeSet;

use harness::{Endpoint, Review, generate, scratch};
use serde_json::{Value, json};
use shared::names::is_dns_label;

use super::fixture::*;
use super::interceptor::editing;
use crate::support::*;

pub const MUTATE: &str = "/pod/mutate";
pub const HOOK: &str = "inject.fluent-pvc-mutate.ravelin";
pub const API_VERSION: &str = "fluent-pvc-operator.tech.zozo.com/v1alpha1";
pub const NAME_LABEL: &str = "fluent-pvc-operator.tech.zozo.com/fluent-pvc-name";
pub const BINDING_LABEL: &str = "fluent-pvc-operator.tech.zozo.com/fluent-pvc-binding-name";
pub const CLAIM_FINALIZER: &str = "fluent-pvc-operator.tech.zozo.com/pvc-protection";

scenarios!(
    a_pod_gets_a_claim_a_binding_and_a_sidecar,
    items_of_the_same_name_are_replaced_but_a_containers_own_variable_stays,
    pods_of_a_stateful_set_get_a_claim_each,
    fifty_replicas_get_fifty_claims_and_the_cap_refuses_the_next,
    reinvocation_adds_only_what_is_missing,
    a_copied_manifest_gets_a_claim_of_its_own,
    a_review_delivered_twice_makes_one_pair,
    a_dry_run_is_injected_and_writes_nothing,
    a_refusal_names_its_cause_and_writes_nothing,
);

/// Creates a FluentPVC with `changes` merged into it, and returns its name.
pub fn create(fixture: &Fixture, changes: Value) -> String {
    let job = json!({"containers": [{"name": "drain", "image": "drain:1"}]});
    let fluent_pvc = json!({
        "apiVersion": API_VERSION,
        "kind": "FluentPVC",
        "metadata": {"name": scratch::unique("logs")},
        "spec": {
            "pvcSpecTemplate":
                {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
            "pvcVolumeName": "logs",
            "pvcVolumeMountPath": "/logs",
            "commonEnvs": [variable("LOG_DIR", "/logs")],
            "sidecarContainerTemplate": {"name": "shipper", "image": "shipper:1"},
            "pvcFinalizerJobSpecTemplate": {"template": {"spec": job}},
        },
    });
    let stored = fixture.api.post(&fluent_pvcs(), &merged(fluent_pvc, changes)).success();
    text(&stored["metadata"]["name"]).to_owned()
}

pub fn pod(fluent_pvc: &str) -> Value {
    merged(generate::baseline_pod("web"), json!({"metadata": {"labels": {NAME_LABEL: fluent_pvc}}}))
}

fn fluent_pvcs() -> String {
    format!("/apis/{API_VERSION}/fluentpvcs")
}

pub fn bindings(namespace: &str) -> String {
    format!("/apis/{API_VERSION}/namespaces/{namespace}/fluentpvcbindings")
}

pub fn claims(namespace: &str) -> String {
    core(namespace, "persistentvolumeclaims")
}

pub fn claim_of(pod: &Value) -> &str {
    text(&pod["metadata"]["labels"][BINDING_LABEL])
}

/// The names of a namespace's claims, and of its bindings.
pub fn written(fixture: &Fixture, namespace: &str) -> [BTreeSet<String>; 2] {
    [claims(namespace), bindings(namespace)].map(|path| {
        fixture
            .api
            .list(&path)
            .iter()
            .map(|item| text(&item["metadata"]["name"]).to_owned())
            .collect()
    })
}

/// Asserts that there is a claim and a binding for each of these pods, and no other.
#[track_caller]
pub fn assert_pairs(fixture: &Fixture, namespace: &str, pods: &[Value]) {
    let expected: BTreeSet<_> = pods.iter().map(|pod| claim_of(pod).to_owned()).collect();
    assert_eq!(expected.len(), pods.len(), "some pods share a claim");
    assert_eq!(written(fixture, namespace), [expected.clone(), expected]);
}

/// What the operator does when it finds the pod.
pub fn bind(fixture: &Fixture, namespace: &str, pod: &Value) {
    let found = json!({"name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]});
    let path = format!("{}/{}", bindings(namespace), claim_of(pod));
    fixture.api.patch(&path, &json!({"spec": {"pod": found}})).success();
}

#[track_caller]
fn assert_injected(pod: &Value) {
    let volume = json!({"name": "logs", "persistentVolumeClaim": {"claimName": claim_of(pod)}});
    assert_eq!(pod["spec"]["volumes"], json!([volume]));
    assert_eq!(names(&pod["spec"]["containers"])[..2], ["app", "shipper"]);
    for container in list(&pod["spec"]["containers"]) {
        assert_eq!(container["volumeMounts"], json!([mount("logs", "/logs")]));
        assert_eq!(container["env"], json!([variable("LOG_DIR", "/logs")]));
    }
}

fn a_pod_gets_a_claim_a_binding_and_a_sidecar(fixture: &Fixture) {
    let (namespace, fluent_pvc) = (fixture.namespace(), create(fixture, json!({})));
    let owner = fixture.api.get(&format!("{}/{fluent_pvc}", fluent_pvcs())).success();
    let owner_uid = &owner["metadata"]["uid"];
    let answer = fixture.create_pod(&namespace, &pod(&fluent_pvc));
    let (pod, warnings) = (answer.success(), answer.warnings());
    assert!(warnings.is_empty(), "{warnings:?}");
    assert_injected(&pod);
    let name = claim_of(&pod);
    assert!(name.starts_with(&format!("{fluent_pvc}-")), "{name}");

    let claim = fixture.api.get(&format!("{}/{name}", claims(&namespace))).success();
    let defaults = json!({"volumeMode": "Filesystem"});
    assert_eq!(claim["spec"], merged(owner["spec"]["pvcSpecTemplate"].clone(), defaults));
    let finalizers = json!([CLAIM_FINALIZER, "kubernetes.io/pvc-protection"]);
    assert_eq!(claim["metadata"]["finalizers"], finalizers);
    assert_eq!(claim["metadata"]["labels"], json!({BINDING_LABEL: name}));
    assert_eq!(claim["metadata"].get("ownerReferences"), None);

    let binding = fixture.api.get(&format!("{}/{name}", bindings(&namespace))).success();
    let spec = json!({
        "fluentPVC": {"name": fluent_pvc, "uid": owner_uid},
        "pvc": {"name": name, "uid": claim["metadata"]["uid"]},
        "pod": {"name": "web", "uid": ""},
    });
    assert_eq!((&binding["spec"], &binding["status"]), (&spec, &json!({"phase": "Pending"})));
    let finalizer = "fluent-pvc-operator.tech.zozo.com/fluentpvcbinding-protection";
    assert_eq!(binding["metadata"]["finalizers"], json!([finalizer]));
    let reference = json!({
        "apiVersion": API_VERSION,
        "kind": "FluentPVC",
        "name": fluent_pvc,
        "uid": owner_uid,
        "controller": true,
        "blockOwnerDeletion": true,
    });
    assert_eq!(binding["metadata"]["ownerReferences"], json!([reference]));
}

fn items_of_the_same_name_are_replaced_but_a_containers_own_variable_stays(fixture: &Fixture) {
    let part =
        |name: &str| json!({"name": "conf", "mountPath": format!("/{name}"), "subPath": name});
    let conf = json!({"name": "conf", "configMap": {"name": "conf", "defaultMode": 420}});
    let common = json!({"commonVolumes": [conf], "commonVolumeMounts": [part("a"), part("b")]});
    let fluent_pvc = create(fixture, json!({"spec": common}));
    let empty = |name| json!({"name": name, "emptyDir": {}});
    let spec = json!({"spec": {
        "volumes": [empty("logs"), empty("conf"), empty("own")],
        "initContainers": [{"name": "setup", "image": "setup:1"}],
        "containers": [
            {"name": "shipper", "image": "old:1", "args": ["old"]},
            {
                "name": "app",
                "image": "app:1",
                "env": [variable("LOG_DIR", "/mine")],
                "volumeMounts": [mount("conf", "/x"), mount("own", "/own"), mount("conf", "/y")],
            },
        ],
    }});
    let pod = fixture.create_pod(&fixture.namespace(), &merged(pod(&fluent_pvc), spec)).success();

    let claim = json!({"name": "logs", "persistentVolumeClaim": {"claimName": claim_of(&pod)}});
    assert_eq!(pod["spec"]["volumes"], json!([claim, conf, empty("own")]));
    let [shipper, app] = list(&pod["spec"]["containers"]) else { panic!("{pod}") };
    assert_eq!((&shipper["image"], shipper.get("args")), (&json!("shipper:1"), None));
    assert_eq!(shipper["volumeMounts"], json!([part("a"), part("b"), mount("logs", "/logs")]));
    let mounts = json!([part("a"), part("b"), mount("own", "/own"), mount("logs", "/logs")]);
    assert_eq!(app["volumeMounts"], mounts);
    assert_eq!(app["env"], json!([variable("LOG_DIR", "/mine")]));
    let init = &pod["spec"]["initContainers"][0];
    assert_eq!((init.get("env"), init.get("volumeMounts")), (None, None));
}

fn pods_of_a_stateful_set_get_a_claim_each(fixture: &Fixture) {
    let (namespace, pod) = (fixture.namespace(), pod(&create(fixture, json!({}))));
    let spec = json!({"replicas": 2, "podManagementPolicy": "Parallel"});
    fixture.create_workload(&namespace, "StatefulSet", &pod, spec);
    let pods = fixture.await_pods(&namespace, 2);
    pods.iter().for_each(assert_injected);

    // A controller with a stale cache may create a pod twice, which leaves a pair to be collected.
    for pod in &pods {
        let binding =
            fixture.api.get(&format!("{}/{}", bindings(&namespace), claim_of(pod))).success();
        assert_eq!(binding["spec"]["pod"], json!({"name": pod["metadata"]["name"], "uid": ""}));
    }
    assert_ne!(claim_of(&pods[0]), claim_of(&pods[1]));
}

fn fifty_replicas_get_fifty_claims_and_the_cap_refuses_the_next(fixture: &Fixture) {
    // As long as a label's value can be, and cut at the dot.
    let longest = format!("{}.{}", "a".repeat(45), "b".repeat(17));
    for changes in [json!({}), json!({"metadata": {"name": longest}})] {
        let (namespace, pod) = (fixture.namespace(), pod(&create(fixture, changes)));
        fixture.create_workload(&namespace, "Deployment", &pod, json!({"replicas": CAP}));
        let mut pods = fixture.await_pods(&namespace, CAP);
        pods.iter().for_each(assert_injected);
        assert!(pods.iter().all(|pod| is_dns_label(claim_of(pod))));

        let message = format!(
            "namespace {namespace:?} has 50 FluentPVCBindings without a pod, and \
             fluentPVC.maxUnboundBindings is 50: check that fluent-pvc-operator is running, and \
             whether pods are refused after injection"
        );
        assert_refused(&fixture.create_pod(&namespace, &pod), HOOK, 403, &message);
        assert_pairs(fixture, &namespace, &pods);

        bind(fixture, &namespace, &pods[0]);
        pods.push(fixture.create_pod(&namespace, &pod).success());
        assert_pairs(fixture, &namespace, &pods);
    }
}

fn reinvocation_adds_only_what_is_missing(fixture: &Fixture) {
    let namespace = fixture.intercepted(editing(|pod| {
        let containers = pod["spec"]["containers"].as_array_mut().unwrap();
        if let [_, shipper] = &mut containers[..] {
            shipper["image"] = json!("mirror/shipper:1");
            containers.push(json!({"name": "late", "image": "late:1"}));
        }
    }));
    let manifest = pod(&create(fixture, json!({})));
    let pods = [fixture.dry_run(&namespace, &manifest), fixture.create_pod(&namespace, &manifest)];
    let pods = pods.map(|answer| answer.success());
    for pod in &pods {
        assert_injected(pod);
        assert_eq!(names(&pod["spec"]["containers"]), ["app", "shipper", "late"]);
        assert_eq!(pod["spec"]["containers"][1]["image"], "mirror/shipper:1");
    }
    let again = fixture.server.review(MUTATE, &Review::create(&namespace, pods[1].clone()));
    assert_eq!(operations(&again), [] as [Value; 0]);
    assert_pairs(fixture, &namespace, &pods[1..]);
}

fn a_copied_manifest_gets_a_claim_of_its_own(fixture: &Fixture) {
    let (namespace, manifest) = (fixture.namespace(), pod(&create(fixture, json!({}))));
    let copy = |pod: &Value| {
        let metadata = json!({"generateName": "copy-", "labels": pod["metadata"]["labels"]});
        let copy = json!({"metadata": metadata, "spec": pod["spec"]});
        fixture.create_pod(&namespace, &copy).success()
    };
    let of_a_dry_run = copy(&fixture.dry_run(&namespace, &manifest).success());
    bind(fixture, &namespace, &of_a_dry_run);
    let of_a_bound_pod = copy(&of_a_dry_run);

    let condition = json!({
        "type": "PodMissing",
        "status": "True",
        "reason": "Timeout",
        "message": "",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    });
    let status = format!("{}/{}/status", bindings(&namespace), claim_of(&of_a_bound_pod));
    fixture.api.patch(&status, &json!({"status": {"conditions": [condition]}})).success();
    let of_a_missing_pod = copy(&of_a_bound_pod);

    let pods = [of_a_dry_run, of_a_bound_pod, of_a_missing_pod];
    pods.iter().for_each(assert_injected);
    assert_pairs(fixture, &namespace, &pods);
}

fn a_review_delivered_twice_makes_one_pair(fixture: &Fixture) {
    let (namespace, pod) = (fixture.namespace(), pod(&create(fixture, json!({}))));
    let review = Review::create(&namespace, pod.clone());
    let function =
        fixture.function("fluent-pvc-mutate", json!({"fluentPVC": {"maxUnboundBindings": 1}}));
    let first = function.review(MUTATE, &review);
    let injected = patched(&pod, &first);
    assert_injected(&injected);

    let status = format!("{}/{}/status", bindings(&namespace), claim_of(&injected));
    let moved_on = fixture.api.patch(&status, &json!({"status": {"phase": "Ready"}})).success();
    assert_eq!(function.review(MUTATE, &review), first);
    assert_eq!(fixture.api.get(&status).success(), moved_on);
    assert_pairs(fixture, &namespace, &[injected]);
}

fn a_dry_run_is_injected_and_writes_nothing(fixture: &Fixture) {
    let namespace = fixture.namespace();
    assert_injected(&fixture.dry_run(&namespace, &pod(&create(fixture, json!({})))).success());
    assert_pairs(fixture, &namespace, &[]);
}

fn a_refusal_names_its_cause_and_writes_nothing(fixture: &Fixture) {
    let (namespace, name) = (fixture.namespace(), create(fixture, json!({})));
    let doomed = create(fixture, json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    fixture.api.delete(&format!("{}/{doomed}", fluent_pvcs())).success();
    let with = |spec| merged(pod(&name), json!({"spec": spec}));
    let app = json!({"name": "app", "image": "app:1", "volumeMounts": [mount("own", "/logs")]});

    for (pod, code, message) in [
        (
            pod("missing"),
            500,
            "Internal error occurred: cannot get FluentPVC \"missing\": \
             fluentpvcs.fluent-pvc-operator.tech.zozo.com \"missing\" not found"
                .to_owned(),
        ),
        (pod(&doomed), 403, format!("FluentPVC {doomed:?} is being deleted")),
        (with(json!({"containers": []})), 403, "pod has no containers".to_owned()),
        (
            with(json!({"initContainers": [{"name": "shipper", "image": "mine:1"}]})),
            403,
            format!(
                r#"init container "shipper" has the name of the sidecar of FluentPVC {name:?}"#
            ),
        ),
        (
            with(json!({"containers": [app], "volumes": [{"name": "own", "emptyDir": {}}]})),
            403,
            format!(
                r#"with FluentPVC {name:?}, container "app" would mount both "own" and "logs" at "/logs""#
            ),
        ),
    ] {
        assert_refused(&fixture.create_pod(&namespace, &pod), HOOK, code, &message);
    }

    let review = |pod| fixture.server.review(MUTATE, &Review::create(&namespace, pod));
    let message = format!("pod does not have {NAME_LABEL} label.");
    assert_denied(&review(generate::baseline_pod("web")), 403, &message);
    let message = "failed to decode object: spec.containers[0].name has the wrong type";
    assert_denied(&review(with(json!({"containers": [{"name": 1}]}))), 400, message);
    assert_pairs(fixture, &namespace, &[]);
}

#[test]
#[ignore = "needs RAVELIN_CONFORMANCE_DIR"]
fn conformance_with_upstreams_sample() {
    let fixture = with_upstream_crds();
    let sample = upstream_folder().join("fluent-pvc/fluent-pvc-operator_v1alpha1_fluentpvc.yaml");
    fixture.cluster.kubectl(&["apply", "-f", scratch::text(&sample)]).success();
    let namespace = fixture.namespace();
    let pod = fixture.create_pod(&namespace, &pod("fluent-pvc-sample")).success();
    assert_eq!(names(&pod["spec"]["containers"]), ["app", "sidecar"]);
    for container in list(&pod["spec"]["containers"]) {
        assert_eq!(container["volumeMounts"], json!([mount("fluent-pvc", "/mnt/fluent-pvc")]));
        assert_eq!(list(&container["env"]).len(), 5);
    }
    assert_pairs(fixture, &namespace, &[pod]);
}
