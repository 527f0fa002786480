//! Objects of one and of ten times the size.

use shared::work;

use super::*;

/// A pod, and the results of the lookups that its review makes.
type Input = (Value, Value);

fn list(size: usize, item: impl Fn(String) -> Value) -> Value {
    (0..size).map(|n| item(format!("n{n}"))).collect()
}

fn variables(size: usize, prefix: &str) -> Value {
    list(size, |name| json!({"name": format!("{prefix}{name}"), "value": "1"}))
}

fn instance(endpoint: &str, settings: Value) -> Instance {
    let instances = Catalog::builtin().instances(configuration(settings).top_level()).unwrap();
    instances.into_iter().find(|instance| instance.endpoint.name == endpoint).unwrap()
}

/// Returns the answer for a size of 500, which must allow the pod.
async fn assert_linear(instance: &Instance, input: impl Fn(usize) -> Input) -> Mutation {
    let answer = answer_in_linear_steps(instance, input).await;
    assert_eq!(answer.verdict.denial, None);
    answer
}

async fn answer_in_linear_steps(instance: &Instance, input: impl Fn(usize) -> Input) -> Mutation {
    let review = async |size| {
        let ((pod, lookups), before) = (input(size), work::counted());
        let answer = create(instance, pod, lookups).await;
        assert_eq!(answer.verdict.failure, None);
        (work::counted() - before, answer)
    };
    let ((small, _), (large, answer)) = (review(50).await, review(500).await);
    assert!((5 * small..=11 * small).contains(&large), "{small} steps became {large}");
    answer
}

#[tokio::test]
async fn exceptions_for_containers_volumes_annotations_and_the_whole_pod() {
    let checks = ["privileged", "hostPathVolumes", "appArmorProfile", "sysctls"];
    let exceptions = checks.map(|check| {
        json!({"namespaces": ["shop"], "check": check, "images": ["agent"], "reason": "test"})
    });
    let instance = instance("pod-security", json!({"podSecurity": {"exceptions": exceptions}}));
    let answer = assert_linear(&instance, |size| {
        let container = |name| {
            let (context, mounts) = (json!({"privileged": true}), json!([{"name": name}]));
            json!({"name": name, "image": "agent", "securityContext": context, "volumeMounts": mounts})
        };
        let profile = |n| (format!("container.apparmor.security.beta.kubernetes.io/n{n}"), "other");
        let annotations: Value = (0..size).map(profile).collect();
        let spec = json!({
            "containers": list(size, container),
            // Half of them are mounted by no container, and so affect all.
            "volumes": list(2 * size, |name| json!({"name": name, "hostPath": {"path": name}})),
            "securityContext": {"sysctls": variables(size, "")},
        });
        let pod = json!({"metadata": {"annotations": annotations}, "spec": spec});
        (pod, namespace_enforcing("baseline"))
    });
    assert_eq!(answer.await.verdict.audit_annotations["exceptions"].matches("test").count(), 4);
}

