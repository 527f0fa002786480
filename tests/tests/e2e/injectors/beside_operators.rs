//! What shows only beside the real fluent-pvc and controller-mesh operators.

use harness::environment::config_file;
use harness::{Endpoint, Review, Server, cli, process, programs, scratch};
use serde_json::json;

use super::controller_mesh::{self, key};
use super::fixture::*;
use super::fluent_pvc::{self, assert_pairs, bind, bindings, claim_of, create};
use crate::support::*;

scenarios!(
    a_binding_names_its_pod_unless_another_has_that_name,
    a_pod_that_was_refused_before_leaves_one_binding_waiting_which_does_not_count,
    a_copy_gets_its_own_pair_before_the_operator_has_found_the_original,
    deleted_bindings_do_not_count_towards_the_cap,
    a_common_variable_stays_in_front_of_one_that_builds_on_it,
    the_keys_of_an_annotation_match_in_any_case,
    the_proxy_takes_the_last_source_of_the_apiservers_address,
);

/// The pod that each binding of a namespace names, sorted.
fn named_pods(fixture: &Fixture, namespace: &str) -> Vec<String> {
    let bindings = fixture.api.list(&bindings(namespace));
    let mut names: Vec<_> =
        bindings.iter().map(|it| text(&it["spec"]["pod"]["name"]).to_owned()).collect();
    names.sort();
    names
}

/// By that name the operator finds a pod that has lost its label.
fn a_binding_names_its_pod_unless_another_has_that_name(fixture: &Fixture) {
    let (namespace, pod) = (fixture.namespace(), fluent_pvc::pod(&create(fixture, json!({}))));
    let stored = fixture.create_pod(&namespace, &pod).success();
    let own = fixture.api.get(&format!("{}/{}", bindings(&namespace), claim_of(&stored))).success();
    assert_eq!(own["spec"]["pod"], json!({"name": "web", "uid": ""}));

    // The operator would stall on the stored pod, for any other binding that named it.
    bind(fixture, &namespace, &stored);
    assert_eq!(fixture.create_pod(&namespace, &pod).status, 409);
    assert_eq!(named_pods(fixture, &namespace), ["", "web"]);
}

fn a_pod_that_was_refused_before_leaves_one_binding_waiting_which_does_not_count(
    fixture: &Fixture,
) {
    let (namespace, pod) = (fixture.namespace(), fluent_pvc::pod(&create(fixture, json!({}))));
    let invalid = merged(pod.clone(), json!({"spec": {"restartPolicy": "Sometimes"}}));
    (1..CAP).for_each(|_| assert_eq!(fixture.create_pod(&namespace, &invalid).status, 422));
    let stored = fixture.create_pod(&namespace, &pod).success();
    assert_eq!(named_pods(fixture, &namespace)[CAP - 2..], ["", "web"]);
    bind(fixture, &namespace, &stored);
    let next = || fixture.create_pod(&namespace, &invalid).status;
    assert_eq!([next(), next(), next()], [422, 422, 403]);
}

fn a_copy_gets_its_own_pair_before_the_operator_has_found_the_original(fixture: &Fixture) {
    let named = fluent_pvc::pod(&create(fixture, json!({})));
    let unnamed =
        merged(named.clone(), json!({"metadata": {"name": null, "generateName": "web-"}}));
    for manifest in [named, unnamed] {
        let namespace = fixture.namespace();
        let original = fixture.create_pod(&namespace, &manifest).success();
        let metadata = json!({"generateName": "copy-", "labels": original["metadata"]["labels"]});
        let copy = fixture
            .create_pod(&namespace, &json!({"metadata": metadata, "spec": original["spec"]}));
        assert_pairs(fixture, &namespace, &[original, copy.success()]);
    }
}

fn deleted_bindings_do_not_count_towards_the_cap(fixture: &Fixture) {
    let (namespace, pod) = (fixture.namespace(), fluent_pvc::pod(&create(fixture, json!({}))));
    let invalid = merged(pod.clone(), json!({"spec": {"restartPolicy": "Sometimes"}}));
    (0..CAP).for_each(|_| assert_eq!(fixture.create_pod(&namespace, &invalid).status, 422));
    assert_eq!(fixture.create_pod(&namespace, &pod).status, 403);
    fixture.api.delete(&bindings(&namespace)).success();
    assert_eq!(fixture.api.list(&bindings(&namespace)).len(), CAP, "their finalizer holds them");
    fixture.create_pod(&namespace, &pod).success();
}

