//! Game servers, with the writes that OpenKruiseGame's controller and a kubelet make to their pods.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::api::Api;
use crate::environment::config_file;
use crate::http::Response;
use crate::{Cluster, programs, scratch};

/// Where the pod webhook is served.
pub const POD_PATH: &str = "/mutate-v1-pod";
/// The ConfigMaps of the default ledger namespace.
pub const LEDGERS: &str = "/api/v1/namespaces/ravelin/configmaps";
/// The one node's external address.
pub const NODE_ADDRESS: &str = "192.0.2.1";
/// The address of every running pod.
pub const POD_IP: &str = "10.1.1.1";
/// The annotation that the webhook writes.
pub const STATUS: &str = "game.kruise.io/network-status";
/// The annotation that holds a pod's parameters.
pub const CONF: &str = "game.kruise.io/network-conf";

/// A provider file that turns everything on, with upstream's ranges.
pub const ALL_PROVIDERS: &str = "
    kubernetes = {enable = true, hostPort = {min_port = 8000, max_port = 9000}}
    aws = {enable = true, nlb = {min_port = 30001, max_port = 30050}}
    volcengine = {enable = true, clb = {min_port = 550, max_port = 600, block_ports = [593]}}
    jdcloud = {enable = true, nlb = {min_port = 500, max_port = 700}}
    tencentcloud.enable = true
    [alibabacloud]
    enable = true
    slb = {min_port = 500, max_port = 700, block_ports = [593]}
    nlb = {min_port = 1000, max_port = 1502, block_ports = [1025, 1068, 1434]}
    [hwcloud]
    enable = true
    elb = {min_port = 500, max_port = 700}
    cce.elb = {min_port = 32768, max_port = 65535}";

/// Parameters, by name and value.
pub type Conf<'a> = &'a [(&'a str, &'a str)];

/// A file of the example.
pub fn example(name: &str) -> PathBuf {
    programs::repository().join("examples/game-servers").join(name)
}

/// A file of schemaless stand-ins for the definitions of Alibaba's controllers.
pub fn alibaba_crds() -> PathBuf {
    let definitions = ["PodEIP", "PodDNAT", "EIP", "NLB"].map(|kind| {
        let plural = crate::api::plural(kind);
        let (group, version) = api_version(&plural).split_once('/').expect("it has a group");
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
            },
        })
    });
    scratch::file(
        "crds.json",
        json!({"apiVersion": "v1", "kind": "List", "items": definitions}).to_string(),
    )
}

/// Adds the definitions in `crds`, the ledgers' namespace and a node.
pub fn prepare(cluster: &Cluster, crds: &Path) {
    cluster.install_crds(crds);
    cluster.api().post("/api/v1/namespaces", &json!({"metadata": {"name": "ravelin"}})).success();
    let addresses = json!([
        {"type": "ExternalIP", "address": NODE_ADDRESS},
        {"type": "InternalIP", "address": "10.2.0.1"},
    ]);
    let node = json!({"metadata": {"name": "node"}, "status": {"addresses": addresses}});
    cluster.api().post("/api/v1/nodes", &node).success();
}

/// A configuration with these ranges of host ports and load balancer ports.
pub fn config(host_ports: [u16; 2], nlb_ports: [u16; 2]) -> PathBuf {
    let table = |provider, name, [min, max]: [u16; 2]| {
        format!("[{provider}]\nenable = true\n{name} = {{min_port = {min}, max_port = {max}}}\n")
    };
    config_with(&(table("kubernetes", "hostPort", host_ports) + &table("aws", "nlb", nlb_ports)))
}

/// A configuration with this provider file.
pub fn config_with(providers: &str) -> PathBuf {
    let section = json!({"providerConfig": scratch::file("providers.toml", providers)});
    config_file(json!({"callers": {"trustNetwork": true}, "gameServers": section}))
}

/// The ARN of a load balancer that nobody else uses.
pub fn new_arn() -> String {
    let name = scratch::unique("game");
    format!("arn:aws:elasticloadbalancing:us-east-1:111122223333:loadbalancer/net/{name}/0123")
}

/// Parameters as a set holds them.
pub fn parameters(conf: Conf) -> Value {
    conf.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

/// A set named `gs`, whose pods have the containers `game` and `voice`.
pub fn set(network_type: &str, conf: Conf) -> Value {
    let containers =
        ["game", "voice"].map(|name| json!({"name": name, "image": "example.com/a:1"}));
    json!({
        "apiVersion": "game.kruise.io/v1alpha1",
        "kind": "GameServerSet",
        "metadata": {"name": "gs"},
        "spec": {
            "replicas": 1,
            "network": {"networkType": network_type, "networkConf": parameters(conf)},
            "gameServerTemplate": {"spec": {"containers": containers}},
        },
    })
}

/// The path of a namespace's objects of one kind.
pub fn collection(namespace: &str, plural: &str) -> String {
    let root = if api_version(plural) == "v1" { "api" } else { "apis" };
    format!("/{root}/{}/namespaces/{namespace}/{plural}", api_version(plural))
}

fn api_version(plural: &str) -> &'static str {
    match plural {
        "gameservers" | "gameserversets" => "game.kruise.io/v1alpha1",
        "targetgroups" | "listeners" => "elbv2.services.k8s.aws/v1alpha1",
        "targetgroupbindings" => "elbv2.k8s.aws/v1beta1",
        "podeips" | "poddnats" => "alibabacloud.com/v1beta1",
        "eips" => "eip.alibabacloud.com/v1alpha1",
        "nlbs" => "nlboperator.alibabacloud.com/v1",
        "ingresses" => "networking.k8s.io/v1",
        _ => "v1",
    }
}

