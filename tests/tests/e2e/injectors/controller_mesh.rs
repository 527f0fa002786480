//! The controller-mesh mutator.

use harness::{Endpoint, Review, generate, scratch};
use serde_json::{Value, json};

use super::fixture::*;
use super::interceptor::{action, allow, fault, refusing};
use crate::support::*;

pub const MUTATE_POD: &str = "/mutate-pod";
pub const HOOK: &str = "inject.controller-mesh.ravelin";
pub const FLAG: &str = "--kubeconfig=/etc/kubernetes/kubeconfig/fake-kubeconfig.yaml";
const FILE: &str = "/etc/kubernetes/kubeconfig/fake-kubeconfig.yaml";
const FOLDER: &str = "/etc/kubernetes/kubeconfig";

scenarios!(
    pods_of_a_deployment_and_a_stateful_set_get_the_proxy,
    the_fake_kubeconfig_is_made_once_and_never_on_a_dry_run,
    a_failed_write_refuses_and_a_lost_race_does_not,
    labels_keep_the_flag_or_the_variable_from_the_apps,
    iptables_mode_adds_an_init_container_and_no_kubeconfig,
    a_kubeconfig_volume_moves_from_the_apps_to_the_proxy,
    annotations_set_resources_variables_and_a_log_volume,
    a_malformed_annotation_is_ignored_with_a_warning,
    exactly_one_valid_sharding_config_must_match,
    a_refusal_names_its_cause_and_writes_nothing,
    the_settings_shape_the_proxy,
);

/// A label or an annotation of controller-mesh.
pub fn key(name: &str) -> String {
    format!("ctrlmesh.kusionstack.io/{name}")
}

pub fn pod() -> Value {
    let labels = json!({key("enable-proxy"): "true", "shard": "east"});
    merged(generate::baseline_pod("operator"), json!({"metadata": {"labels": labels}}))
}

/// A pod with these labels, containers and `emptyDir` volumes.
fn pod_with(labels: Value, mut containers: Value, volumes: &[&str]) -> Value {
    containers.as_array_mut().unwrap().iter_mut().for_each(|app| app["image"] = json!("app:1"));
    let volumes: Vec<_> =
        volumes.iter().map(|name| json!({"name": name, "emptyDir": {}})).collect();
    let spec = json!({"containers": containers, "volumes": volumes});
    merged(pod(), json!({"metadata": {"labels": labels}, "spec": spec}))
}

fn annotated(pod: Value, annotations: Value) -> Value {
    merged(pod, json!({"metadata": {"annotations": annotations}}))
}

fn shard(fixture: &Fixture, namespace: &str, name: &str, spec: Value) {
    let api_version = key("v1alpha1");
    let config = json!({
        "apiVersion": api_version,
        "kind": "ShardingConfig",
        "metadata": {"name": name},
        "spec": spec,
    });
    let path = format!("/apis/{api_version}/namespaces/{namespace}/shardingconfigs");
    fixture.api.post(&path, &config).success();
}

fn sharded_with(fixture: &Fixture, namespace: String, more: Value) -> String {
    let spec = json!({
        "selector": {"matchLabels": {"shard": "east", key("watching"): "true"}},
        "controller": {"leaderElectionName": "leader"},
    });
    shard(fixture, &namespace, "east", merged(spec, more));
    namespace
}

/// A new namespace whose one ShardingConfig, `east`, selects [`pod`].
pub fn sharded(fixture: &Fixture) -> String {
    sharded_with(fixture, fixture.namespace(), json!({}))
}

fn sharded_with_webhook(fixture: &Fixture) -> String {
    sharded_with(
        fixture,
        fixture.namespace(),
        json!({"webhook": {"certDir": "/certs", "port": 9443}}),
    )
}

fn config_maps(fixture: &Fixture, namespace: &str) -> Vec<Value> {
    fixture.api.list(&core(namespace, "configmaps"))
}

fn read_only(name: &str, path: &str) -> Value {
    merged(mount(name, path), json!({"readOnly": true}))
}

/// Creates a pod, and shows that a second pass would leave it as it is.
#[track_caller]
fn admit(fixture: &Fixture, namespace: &str, pod: &Value) -> Value {
    let answer = fixture.create_pod(namespace, pod);
    let (pod, warnings) = (answer.success(), answer.warnings());
    assert!(!warnings.iter().any(|warning| warning.contains("is ignored")), "{warnings:?}");
    let again = fixture.server.review(MUTATE_POD, &Review::create(namespace, pod.clone()));
    assert_eq!(operations(&again), [] as [Value; 0]);
    pod
}