fn a_common_variable_stays_in_front_of_one_that_builds_on_it(fixture: &Fixture) {
    let common = variable("LOG_DIR", "/logs");
    let from = |optional| {
        let source = json!({"name": "absent", "key": "dir", "optional": optional});
        json!({"name": "LOG_DIR", "valueFrom": {"configMapKeyRef": source}})
    };
    let (namespace, pod) = (fixture.namespace(), fluent_pvc::pod(&create(fixture, json!({}))));
    for (own, builds_on_it) in [
        (variable("LOG_DIR", "$(HOME)$(LOG_DIR)/app"), true),
        (from(true), true),
        (variable("LOG_DIR", "$(HOME)/LOG_DIR"), false),
        (from(false), false),
    ] {
        let mut pod = pod.clone();
        pod["spec"]["containers"][0]["env"] = json!([own]);
        let injected = fixture.dry_run(&namespace, &pod).success();
        let expected = if builds_on_it { json!([common, own]) } else { json!([own]) };
        assert_eq!(injected["spec"]["containers"][0]["env"], expected);
        assert_eq!(fixture.dry_run(&namespace, &injected).success()["spec"], injected["spec"]);
    }
}

fn the_keys_of_an_annotation_match_in_any_case(fixture: &Fixture) {
    let annotations = json!({
        key("proxy-resource"): r#"{"Limits": {"cpu": "2"}}"#,
        key("env-inject"): r#"[{"NAME": "app", "Env": [{"Key": "Mixed", "Value": "Case"}]}, null]"#,
    });
    let pod = merged(controller_mesh::pod(), json!({"metadata": {"annotations": annotations}}));
    let answer = fixture.create_pod(&controller_mesh::sharded(fixture), &pod);
    let containers = answer.success()["spec"]["containers"].take();
    assert_eq!(
        (&containers[0]["resources"]["limits"], answer.warnings()),
        (&json!({"cpu": "2"}), vec![])
    );
    assert!(list(&containers[1]["env"]).contains(&variable("Mixed", "Case")), "{containers}");
}

fn the_proxy_takes_the_last_source_of_the_apiservers_address(fixture: &Fixture) {
    let host = |key| json!({"name": "KUBERNETES_SERVICE_HOST", "valueFrom": {"configMapKeyRef": {"name": "hosts", "key": key}}});
    let containers =
        ["one", "two"].map(|name| json!({"name": name, "image": "app:1", "env": [host(name)]}));
    let pod = merged(controller_mesh::pod(), json!({"spec": {"containers": containers}}));
    let stored = fixture.create_pod(&controller_mesh::sharded(fixture), &pod).success();
    assert_eq!(list(&stored["spec"]["containers"][0]["env"]).last(), Some(&host("two")));
}

#[test]
fn the_documented_steps_switch_a_cluster_over() {
    let cluster = exclusive_cluster();
    let configure = |name: &str, entry: &str| {
        let rule = json!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]});
        let entry = json!({
            "name": entry,
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"url": format!("https://{}", harness::fault::dead_address())},
            "objectSelector": {"matchLabels": {key("enable-proxy"): "true"}},
            "rules": [rule],
        });
        cluster
            .api()
            .post(MUTATING, &json!({"metadata": {"name": name}, "webhooks": [entry]}))
            .success();
    };
    // The name that upstream's Helm chart gives its entry.
    configure("ctrlmesh-mutating", "pod.ctrlmesh.mutating.io");
    for name in ["always-earlier", "now-earlier", "still-later"] {
        configure(name, "sidecar.example.com");
    }
    let page = scratch::read(&programs::repository().join("docs/switching.md"));
    let steps = page.split("\n## ").find(|it| it.starts_with("controller-mesh")).unwrap();
    let kubeconfig = cluster.admin_kubeconfig();
    let command = steps.split("```").find_map(|block| block.strip_prefix("sh")).unwrap();
    process::run(programs::command("sh").env("KUBECONFIG", kubeconfig).args(["-c", command]))
        .success();

    let config = config_file(json!({"controllerMesh": {"proxyImage": "proxy:1"}}));
    let server = Server::on(kubeconfig).config(&config).start();
    let registered = cli::register(
        kubeconfig,
        server.url(),
        server.ca_file(),
        &["--config", scratch::text(&config)],
    );
    let warnings = registered.stderr.clone();
    registered.success();
    assert_mentions(
        &warnings,
        "run before controller-mesh, but ran after upstream's ctrlmesh-mutating: now-earlier. ",
    );
    assert_mentions(steps, "this one is now `ravelin-controller-mesh`");
    assert_mentions(&page, "--include-kube-system");
}

#[test]
fn a_role_from_before_pods_were_read_still_gets_named_bindings() {
    let fixture = with_minimal_crds();
    let user = fixture.cluster.user("older");
    let rules = json!([{"apiGroups": ["fluent-pvc-operator.tech.zozo.com"], "resources": ["*"], "verbs": ["*"]},
        {"apiGroups": [""], "resources": ["persistentvolumeclaims"], "verbs": ["*"]}]);
    fixture.cluster.grant(&user, &rules);
    let function = function_on(
        &fixture.cluster.kubeconfig(&user),
        "fluent-pvc-mutate",
        json!({"fluentPVC": {}}),
    );
    let (namespace, pod) = (fixture.namespace(), fluent_pvc::pod(&create(fixture, json!({}))));
    for _ in 0..2 {
        assert_allowed(
            &function.review(fluent_pvc::MUTATE, &Review::create(&namespace, pod.clone())),
        );
    }
    assert_eq!(named_pods(fixture, &namespace), ["", "web"]);
}
