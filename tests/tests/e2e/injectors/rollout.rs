//! controller-mesh's revision rollout.

use harness::{Endpoint, Review, scratch, wait};
use serde_json::{Value, json};

use super::controller_mesh::*;
use super::fixture::*;
use crate::support::*;

const REVISION: &str = "controller-revision-hash";

scenarios!(
    a_recreated_pod_comes_back_on_its_old_revision_with_its_claims,
    what_the_apiserver_derived_from_the_new_revision_goes_with_it,
    rollout_needs_its_setting_an_owner_on_delete_and_a_plan,
    a_missing_or_empty_revision_refuses,
);

fn apps(namespace: &str, path: &str) -> String {
    format!("/apis/apps/v1/namespaces/{namespace}/{path}")
}

fn plan(fixture: &Fixture, namespace: &str, plan: impl ToString) {
    let annotations =
        json!({"metadata": {"annotations": {key("roll-expected"): plan.to_string()}}});
    fixture.api.patch(&apps(namespace, "statefulsets/operator"), &annotations).success();
}

fn expecting(revision: &str) -> Value {
    json!({"updateRevision": "new", "podRevision": {"operator-0": revision}})
}

fn a_recreated_pod_comes_back_on_its_old_revision_with_its_claims(fixture: &Fixture) {
    let namespace = sharded(fixture);
    let mounts = json!([mount("data", "/data")]);
    let old = json!([{"name": "app", "image": "app:1", "args": ["--old"], "volumeMounts": mounts}]);
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": 1}}});
    let spec = json!({
        "replicas": 2,
        "podManagementPolicy": "Parallel",
        "updateStrategy": {"type": "OnDelete"},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
    });
    let template = merged(pod(), json!({"spec": {"containers": old}}));
    fixture.create_workload(&namespace, "StatefulSet", &template, spec);
    let before = fixture.await_pods(&namespace, 2);
    let old_revision = text(&before[0]["metadata"]["labels"][REVISION]);

    // The old template has no `volumes` at all, and the claim shadows one of the new template's.
    let new = json!({
        "containers": [
            {"name": "app", "image": "app:2", "env": [variable("NEW", "1")], "volumeMounts": mounts},
            {"name": "helper", "image": "helper:1", "volumeMounts": [mount("cache", "/cache")]},
        ],
        "volumes": [{"name": "cache", "emptyDir": {}}, {"name": "data", "emptyDir": {}}],
    });
    let set = apps(&namespace, "statefulsets/operator");
    fixture.api.patch(&set, &json!({"spec": {"template": {"spec": new}}})).success();
    wait::until("the controller has a new revision", || {
        fixture.api.get(&set).success()["status"]["observedGeneration"] == 2
    });
    plan(fixture, &namespace, expecting(old_revision));

    let [kept, updated] = [&before[0], &before[1]].map(|old| {
        let path = core(&namespace, &format!("pods/{}", text(&old["metadata"]["name"])));
        fixture.api.delete(&path).success();
        wait::for_value("the pod is recreated", || {
            let new = fixture.api.get(&path).json();
            (new["kind"] == "Pod" && new["metadata"]["uid"] != old["metadata"]["uid"])
                .then_some(new)
        })
    });
    assert_eq!(kept["spec"], before[0]["spec"]);
    assert_eq!(kept["metadata"]["labels"][REVISION], old_revision);
    assert_eq!(kept["spec"]["containers"][1]["args"], json!(["--old", FLAG]));
    assert_eq!(kept["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"], "data-operator-0");
    assert_eq!(names(&updated["spec"]["containers"]), ["ctrlmesh-proxy", "app", "helper"]);
    assert_ne!(updated["metadata"]["labels"][REVISION], old_revision);

    let again = fixture.server.review(MUTATE_POD, &Review::create(&namespace, kept));
    assert_eq!(operations(&again), [] as [Value; 0]);
}

fn what_the_apiserver_derived_from_the_new_revision_goes_with_it(fixture: &Fixture) {
    let class = scratch::unique("canary");
    let metadata = json!({"name": class});
    let priority = json!({"metadata": metadata, "value": 7, "preemptionPolicy": "Never"});
    fixture.api.post("/apis/scheduling.k8s.io/v1/priorityclasses", &priority).success();
    let overhead = json!({"podFixed": {"cpu": "1"}});
    let runtime = json!({"metadata": metadata, "handler": "runsc", "overhead": overhead});
    fixture.api.post("/apis/node.k8s.io/v1/runtimeclasses", &runtime).success();
    let limited = |limits| {
        let container =
            |name| json!({"name": name, "image": "app:1", "resources": {"limits": limits}});
        json!({"initContainers": [container("setup")], "containers": [container("app")]})
    };

    let old = limited(json!({"memory": "1Gi"}));
    let namespace = with_revisions(fixture);
    add_revision(fixture, &namespace, "stable", &old);
    plan(fixture, &namespace, expecting("stable"));
    let admit = |revision: &str, spec: &Value| {
        let owner = json!({"uid": "1"});
        let mut pod = recreation(&namespace, revision, owner).0["request"]["object"].take();
        pod["metadata"]["ownerReferences"].as_array_mut().unwrap().remove(0);
        pod["spec"] = spec.clone();
        fixture.dry_run(&namespace, &pod).success()["spec"].take()
    };
    for (revision, changes) in [
        ("limits", limited(json!({"memory": "2Gi", "cpu": "1"}))),
        ("priority", json!({"priorityClassName": class})),
        ("runtime", json!({"runtimeClassName": class})),
    ] {
        let new = merged(old.clone(), changes);
        add_revision(fixture, &namespace, revision, &new);
        // The apiserver's plugins may not have seen the classes yet.
        wait::until("the classes are known", || {
            let bare = json!({"metadata": {"name": "bare"}, "spec": new});
            fixture.dry_run(&namespace, &bare).status == 201
        });
        assert_eq!(admit(revision, &new), admit("stable", &old), "{revision}");
    }
}

