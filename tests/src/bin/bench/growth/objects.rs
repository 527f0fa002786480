//! A review's CPU, as two lists that are matched with each other both grow.

use harness::environment::config_file;
use harness::game::{self, GamePod};
use harness::{Cluster, Environment, Review, programs, scratch};
use serde_json::{Value, json};

use crate::case::{self, Case, NAMESPACE, Outcome};
use crate::markdown::{self, amount, at_most, figure};
use crate::program::Binaries;
use crate::sizes::GROWTH_LIMIT;
use crate::statistics::{in_turn, median};

const SIZES: [usize; 2] = [500, 5000];
const ROUNDS: usize = 3;
const REVIEWS: usize = 5;

/// Stores what the review of this size looks up, and makes that review.
type Prepare = fn(&Cluster, usize) -> Case;

const SERIES: [(&str, &str, Prepare); 4] = [
    ("pod-security", "containers and host paths, under exceptions", excused_containers),
    ("fluent-pvc-mutate", "variables of a container and of the FluentPVC", common_variables),
    ("controller-mesh", "variables of a container, injected and copied", injected_variables),
    ("game-server-pod", "containers with host ports and a GameServer's images", game_containers),
];

pub fn run(binaries: &Binaries) {
    let cluster = Cluster::start();
    case::create_namespace(&cluster, NAMESPACE, "enforce");
    let example = |file| programs::repository().join("examples").join(file);
    cluster.install_crds(&example("fluent-pvc/crds.yaml"));
    cluster.install_crds(&example("controller-mesh/crds.yaml"));
    let sharding = example("controller-mesh/sharding-config.yaml");
    cluster.kubectl(&["apply", "-f", scratch::text(&sharding)]).success();
    game::prepare(&cluster, &game::example("crds.yaml"));

    let exceptions = ["privileged", "hostPathVolumes"]
        .map(|check| json!({"namespaces": [NAMESPACE], "check": check, "reason": "node agent"}));
    let config = config_file(json!({
        "callers": {"trustNetwork": true},
        "podSecurity": {"exceptions": exceptions},
        "fluentPVC": {},
        "controllerMesh": {"proxyImage": "example.com/proxy:1"},
        "gameServers": {"providerConfig": game::example("providers.toml")},
    }));
    let environment = Environment::new().config(&config).kubeconfig(cluster.admin_kubeconfig());

    markdown::section(
        "Long lists",
        &format!(
            "A warm function's CPU for a dry run, in {ROUNDS} rounds of {REVIEWS} reviews. Each \
             list that is named has that many items. Growth is the rise in the cost of an item: 1 \
             is in proportion, and 10 is quadratic."
        ),
    );
    let rows = SERIES.into_iter().map(|(name, lists, prepare)| {
        let function = binaries.function(name, environment.clone());
        let cases = SIZES.map(|size| prepare(&cluster, size));
        let rounds = in_turn(ROUNDS, &cases, |case| function.start().review(case, REVIEWS).cpu);
        let [small, large] = [0, 1].map(|size| median(&rounds[size]));
        let growth = (large / SIZES[1] as f64) / (small / SIZES[0] as f64);
        let target = at_most(GROWTH_LIMIT, "", growth);
        let title = format!("`{name}`: {lists}");
        [title, amount(small, "ms"), amount(large, "ms"), figure(growth), target]
    });
    let [small, large] = SIZES.map(|size| size.to_string());
    markdown::table(["Items", &small, &large, "Growth", "Target"], rows);
}

fn list(size: usize, item: impl Fn(String) -> Value) -> Value {
    (0..size).map(|n| item(format!("n{n}"))).collect()
}

fn variables(size: usize, prefix: &str) -> Value {
    list(size, |name| json!({"name": format!("{prefix}{name}"), "value": "1"}))
}

fn dry_run(namespace: &str, metadata: Value, spec: Value) -> Value {
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
    Review::create(namespace, pod).with("dryRun", json!(true)).0
}

/// The pod fails `restricted` all the same, so every check has a finding for every container.
fn excused_containers(_: &Cluster, size: usize) -> Case {
    let container = |name| {
        let mounts = json!([{"name": name, "mountPath": "/host"}]);
        json!({"name": name, "securityContext": {"privileged": true}, "volumeMounts": mounts})
    };
    let volume = |name| json!({"name": name, "hostPath": {"path": "/var/log"}});
    let spec = json!({"containers": list(size, container), "volumes": list(size, volume)});
    let review = dry_run(NAMESPACE, json!({"name": "agent"}), spec);
    Case::new("/pod-security", review, Outcome::Forbidden)
}

fn common_variables(cluster: &Cluster, size: usize) -> Case {
    let (group, name) = ("fluent-pvc-operator.tech.zozo.com", format!("logs-{size}"));
    let example = programs::repository().join("examples/fluent-pvc/fluent-pvc.yaml");
    let arguments = ["create", "--dry-run=client", "-o", "json", "-f", scratch::text(&example)];
    let mut fluent_pvc: Value =
        cluster.kubectl(&arguments).success().parse().expect("kubectl prints JSON");
    fluent_pvc["metadata"] = json!({"name": name});
    fluent_pvc["spec"]["commonEnvs"] = variables(size, "common");
    cluster.api().post(&format!("/apis/{group}/v1alpha1/fluentpvcs"), &fluent_pvc).success();

    let metadata = json!({"name": "web", "labels": {format!("{group}/fluent-pvc-name"): name}});
    let spec = json!({"containers": [{"name": "app", "env": variables(size, "own")}]});
    Case::new("/pod/mutate", dry_run("default", metadata, spec), Outcome::Patched)
}

fn injected_variables(_: &Cluster, size: usize) -> Case {
    let injected = list(size, |name| json!({"key": name, "value": "2"}));
    let copied: Vec<_> = (0..size).map(|n| format!("n{n}")).collect();
    let metadata = json!({
        "name": "operator",
        "labels": {"ctrlmesh.kusionstack.io/enable-proxy": "true", "shard": "east"},
        "annotations": {
            "ctrlmesh.kusionstack.io/env-inject": json!([{"name": "app", "env": injected}]).to_string(),
            "ctrlmesh.kusionstack.io/env-sync": copied.join(","),
        },
    });
    let spec = json!({"containers": [{"name": "app", "env": variables(size, "")}]});
    Case::new("/mutate-pod", dry_run("default", metadata, spec), Outcome::Patched)
}

/// The pod has its host ports already, so nothing is claimed.
fn game_containers(cluster: &Cluster, size: usize) -> Case {
    let values: Vec<_> = (0..size).map(|n| format!("n{n}:7777")).collect();
    let conf: Vec<_> = values.iter().map(|value| ("ContainerPorts", value.as_str())).collect();
    let pod = GamePod::of(cluster, "default", &game::set("Kubernetes-HostPort", &conf), size);
    let server = json!({
        "apiVersion": "game.kruise.io/v1alpha1",
        "kind": "GameServer",
        "metadata": {"name": pod.name},
        "spec": {"containers": list(size, |name| json!({"name": name, "image": "example.com/a:2"}))},
    });
    cluster.api().post(&game::collection("default", "gameservers"), &server).success();

    let port = json!({"containerPort": 7777, "hostPort": 8000, "protocol": "TCP"});
    let container = |name| json!({"name": name, "image": "example.com/a:1", "ports": [port]});
    let spec = json!({"containers": list(size, container)});
    let review = dry_run("default", pod.manifest["metadata"].clone(), spec);
    Case::new(game::POD_PATH, review, Outcome::Patched)
}