#[tokio::test]
async fn the_search_for_an_exception_that_nearly_matches() {
    let exception = json!({
        "namespaces": ["shop"], "check": "sysctls", "images": ["agent"], "reason": "test",
    });
    let instance = instance("pod-security", json!({"podSecurity": {"exceptions": [exception]}}));
    let answer = answer_in_linear_steps(&instance, |size| {
        let spec = json!({
            "initContainers": list(size, |name| json!({"name": name, "image": "agent"})),
            "containers": [{"name": "last", "image": "other"}],
            "securityContext": {"sysctls": variables(size, "")},
        });
        (json!({"spec": spec}), namespace_enforcing("baseline"))
    });
    let message = answer.await.verdict.denial.unwrap().message;
    assert!(message.ends_with(r#"matches except for the image "other""#), "{message}");
}

#[tokio::test]
async fn the_fix_of_every_container() {
    let settings = json!({"podSecurity": {"fix": {"namespaces": ["shop"]}}});
    let instance = instance("pod-security-fix", settings);
    let pod = |size| json!({"spec": {"containers": list(size, |name| json!({"name": name}))}});
    assert_eq!(assert_linear(&instance, |size| (pod(size), json!({}))).await.patch.len(), 500);
}

#[tokio::test]
async fn the_variables_volumes_and_mounts_of_a_fluent_pvc() {
    let instance = instance("fluent-pvc-mutate", json!({"fluentPVC": {}}));
    let answer = assert_linear(&instance, |size| {
        let mounts = |prefix| {
            let name = move |name| format!("{prefix}{name}");
            list(size, move |it| json!({"name": name(it.clone()), "mountPath": name(it)}))
        };
        let app =
            json!({"name": "app", "env": variables(size, "own"), "volumeMounts": mounts("own")});
        let pod = json!({
            "metadata": {"labels": {"fluent-pvc-operator.tech.zozo.com/fluent-pvc-name": "logs"}},
            "spec": {"containers": [app], "volumes": variables(size, "own")},
        });
        let template = json!({
            "pvcVolumeName": "logs",
            "sidecarContainerTemplate": {"name": "shipper"},
            "commonEnvs": variables(size, "common"),
            "commonVolumes": variables(size, "common"),
            "commonVolumeMounts": mounts("common"),
        });
        (pod, json!({"fluentpvcs": {"spec": template}, "fluentpvcbindings": {}}))
    });
    assert_eq!(answer.await.patch.len(), 3 * 500 + 4);
}

fn mesh() -> Instance {
    let settings = json!({"proxyImage": "example.com/proxy:1", "revisionRollout": true});
    instance("controller-mesh", json!({"controllerMesh": settings}))
}

fn meshed(annotations: Value, containers: Value) -> Input {
    let labels = json!({"ctrlmesh.kusionstack.io/enable-proxy": "true"});
    let metadata = json!({"name": "web-0", "labels": labels, "annotations": annotations});
    let config =
        json!({"metadata": {"name": "all"}, "spec": {"selector": {"matchLabels": labels}}});
    let pod = json!({"metadata": metadata, "spec": {"containers": containers}});
    (pod, json!({"shardingconfigs": {"items": [config]}}))
}

#[tokio::test]
async fn the_variables_that_controller_mesh_injects_and_copies() {
    let instance = mesh();
    let answer = assert_linear(&instance, |size| {
        let injected = |name| json!({"name": "app", "env": [{"key": name, "value": "2"}]});
        let synced: Vec<_> = (0..size).map(|n| format!("n{n}")).collect();
        let annotations = json!({
            "ctrlmesh.kusionstack.io/env-inject": list(size, injected).to_string(),
            "ctrlmesh.kusionstack.io/env-sync": synced.join(","),
        });
        meshed(annotations, json!([{"name": "app", "env": variables(size, "")}]))
    });
    let patch = json!(answer.await.patch).to_string();
    assert_eq!([r#""value":"1""#, r#""value":"2""#].map(|it| patch.matches(it).count()), [500; 2]);
}

#[tokio::test]
async fn the_variables_of_a_restored_revision() {
    let instance = mesh();
    let answer = assert_linear(&instance, |size| {
        let containers = |prefix| json!([{"name": "app", "env": variables(size, prefix)}]);
        let (mut pod, mut lookups) = meshed(json!({}), containers("new"));
        pod["metadata"]["labels"]["controller-revision-hash"] = "new".into();
        pod["metadata"]["ownerReferences"] = json!([
            {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web", "controller": true},
        ]);
        let plan = json!({"updateRevision": "new", "podRevision": {"web-0": "old"}});
        lookups["statefulsets"] = json!({
            "metadata": {"annotations": {"ctrlmesh.kusionstack.io/roll-expected": plan.to_string()}},
            "spec": {"updateStrategy": {"type": "OnDelete"}},
        });
        for name in ["old", "new"] {
            let template = json!({"spec": {"containers": containers(name)}});
            lookups[format!("controllerrevisions/{name}")] =
                json!({"data": {"spec": {"template": template}}});
        }
        (pod, lookups)
    });
    assert_eq!(json!(answer.await.patch).to_string().matches("oldn").count(), 500);
}

#[tokio::test]
async fn an_annotation_cannot_have_a_long_text_copied_without_end() {
    let long = "x".repeat(100_000);
    let mut containers = list(100, |name| json!({"name": name}));
    containers[0]["env"] = json!([{"name": "A", "value": long}]);
    for (key, value) in [("env-sync", "A,".repeat(100)), ("log-path", long)] {
        let key = format!("ctrlmesh.kusionstack.io/{key}");
        let (pod, lookups) = meshed(json!({&key: value}), containers.clone());
        let denial = create(&mesh(), pod, lookups).await.verdict.denial.unwrap();
        assert_eq!(
            denial.message,
            format!("annotation {key} would make the pod too large to store")
        );
    }
}

#[tokio::test]
async fn the_images_and_host_ports_of_a_game_server() {
    let providers = tempfile::NamedTempFile::new().unwrap();
    let ports = "[kubernetes]\nenable = true\nhostPort = {min_port = 8000, max_port = 9000}";
    std::fs::write(&providers, ports).unwrap();
    let settings = json!({"gameServers": {"providerConfig": providers.path()}});
    let instance = instance("game-server-pod", settings);
    let answer = assert_linear(&instance, |size| {
        let conf = list(size, |name| json!({"name": "ContainerPorts", "value": name + ":7777"}));
        let port = json!({"containerPort": 7777, "hostPort": 8000, "protocol": "TCP"});
        let containers =
            |image| list(size, |name| json!({"name": name, "image": image, "ports": [port]}));
        let metadata = json!({
            "name": "gs-0",
            "labels": {"game.kruise.io/owner-gss": "gs"},
            "annotations": {
                "game.kruise.io/network-type": "Kubernetes-HostPort",
                "game.kruise.io/network-conf": conf.to_string(),
            },
        });
        let pod = json!({"metadata": metadata, "spec": {"containers": containers("old")}});
        (pod, json!({"gameservers": {"spec": {"containers": containers("new")}}}))
    });
    assert_eq!(answer.await.patch.len(), 500);
}

#[tokio::test]
async fn the_distinct_images_of_a_pod() {
    let settings = json!({"images": {"rules": [{"images": ["a.example/*"]}]}});
    let digest = "0".repeat(64);
    let container =
        |name| json!({"name": name, "image": format!("a.example/{name}@sha256:{digest}")});
    let pod = |size| (json!({"spec": {"containers": list(size, container)}}), json!({}));
    for endpoint in ["image-pin", "image-policy"] {
        assert!(assert_linear(&instance(endpoint, settings.clone()), pod).await.patch.is_empty());
    }
}