fn add_revision(fixture: &Fixture, namespace: &str, name: &str, spec: &Value) {
    let data = json!({"spec": {"template": {"spec": spec}}});
    let revision = json!({"metadata": {"name": name}, "revision": 1, "data": data});
    fixture.api.post(&apps(namespace, "controllerrevisions"), &revision).success();
}

/// A namespace with a StatefulSet of no replicas, and the revisions `old`, `new` and `empty`.
fn with_revisions(fixture: &Fixture) -> String {
    let namespace = sharded(fixture);
    let spec = json!({"replicas": 0, "updateStrategy": {"type": "OnDelete"}});
    fixture.create_workload(&namespace, "StatefulSet", &pod(), spec);
    let spec = |image| json!({"containers": [{"name": "app", "image": image}]});
    for (name, spec) in
        [("old", spec("app:0")), ("new", spec("example.com/app:1")), ("empty", json!({}))]
    {
        add_revision(fixture, &namespace, name, &spec);
    }
    namespace
}

/// The creation of `operator-0` on `revision`, with `changes` to its owner.
fn recreation(namespace: &str, revision: &str, changes: Value) -> Review {
    let owner = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "operator", "controller": true});
    let owners =
        json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "x"}, merged(owner, changes)]);
    let metadata =
        json!({"name": "operator-0", "labels": {REVISION: revision}, "ownerReferences": owners});
    Review::create(namespace, merged(pod(), json!({"metadata": metadata})))
}

fn rollout_needs_its_setting_an_owner_on_delete_and_a_plan(fixture: &Fixture) {
    let namespace = with_revisions(fixture);
    let rolls_back = |endpoint: &dyn Endpoint, owner| {
        let review = recreation(&namespace, "new", owner);
        let pod = patched(&review.0["request"]["object"], &endpoint.review(MUTATE_POD, &review));
        pod["spec"]["containers"][1]["image"] == "app:0"
    };
    assert!(!rolls_back(&fixture.server, json!({})));
    for incomplete in
        [expecting(""), expecting("new"), json!({"podRevision": {"operator-0": "old"}})]
    {
        plan(fixture, &namespace, &incomplete);
        assert!(!rolls_back(&fixture.server, json!({})), "{incomplete}");
    }
    plan(fixture, &namespace, "{");
    let verdict = fixture.server.review(MUTATE_POD, &recreation(&namespace, "new", json!({})));
    let warning = "annotation ctrlmesh.kusionstack.io/roll-expected of StatefulSet operator is \
                   ignored: it is malformed";
    assert_eq!((&verdict["allowed"], &verdict["warnings"]), (&json!(true), &json!([warning])));

    plan(fixture, &namespace, expecting("old"));
    assert!(rolls_back(&fixture.server, json!({})));
    for owner in [
        json!({"controller": false}),
        json!({"kind": "ReplicaSet"}),
        json!({"apiVersion": "apps.kruise.io/v1beta1"}),
    ] {
        assert!(!rolls_back(&fixture.server, owner.clone()), "{owner}");
    }
    let off =
        fixture.function("controller-mesh", json!({"controllerMesh": {"proxyImage": "proxy:1"}}));
    assert!(!rolls_back(&off, json!({})));

    let rolling = json!({"spec": {"updateStrategy": {"type": "RollingUpdate"}}});
    fixture.api.patch(&apps(&namespace, "statefulsets/operator"), &rolling).success();
    assert!(!rolls_back(&fixture.server, json!({})));
}

fn a_missing_or_empty_revision_refuses(fixture: &Fixture) {
    let namespace = with_revisions(fixture);
    let gone = r#"controllerrevisions.apps "gone" not found"#;
    for (expected, current, message) in [
        ("gone", "new", format!("cannot find old ControllerRevision gone: {gone}")),
        (
            "old",
            "gone",
            format!("cannot find ControllerRevision gone by pod {namespace}/operator-0: {gone}"),
        ),
        ("empty", "new", "ControllerRevision empty holds no pod template".to_owned()),
    ] {
        plan(fixture, &namespace, expecting(expected));
        let verdict =
            fixture.server.review(MUTATE_POD, &recreation(&namespace, current, json!({})));
        assert_denied(&verdict, 400, &message);
    }
    let orphan = recreation(&namespace, "new", json!({"name": "gone"}));
    let message =
        format!(r#"cannot get StatefulSet {namespace}/gone: statefulsets.apps "gone" not found"#);
    assert_denied(&fixture.server.review(MUTATE_POD, &orphan), 400, &message);
    assert_eq!(fixture.api.list(&core(&namespace, "configmaps")), [] as [Value; 0]);
}