/// The host ports of a pod, in order.
pub fn host_ports(pod: &Value) -> Vec<u64> {
    let containers = pod["spec"]["containers"].as_array().into_iter().flatten();
    let ports = containers.filter_map(|container| container["ports"].as_array()).flatten();
    ports.filter_map(|port| port["hostPort"].as_u64()).collect()
}

/// One pod of a set, which need not exist yet.
#[derive(Clone)]
pub struct GamePod {
    api: Api,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// The pod as the controller would create it, open to any edit.
    pub manifest: Value,
}

impl GamePod {
    /// The pod of `set` that has this ordinal.
    pub fn of(cluster: &Cluster, namespace: &str, set: &Value, ordinal: usize) -> Self {
        let (set_name, network) = (&set["metadata"]["name"], &set["spec"]["network"]);
        let name = format!("{}-{ordinal}", set_name.as_str().expect("a set has a name"));
        let manifest = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "name": name,
                "labels": {"game.kruise.io/owner-gss": set_name},
                "annotations": {
                    "game.kruise.io/network-type": network["networkType"],
                    CONF: network["networkConf"].to_string(),
                },
            },
            "spec": set["spec"]["gameServerTemplate"]["spec"],
        });
        Self { api: cluster.api(), namespace: namespace.to_owned(), name, manifest }
    }

    /// The path of the object of this kind that has the pod's name.
    pub fn path(&self, plural: &str) -> String {
        format!("{}/{}", collection(&self.namespace, plural), self.name)
    }

    /// That object, which must exist.
    #[track_caller]
    pub fn get(&self, plural: &str) -> Value {
        self.api.get(&self.path(plural)).success()
    }

    /// Creates the pod.
    #[track_caller]
    pub fn create(&self) -> Response {
        self.api.post(&collection(&self.namespace, "pods"), &self.manifest)
    }

    /// Schedules and starts it. Neither write reaches a webhook.
    #[track_caller]
    pub fn run(&self) {
        let binding = json!({"metadata": {"name": self.name}, "target": {"name": "node"}});
        self.api.post(&format!("{}/binding", self.path("pods")), &binding).success();
        let containers = self.manifest["spec"]["containers"].as_array().into_iter().flatten();
        let statuses = containers.map(|it| json!({"name": it["name"], "image": it["image"]}));
        let status = json!({"status": {
            "podIP": POD_IP,
            "conditions": [{"type": "Ready", "status": "True"}],
            "containerStatuses": statuses.collect::<Vec<_>>(),
        }});
        self.api.patch(&format!("{}/status", self.path("pods")), &status).success();
    }

    /// Creates and runs it, and makes the two updates that its network needs. Returns the status.
    #[track_caller]
    pub fn bring_up(&self) -> Value {
        self.create().success();
        self.run();
        self.trigger().success();
        self.trigger().success();
        self.status()
    }

    /// Patches its metadata.
    #[track_caller]
    pub fn update(&self, metadata: Value) -> Response {
        self.api.patch(&self.path("pods"), &json!({"metadata": metadata}))
    }

    /// The update with which the controller asks for the next step.
    #[track_caller]
    pub fn trigger(&self) -> Response {
        let time = scratch::unique("time");
        self.update(json!({"annotations": {"game.kruise.io/network-trigger-time": time}}))
    }

    /// Changes the set's parameters, and then the pod's.
    #[track_caller]
    pub fn reconfigure(&self, conf: Conf) -> Response {
        let (set, _) = self.name.rsplit_once('-').expect("the name ends in an ordinal");
        let path = format!("{}/{set}", collection(&self.namespace, "gameserversets"));
        let patch = json!({"spec": {"network": {"networkConf": parameters(conf)}}});
        self.api.patch(&path, &patch).success();
        self.update(json!({"annotations": {CONF: parameters(conf).to_string()}}))
    }

    /// Gives it a GameServer with this spec, in place of any earlier one.
    #[track_caller]
    pub fn put_server(&self, spec: Value) {
        self.api.delete(&self.path("gameservers"));
        let server = json!({
            "apiVersion": "game.kruise.io/v1alpha1",
            "kind": "GameServer",
            "metadata": {"name": self.name},
            "spec": spec,
        });
        self.api.post(&collection(&self.namespace, "gameservers"), &server).success();
    }

    /// Disables or enables the GameServer's network, and then the pod's.
    #[track_caller]
    pub fn disable(&self, disabled: bool) -> Response {
        self.put_server(json!({"networkDisabled": disabled}));
        self.update(json!({"labels": {"game.kruise.io/network-disabled": disabled.to_string()}}))
    }

    /// The stored network status, or null.
    #[track_caller]
    pub fn status(&self) -> Value {
        let pod = self.get("pods");
        let status = pod["metadata"]["annotations"][STATUS].as_str().unwrap_or("null");
        serde_json::from_str(status).expect("the status is JSON")
    }

    /// Deletes it gracefully, and then for good, as its kubelet would.
    #[track_caller]
    pub fn delete(&self) {
        self.api.delete(&self.path("pods")).success();
        self.api.delete(&format!("{}?gracePeriodSeconds=0", self.path("pods")));
        assert_eq!(self.api.get(&self.path("pods")).status, 404);
    }
}
