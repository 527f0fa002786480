//! `ravelin check` gives the verdict that a real apiserver gives.

use harness::environment::config_file;
use harness::generate::{self, Generator, WORKLOAD_KINDS};
use harness::{programs, wait};

use super::*;

#[test]
fn it_agrees_with_the_builtin_plugin_on_the_pods_of_generated_workloads() {
    let (cluster, mut generator) = (plugin_cluster(), Generator::new(11));
    let mut objects = Vec::new();
    let namespaces = [(); 12].map(|()| {
        let namespace = namespace_object(&scratch::unique("check"), generator.labels());
        cluster.api().post("/api/v1/namespaces", &namespace).success();
        objects.push(namespace.clone());
        namespace["metadata"]["name"].clone()
    });
    let mut pods = Vec::new();
    for index in 0..400 {
        let mut pod = generator.pod(&format!("web-{index}"));
        if generator.chance(0.2) && pod["spec"]["volumes"].is_null() {
            pod["spec"]["volumes"] = json!([{"name": "sourceless"}]);
        }
        let kind = generator.pick(&[&WORKLOAD_KINDS[..], &["Pod"]].concat());
        let mut workload = if kind == "Pod" { pod.clone() } else { generate::workload(kind, &pod) };
        workload["metadata"]["namespace"] = generator.pick(&namespaces);
        // Before their namespaces, which must count all the same.
        objects.insert(index, workload);
        pods.push(pod);
    }

    let config = pod_security_config(json!({"newestVersion": "v1.34"}));
    let (code, report) = check_json(documents(&objects), &["--config", scratch::text(&config)]);
    assert_eq!((code, &report["problems"]), (1, &json!([])));
    let results = list(&report["results"]);
    assert_eq!(results.len(), pods.len());
    for (result, pod) in results.iter().zip(&pods) {
        assert_agrees(result, &dry_run(cluster, text(&result["namespace"]), pod));
    }
    let allowed = results.iter().filter(|result| result["allowed"] == true).count();
    assert!((40..360).contains(&allowed), "{allowed} were allowed");
}

#[test]
fn it_agrees_on_the_pods_that_real_controllers_make_with_defaults() {
    let cluster = plugin_cluster();
    let _controllers =
        cluster.start_controllers(&["replicaset-controller", "statefulset-controller"]);
    let (open, strict) = (cluster.namespace(&[]), cluster.namespace(&[(ENFORCE, "restricted")]));
    let changed = |kind, name, change: fn(&mut Value)| {
        let mut pod = generate::restricted_pod(name);
        change(&mut pod["spec"]);
        generate::workload(kind, &pod)
    };
    let host_network = changed("ReplicaSet", "network", |spec| {
        spec["hostNetwork"] = json!(true);
        spec["containers"][0]["ports"] = json!([{"containerPort": 8080}]);
    });
    let sourceless =
        changed("ReplicaSet", "sourceless", |spec| spec["volumes"] = json!([{"name": "a"}]));
    let mut claimed = changed("StatefulSet", "claimed", |spec| {
        spec["volumes"] = json!([{"name": "data", "hostPath": {"path": "/"}}]);
    });
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": 1}}});
    claimed["spec"]["volumeClaimTemplates"] =
        json!([{"metadata": {"name": "data"}, "spec": claim}]);

    let host_port =
        r#"host namespaces (hostNetwork=true), hostPort (container "app" uses hostPort 8080)"#;
    for (workload, expected) in [(host_network, host_port), (sourceless, ""), (claimed, "")] {
        cluster.api().post(&harness::api::collection_of(&open, &workload), &workload).success();
        let name = text(&workload["metadata"]["name"]);
        let made = format!("/api/v1/namespaces/{open}/pods?labelSelector=app%3D{name}");
        let made =
            wait::for_value("the controller makes a pod", || cluster.api().list(&made).pop());
        let mut pod = generate::baseline_pod(name);
        pod["spec"] = made["spec"].clone();

        let result = &check_json(workload.to_string(), &[]).1["results"][0];
        assert_eq!(details(result), expected);
        assert_agrees(result, &dry_run(cluster, &strict, &pod));
    }
}

#[test]
fn it_and_a_cluster_both_refuse_a_pod_that_only_the_sidecar_makes_violate() {
    let (cluster, examples) = (exclusive_cluster(), programs::repository().join("examples"));
    let namespace = cluster.namespace(&[]);
    let config = config_file(json!({
        "podSecurity": {"floors": [{"namespaces": [namespace], "enforce": "restricted"}]},
        "fluentPVC": {},
        "controllerMesh": {"proxyImage": "proxy:1", "initImage": "init:1"},
    }));
    let mut inputs = String::new();
    for (family, file) in
        [("fluent-pvc", "fluent-pvc.yaml"), ("controller-mesh", "sharding-config.yaml")]
    {
        cluster.install_crds(&examples.join(family).join("crds.yaml"));
        let file = examples.join(family).join(file);
        cluster.kubectl(&["apply", "-n", &namespace, "-f", scratch::text(&file)]).success();
        inputs += &format!("---\n{}", scratch::read(&file));
    }
    let _server = guard(&cluster, &config);
    let flags = ["--config", scratch::text(&config), "--namespace", &namespace];

    let fluent = json!({"fluent-pvc-operator.tech.zozo.com/fluent-pvc-name": "logs"});
    let mesh = json!({"ctrlmesh.kusionstack.io/enable-proxy": "true", "shard": "east"});
    for (labels, sidecar, missing) in [
        (
            fluent,
            "shipper",
            r#"fluent-pvc-mutate: the inputs have no fluentpvcs "logs""#.to_owned(),
        ),
        (
            mesh,
            "ctrlmesh-proxy",
            format!("controller-mesh: the inputs have no shardingconfigs in {namespace:?}"),
        ),
    ] {
        let mut pod = generate::restricted_pod("web");
        assert_eq!(check_json(inputs.clone() + &documents(&[pod.clone()]), &flags).0, 0);
        pod["metadata"]["labels"] = labels;

        let (code, report) = check_json(inputs.clone() + &documents(&[pod.clone()]), &flags);
        let words = details(&report["results"][0]);
        assert!(code == 1 && words.contains(sidecar) && !words.contains("\"app\""), "{report}");
        let denial = wait::for_value("the cluster refuses the pod", || {
            let message = dry_run(&cluster, &namespace, &pod).json()["message"].take();
            message.as_str().filter(|it| enforced_denial(it).is_some()).map(str::to_owned)
        });
        assert!(denial.contains(&format!("\"restricted:latest\": {words};")), "{denial}\n{words}");

        let (code, report) = check_json(pod.to_string(), &flags);
        assert_eq!((code, &report["results"][0]["notRun"][0]), (0, &json!(missing)));
    }
}