/// The proxy's variables after the three that it always has.
fn proxy_env(pod: &Value) -> &[Value] {
    &list(&pod["spec"]["containers"][0]["env"])[3..]
}

fn pods_of_a_deployment_and_a_stateful_set_get_the_proxy(fixture: &Fixture) {
    let amounts = json!({"cpu": "500m", "memory": "1Gi", "ephemeral-storage": "2Gi"});
    let field = |name, path| json!({"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}});
    let expected = json!({
        "name": "ctrlmesh-proxy",
        "image": "proxy:1",
        "imagePullPolicy": "Always",
        "args": ["--leader-election-name=leader"],
        "env": [
            field("POD_NAME", "metadata.name"),
            field("POD_NAMESPACE", "metadata.namespace"),
            field("POD_IP", "status.podIP"),
        ],
        "resources": {"requests": amounts, "limits": amounts},
        "lifecycle": {"postStart": {"exec": {"command": ["/bin/sh", "-c", "/poststart.sh"]}}},
        "readinessProbe": {
            "httpGet": {"path": "/readyz", "port": 5441, "scheme": "HTTP"},
            "periodSeconds": 3,
            "timeoutSeconds": 1,
            "successThreshold": 1,
            "failureThreshold": 3,
        },
        "securityContext": {"privileged": true, "runAsUser": 1359},
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
    });
    for kind in ["Deployment", "StatefulSet"] {
        let namespace = sharded(fixture);
        fixture.create_workload(&namespace, kind, &pod(), json!({}));
        let pod = fixture.await_pods(&namespace, 1).remove(0);
        let [proxy, app] = list(&pod["spec"]["containers"]) else { panic!("{pod}") };
        assert_eq!(proxy, &expected);
        assert_eq!(app["args"], json!([FLAG]));
        assert_eq!(app["env"], json!([variable("KUBECONFIG", FILE)]));
        assert_eq!(app["volumeMounts"], json!([read_only("fake-kubeconfig", FOLDER)]));
        let source = json!({"name": "fake-kubeconfig", "defaultMode": 420});
        assert_eq!(
            pod["spec"]["volumes"],
            json!([{"name": "fake-kubeconfig", "configMap": source}])
        );
        assert_eq!(pod["spec"].get("initContainers"), None);
        assert_eq!(pod["metadata"]["labels"][key("watching")], "true");
        assert_eq!(pod["metadata"]["labels"][key("sharding-config-injected")], "east");
    }
}

fn the_fake_kubeconfig_is_made_once_and_never_on_a_dry_run(fixture: &Fixture) {
    let namespace = sharded(fixture);
    let dry_run = fixture.dry_run(&namespace, &pod()).success();
    assert_eq!(config_maps(fixture, &namespace), [] as [Value; 0]);
    assert_eq!(admit(fixture, &namespace, &pod())["spec"], dry_run["spec"]);

    let [made] = &config_maps(fixture, &namespace)[..] else { panic!("not one ConfigMap") };
    assert_eq!(made["metadata"]["labels"], json!({key("watching"): "true"}));
    let file = scratch::file("kubeconfig", text(&made["data"]["fake-kubeconfig.yaml"]));
    let view = ["config", "view", "--minify", "-o", "json", "--kubeconfig", scratch::text(&file)];
    let read: Value = fixture.cluster.kubectl(&view).success().parse().unwrap();
    let cluster = json!({"server": "http://127.0.0.1:5443", "insecure-skip-tls-verify": true});
    assert_eq!(read["clusters"], json!([{"name": "fake-cluster", "cluster": cluster}]));
    let context =
        json!({"cluster": "fake-cluster", "user": "fake-user", "namespace": "fake-namespace"});
    assert_eq!(read["contexts"], json!([{"name": "fake-context", "context": context}]));

    let path = core(&namespace, "configmaps/fake-kubeconfig");
    let edited =
        fixture.api.patch(&path, &json!({"data": {"fake-kubeconfig.yaml": "mine"}})).success();
    admit(fixture, &namespace, &merged(pod(), json!({"metadata": {"name": "second"}})));
    assert_eq!(fixture.api.get(&path).success(), edited);
}

fn a_failed_write_refuses_and_a_lost_race_does_not(fixture: &Fixture) {
    let namespace =
        sharded_with(fixture, fixture.intercepted(refusing(&["CREATE configmaps"])), json!({}));
    let message = format!("fail to apply configMap fake-kubeconfig {}", fault());
    assert_refused(&fixture.create_pod(&namespace, &pod()), HOOK, 400, &message);

    let api = fixture.api.clone();
    let namespace = fixture.intercepted(move |request| {
        if action(request) == "CREATE configmaps" && request["userInfo"]["username"] != "admin" {
            api.post(&core(text(&request["namespace"]), "configmaps"), &request["object"])
                .success();
        }
        allow()
    });
    admit(fixture, &sharded_with(fixture, namespace, json!({})), &pod());
}

fn labels_keep_the_flag_or_the_variable_from_the_apps(fixture: &Fixture) {
    let own_env =
        json!([{"name": "KUBECONFIG", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]);
    let own_args = json!(["--kubeconfig", "/mine", "--kubeconfig-qps=5"]);
    let (our_args, our_env) =
        (json!([FLAG, "--kubeconfig-qps=5"]), json!([variable("KUBECONFIG", FILE)]));
    for (label, value, args, env) in [
        ("disable-fake-kubeconfig-arg", "true", &own_args, &our_env),
        ("disable-fake-kubeconfig-env", "true", &our_args, &own_env),
        ("disable-fake-kubeconfig-arg", "True", &our_args, &our_env),
    ] {
        let app = json!([{"name": "app", "args": own_args, "env": own_env}]);
        let pod =
            admit(fixture, &sharded(fixture), &pod_with(json!({key(label): value}), app, &[]));
        let app = &pod["spec"]["containers"][1];
        assert_eq!((&app["args"], &app["env"]), (args, env), "{label}={value}");
    }
}

fn iptables_mode_adds_an_init_container_and_no_kubeconfig(fixture: &Fixture) {
    let [host, port] = [("HOST", "api"), ("PORT", "6443")]
        .map(|(part, value)| variable(&format!("KUBERNETES_SERVICE_{part}"), value));
    let webhook = variable("ENABLE_WEBHOOK_PROXY", "true");
    let sim =
        json!({"name": "ENABLE_SIM", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}});
    let apps = json!([
        {"name": "a", "env": [webhook, port, host], "volumeMounts": [mount("tls", "/certs")]},
        {"name": "b", "env": [host, sim, variable("ENABLE_WEBHOOK_PROXY", "false")]},
    ]);
    let mut pod = pod_with(json!({key("enable-iptables"): "true"}), apps, &["tls"]);
    pod["spec"]["initContainers"] =
        json!([{"name": "own", "image": "own:1", "restartPolicy": "Always"}]);
    let namespace = sharded_with_webhook(fixture);
    let pod = admit(fixture, &namespace, &pod);

    let [init, own] = list(&pod["spec"]["initContainers"]) else { panic!("{pod}") };
    assert_eq!(own["restartPolicy"], "Always");
    assert_eq!(json!([init["name"], init["image"]]), json!(["ctrlmesh-init", "init:1"]));
    let security = json!({"privileged": true, "capabilities": {"add": ["NET_ADMIN"]}});
    assert_eq!((&init["securityContext"], &init["resources"]), (&security, &json!({})));
    assert_eq!(init["env"], json!([host, port, webhook, variable("INBOUND_WEBHOOK_PORT", "9443")]));

    assert_eq!(
        proxy_env(&pod),
        [variable("ENABLE_IPTABLE_PROXY", "true"), host, port, sim, webhook]
    );
    let proxy = &pod["spec"]["containers"][0];
    let args =
        ["--leader-election-name=leader", "--webhook-cert-dir=/certs", "--webhook-serve-port=9443"];
    assert_eq!(proxy["args"], json!(args));
    assert_eq!(proxy["volumeMounts"], json!([read_only("tls", "/certs")]));
    assert_eq!(pod["spec"]["containers"][1].get("args"), None);
    assert_eq!(names(&pod["spec"]["volumes"]), ["tls"]);
    assert_eq!(config_maps(fixture, &namespace), [] as [Value; 0]);
}

fn a_kubeconfig_volume_moves_from_the_apps_to_the_proxy(fixture: &Fixture) {
    let namespace = sharded(fixture);
    for (name, data) in
        [("one", json!({"admin": ""})), ("two", json!({"a": "", "b": ""})), ("none", json!({}))]
    {
        let config_map = json!({"metadata": {"name": name}, "data": data});
        fixture.api.post(&core(&namespace, "configmaps"), &config_map).success();
    }
    let from = |source: Value| {
        let app =
            json!([{"name": "app", "volumeMounts": [mount("real", FOLDER), mount("own", "/own")]}]);
        let mut pod = pod_with(json!({key("kubeconfig-volume"): "real"}), app, &["real", "own"]);
        pod["spec"]["volumes"][0] = merged(json!({"name": "real"}), source);
        pod
    };
    let config_map = |name| from(json!({"configMap": {"name": name}}));

    let pod = admit(fixture, &namespace, &config_map("one"));
    let [proxy, app] = list(&pod["spec"]["containers"]) else { panic!("{pod}") };
    assert_eq!(proxy["args"][1], format!("--kubeconfig={FOLDER}/admin"));
    assert_eq!(proxy["volumeMounts"], json!([read_only("real", FOLDER)]));
    assert_eq!(
        app["volumeMounts"],
        json!([mount("own", "/own"), read_only("fake-kubeconfig", FOLDER)])
    );

    let renamed =
        from(json!({"configMap": {"name": "one", "items": [{"key": "admin", "path": "kc"}]}}));
    let pod =
        fixture.dry_run(&namespace, &merged(renamed, json!({"metadata": {"name": "b"}}))).success();
    assert_eq!(pod["spec"]["containers"][0]["args"][1], format!("--kubeconfig={FOLDER}/kc"));

    let error = |problem| format!("get kubeconfig from volume real error: {problem}");
    for (pod, message) in [
        (config_map("two"), "kubeconfig config map two data size > 1".to_owned()),
        (config_map("none"), error("config map none has no data")),
        (config_map("missing"), error(r#"configmaps "missing" not found"#)),
        (from(json!({"name": "other"})), error("the pod has no such volume")),
        (
            from(json!({"emptyDir": {}})),
            error(r#"only support configmap volume, {"emptyDir":{},"name":"real"}"#),
        ),
    ] {
        assert_refused(&fixture.create_pod(&namespace, &pod), HOOK, 400, &message);
    }
}

fn annotations_set_resources_variables_and_a_log_volume(fixture: &Fixture) {
    let inject = json!([
        {"name": "ctrlmesh-proxy", "env": [{"key": "LEVEL", "value": "9"}]},
        {"name": "a", "env": [{"key": "ZONE", "value": "new"}, {"key": "BLANK", "value": ""}]},
        {"name": "unknown", "env": [{"key": "LOST", "value": "1"}]},
    ]);
    let annotations = json!({
        key("proxy-resource"): r#"{"limits": {"cpu": 2}, "requests": {"cpu": "100m"}}"#,
        key("env-sync"): "FLAGS=a=b,,ZONE,UNSET,EMPTY",
        key("env-inject"): inject.to_string(),
        key("log-path"): "/log",
    });
    let labels = json!({key("enable-iptables"): "true"});
    let apps = json!([
        {"name": "a", "env": [variable("ZONE", "old"), {"name": "EMPTY"}]},
        {"name": "b", "volumeMounts": [mount("own", "/log")]},
        {"name": "c", "volumeMounts": [mount("own", "/elsewhere")]},
    ]);
    let pod = admit(
        fixture,
        &sharded(fixture),
        &annotated(pod_with(labels.clone(), apps, &["own"]), annotations),
    );
    let [proxy, a, ..] = list(&pod["spec"]["containers"]) else { panic!("{pod}") };
    assert_eq!(proxy["resources"], json!({"limits": {"cpu": "2"}, "requests": {"cpu": "100m"}}));
    let synced = [variable("FLAGS", "a=b"), variable("ZONE", "old"), variable("LEVEL", "9")];
    assert_eq!(proxy_env(&pod)[1..], synced);
    assert_eq!(a["env"], json!([variable("ZONE", "new"), {"name": "EMPTY"}, {"name": "BLANK"}]));
    let mounts = |pod: &Value| -> Vec<_> {
        list(&pod["spec"]["containers"]).iter().map(|c| c["volumeMounts"].clone()).collect()
    };
    let paths = ["/log", "/log", "/log", "/elsewhere"];
    assert_eq!(mounts(&pod), paths.map(|path| json!([mount("own", path)])));

    let bare = pod_with(labels, json!([{"name": "a"}]), &[]);
    let pod = admit(fixture, &sharded(fixture), &annotated(bare, json!({key("log-path"): "/log"})));
    assert_eq!(pod["spec"]["volumes"], json!([{"name": "app-shared-logs", "emptyDir": {}}]));
    assert_eq!(mounts(&pod), vec![json!([mount("app-shared-logs", "/log")]); 2]);
}

fn a_malformed_annotation_is_ignored_with_a_warning(fixture: &Fixture) {
    let namespace = sharded(fixture);
    let plain = fixture.dry_run(&namespace, &pod()).success();
    for (name, value, problem) in [
        ("proxy-resource", "{", "EOF while parsing an object at line 1 column 1"),
        ("proxy-resource", r#"{"limits": {"cpu": "2 cores"}}"#, "must be a quantity"),
        ("proxy-resource", r#"{"lim\nits": {}}"#, "unknown field `lim its`"),
        ("env-inject", "{}", "invalid type: map, expected a sequence"),
        ("env-inject", r#"[{"name": "app", "env": [{"value": "1"}]}]"#, "a variable has no key"),
        ("env-sync", "A=1,=2", "a variable has no name"),
        ("log-path", "", "it is empty"),
    ] {
        let answer = fixture.dry_run(&namespace, &annotated(pod(), json!({key(name): value})));
        assert_eq!(answer.success()["spec"], plain["spec"]);
        let [warning] = &answer.warnings()[..] else { panic!("not one warning for {value}") };
        let expected = format!("annotation {} is ignored: {problem}", key(name));
        assert!(warning.starts_with(&expected), "{warning}");
    }
}

fn exactly_one_valid_sharding_config_must_match(fixture: &Fixture) {
    let namespace = fixture.namespace();
    let expression = |key, operator, values: &[&str]| json!({"selector": {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}});
    for spec in [
        json!({}),
        json!({"selector": {"matchLabels": {"shard": "west"}}}),
        json!({"selector": {}, "root": {"prefix": "p", "targetStatefulSet": "s"}}),
        expression("shard", "NotIn", &[]),
        expression("shard", "NotIn", &["no value"]),
        expression("shard", "Exists", &["east"]),
        expression("shard", "Equals", &["east"]),
        expression("no key", "DoesNotExist", &[]),
    ] {
        shard(fixture, &namespace, &scratch::unique("skipped"), spec);
    }
    let none = "can not find ShardingConfig to inject proxy container, if don't need it please \
                disable ctrlmesh webhook label";
    assert_refused(&fixture.create_pod(&namespace, &pod()), HOOK, 400, none);

    shard(fixture, &namespace, "z", json!({"selector": {}}));
    let admitted = fixture.dry_run(&namespace, &pod()).success();
    assert_eq!(admitted["metadata"]["labels"][key("sharding-config-injected")], "z");
    assert_eq!(admitted["spec"]["containers"][0].get("args"), None);

    shard(fixture, &namespace, "y", expression("shard", "In", &["east"]));
    shard(fixture, &namespace, "x", expression("example.com/other", "DoesNotExist", &[]));
    let several = "multiple ShardingConfig x y matched";
    assert_refused(&fixture.create_pod(&namespace, &pod()), HOOK, 400, several);
    assert_eq!(config_maps(fixture, &namespace), [] as [Value; 0]);
}

fn a_refusal_names_its_cause_and_writes_nothing(fixture: &Fixture) {
    let (plain, with_webhook) = (sharded(fixture), sharded_with_webhook(fixture));
    let with = |apps, volumes| pod_with(json!({}), apps, volumes);
    let host =
        |name, host| json!({"name": name, "env": [variable("KUBERNETES_SERVICE_HOST", host)]});
    let mounting = |name, path| json!({"name": name, "volumeMounts": [mount(name, path)]});
    for (namespace, pod, message) in [
        (
            &plain,
            merged(pod(), json!({"spec": {"hostNetwork": true}})),
            "can not use ControllerMesh for Pod with host network",
        ),
        (
            &plain,
            with(json!([host("a", "one"), host("b", "two")]), &[]),
            "found multiple KUBERNETES_SERVICE_HOST values: one, two",
        ),
        (
            &plain,
            with(json!([{"name": "a"}]), &["fake-kubeconfig"]),
            "conflict volume of fake-kubeconfig",
        ),
        (
            &plain,
            with(json!([mounting("a", FOLDER)]), &["a"]),
            r#"container "a" would mount both "a" and "fake-kubeconfig" at "/etc/kubernetes/kubeconfig""#,
        ),
        (&with_webhook, pod(), "find no volume mounts that mount at /certs"),
        (
            &with_webhook,
            with(json!([mounting("a", "/certs"), mounting("b", "/certs")]), &["a", "b"]),
            "find multiple volume mounts that mount at /certs: a, b",
        ),
    ] {
        assert_refused(&fixture.create_pod(namespace, &pod), HOOK, 400, message);
        assert_eq!(config_maps(fixture, namespace), [] as [Value; 0]);
    }

    let review = |pod| fixture.server.review(MUTATE_POD, &Review::create(&plain, pod));
    let malformed = review(merged(pod(), json!({"spec": {"containers": {}}})));
    assert_denied(&malformed, 400, "failed to decode object: spec.containers has the wrong type");
    let off = merged(pod(), json!({"metadata": {"labels": {key("enable-proxy"): "True"}}}));
    assert_eq!(operations(&review(off)), [] as [Value; 0]);
}

fn the_settings_shape_the_proxy(fixture: &Fixture) {
    let settings = json!({
        "proxyImage": "proxy:2",
        "proxyImagePullPolicy": "IfNotPresent",
        "proxyCpu": 1,
        "proxyMemory": "1024Mi",
        "proxyEphemeralStorage": "3G",
        "proxyExtraEnvs": "A=1;skipped;also=skipped=too;B=2",
        "proxyLogv": 4,
        "fakeKubeconfig": "decoy",
    });
    let function = fixture.function("controller-mesh", json!({"controllerMesh": settings}));
    let namespace = sharded(fixture);
    let review = Review::create(&namespace, pod());
    let verdict = function.review(MUTATE_POD, &review);
    assert_eq!(function.review(MUTATE_POD, &review), verdict);

    let injected = patched(&pod(), &verdict);
    let [proxy, app] = list(&injected["spec"]["containers"]) else { panic!("{injected}") };
    assert_eq!(
        json!([proxy["image"], proxy["imagePullPolicy"]]),
        json!(["proxy:2", "IfNotPresent"])
    );
    let amounts = json!({"cpu": "1", "memory": "1024Mi", "ephemeral-storage": "3G"});
    assert_eq!(proxy["resources"], json!({"requests": amounts, "limits": amounts}));
    assert_eq!(proxy_env(&injected), [variable("A", "1"), variable("B", "2")]);
    assert_eq!(app["args"], json!([format!("--kubeconfig={FOLDER}/decoy.yaml")]));
    assert_eq!(injected["spec"]["volumes"][0]["configMap"]["name"], "decoy");
    let [made] = &config_maps(fixture, &namespace)[..] else { panic!("not one ConfigMap") };
    assert!(
        made["metadata"]["name"] == "decoy" && made["data"]["decoy.yaml"].is_string(),
        "{made}"
    );

    let iptables = merged(pod(), json!({"metadata": {"labels": {key("enable-iptables"): "true"}}}));
    let message = "the images for ControllerMesh init or proxy container have not set in args";
    assert_denied(
        &function.review(MUTATE_POD, &Review::create(&namespace, iptables)),
        400,
        message,
    );
}

#[test]
#[ignore = "needs RAVELIN_CONFORMANCE_DIR"]
fn conformance_with_upstreams_sample() {
    let fixture = with_upstream_crds();
    let sample = upstream_folder().join("controller-mesh/sharding.yaml");
    fixture.cluster.kubectl(&["create", "namespace", "ctrlmesh"]).success();
    fixture.cluster.kubectl(&["apply", "-f", scratch::text(&sample)]).success();
    let pod = merged(pod(), json!({"metadata": {"name": "testapp"}}));
    let spec = json!({"replicas": 2, "podManagementPolicy": "Parallel"});
    fixture.create_workload("ctrlmesh", "StatefulSet", &pod, spec);
    for (pod, config) in
        fixture.await_pods("ctrlmesh", 2).iter().zip(["sharding-test-1", "sharding-test-2"])
    {
        assert_eq!(pod["metadata"]["labels"][key("sharding-config-injected")], config);
        assert_eq!(pod["spec"]["containers"][0]["args"], json!(["--leader-election-name=testapp"]));
    }
}
