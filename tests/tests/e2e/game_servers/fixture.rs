//! A control plane with both webhooks registered, and the cases that share it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use harness::api::Api;
use harness::cluster::Options;
use harness::game::{self, Conf, GamePod, LEDGERS, STATUS, collection};
use harness::http::Response;
use harness::process::Process;
use harness::tls::Certificates;
use harness::{Cluster, Server, cli, scratch, wait};
use serde_json::{Value, json};

use crate::support::{MUTATING, denied_by, text};

pub const HOST_PORT: &str = "Kubernetes-HostPort";
pub const NODE_PORT: &str = "Kubernetes-NodePort";
pub const INGRESS: &str = "Kubernetes-Ingress";
pub const NLB: &str = "AmazonWebServices-NLB";
pub const POD_HOOK: &str = "network.game-server-pod.ravelin";
pub const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";
pub const ARN: &str = "service.beta.kubernetes.io/aws-load-balancer-nlb-arn";

/// On a namespace, keeps the shared server away. On a pod, chooses among a case's own servers.
pub const SERVER_LABEL: &str = "server";

pub struct Fixture {
    pub cluster: Cluster,
    /// Has only the rights that `ravelin rbac` prints.
    pub kubeconfig: PathBuf,
    pub server: Server,
    certificates: Certificates,
    _garbage_collector: Process,
}

pub fn fixture() -> &'static Fixture {
    static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
        Fixture::start(&[game::example("crds.yaml")], &game::example("ravelin.yaml"))
    });
    &FIXTURE
}

/// Creates and runs a pod whose next update makes its objects.
pub fn waiting(case: &Case, ordinal: usize) -> GamePod {
    let mut pod = case.pod(ordinal);
    pod.manifest["metadata"]["annotations"][STATUS] = json!("{}");
    pod.create().success();
    pod.run();
    pod
}

impl Fixture {
    pub fn start(crds: &[PathBuf], config: &Path) -> Self {
        let flags = vec!["--service-cluster-ip-range=10.0.0.0/16".to_owned()];
        let cluster = Cluster::start_with(&Options { flags, audit: true, ..Options::default() });
        game::prepare(&cluster, &crds[0]);
        crds[1..].iter().for_each(|file| cluster.install_crds(file));
        let garbage_collector = cluster.start_controllers(&["garbage-collector-controller"]);
        let flags = ["--config", scratch::text(config)];
        let kubeconfig = cluster.kubeconfig(&cluster.user_with_rbac("ravelin", &flags));
        let certificates = Certificates::generate();
        let server = serve(&kubeconfig, config, &certificates);
        cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), &flags).success();

        let selector =
            json!({"matchExpressions": [{"key": SERVER_LABEL, "operator": "DoesNotExist"}]});
        let patch = json!({"webhooks": [{"name": POD_HOOK, "namespaceSelector": selector}]});
        cluster.api().patch_strategically(&registration(), &patch).success();
        let fixture = Self {
            cluster,
            kubeconfig,
            server,
            certificates,
            _garbage_collector: garbage_collector,
        };
        let (case, unguarded) = (fixture.case(NODE_PORT, &[]), fixture.own_case(NODE_PORT, &[]));
        wait::until("the webhooks are called", || {
            let path = format!("{}?dryRun=All", case.collection("gameserversets"));
            let set = fixture.cluster.api().post(&path, &game::set("", &[]));
            set.status == 403 && case.is_guarded(0) && !unguarded.is_guarded(0)
        });
        fixture
    }

    /// A stored set, in a namespace of its own that the shared server guards.
    pub fn case(&self, network_type: &str, conf: Conf) -> Case<'_> {
        Case::new(self, &[], game::set(network_type, conf))
    }

    /// Like [`case`](Self::case), with no pod webhook until the case [routes](Case::route) one.
    pub fn own_case(&self, network_type: &str, conf: Conf) -> Case<'_> {
        Case::new(self, &[(SERVER_LABEL, "own")], game::set(network_type, conf))
    }

    pub fn serve(&self, config: &Path) -> Server {
        serve(&self.kubeconfig, config, &self.certificates)
    }

    /// The ledgers of a load balancer, or of host ports that start within `first_ports`.
    pub fn ledgers(&self, pool: &str, first_ports: [u16; 2]) -> Vec<Value> {
        let mut ledgers = self.cluster.api().list(LEDGERS);
        ledgers.retain(|ledger| {
            let first = text(&ledger["metadata"]["name"]).rsplit('-').next().unwrap();
            ledger["data"]["pool"] == pool
                && (first_ports[0]..=first_ports[1]).contains(&first.parse().unwrap())
        });
        ledgers
    }

    /// Makes it an hour since these ledgers' claims and their last sweep.
    pub fn age(&self, ledgers: &[Value]) {
        for ledger in ledgers {
            let mut data = json!({"swept": null});
            for (port, mut entry) in entries(ledger) {
                entry["time"] = json!(entry["time"].as_u64().unwrap() - 3600);
                data[format!("p.{port}")] = json!(entry.to_string());
            }
            self.patch_ledger(ledger, data);
        }
    }

    pub fn patch_ledger(&self, ledger: &Value, data: Value) {
        let path = format!("{LEDGERS}/{}", text(&ledger["metadata"]["name"]));
        self.cluster.api().patch(&path, &json!({"data": data})).success();
    }
}

fn serve(kubeconfig: &Path, config: &Path, certificates: &Certificates) -> Server {
    let launch = Server::on(kubeconfig).config(config).certificates(certificates);
    launch.flags(&["--client-qps-limit", "0"]).start()
}

fn registration() -> String {
    format!("{MUTATING}/ravelin-game-server-pod")
}

fn entries(ledger: &Value) -> impl Iterator<Item = (u64, Value)> {
    ledger["data"].as_object().unwrap().iter().filter_map(|(key, entry)| {
        Some((key.strip_prefix("p.")?.parse().unwrap(), serde_json::from_str(text(entry)).unwrap()))
    })
}

/// The pod that each port is recorded for.
pub fn holders(ledgers: &[Value]) -> BTreeMap<u64, String> {
    let entries = ledgers.iter().flat_map(entries);
    entries.map(|(port, entry)| (port, text(&entry["pod"]).to_owned())).collect()
}

pub struct Case<'a> {
    pub fixture: &'a Fixture,
    pub api: Api,
    pub namespace: String,
    pub set: Value,
}

impl<'a> Case<'a> {
    pub fn new(fixture: &'a Fixture, labels: &[(&str, &str)], set: Value) -> Self {
        let (api, namespace) = (fixture.cluster.api(), fixture.cluster.namespace(labels));
        let set = api.post(&collection(&namespace, "gameserversets"), &set).success();
        Self { fixture, api, namespace, set }
    }

    pub fn pod(&self, ordinal: usize) -> GamePod {
        self.pod_for_server(ordinal, 0)
    }

    pub fn pod_for_server(&self, ordinal: usize, server_index: usize) -> GamePod {
        let mut pod = GamePod::of(&self.fixture.cluster, &self.namespace, &self.set, ordinal);
        pod.manifest["metadata"]["labels"][SERVER_LABEL] = json!(server_index.to_string());
        pod
    }

    pub fn collection(&self, plural: &str) -> String {
        collection(&self.namespace, plural)
    }

    pub fn list(&self, plural: &str) -> Vec<Value> {
        let mut items = self.api.list(&self.collection(plural));
        // An apiserver's repair loops report on a new Service when their caches lag behind it.
        items.retain(|item| item["involvedObject"]["kind"] != "Service");
        items
    }

    /// Sends the pods that have this index to `server`, as registered in every other respect.
    pub fn route(&self, server_index: usize, server: &Server) {
        let mut hook = self.api.get(&registration()).success()["webhooks"][0].take();
        hook["clientConfig"]["url"] = json!(format!("{}{}", server.url(), game::POD_PATH));
        hook["objectSelector"]["matchLabels"] = json!({SERVER_LABEL: server_index.to_string()});
        self.put_hook(&format!("{}-{server_index}", self.namespace), hook);
        wait::until("the server's webhook is called", || self.is_guarded(server_index));
    }

    /// Stores a mutating configuration of one entry, for this namespace only.
    pub fn put_hook(&self, name: &str, mut hook: Value) {
        let selector = json!({"kubernetes.io/metadata.name": self.namespace});
        hook["namespaceSelector"] = json!({"matchLabels": selector});
        let object = json!({"metadata": {"name": name}, "webhooks": [hook]});
        if self.api.post(MUTATING, &object).status == 409 {
            self.api.patch(&format!("{MUTATING}/{name}"), &object).success();
        }
    }

    fn is_guarded(&self, server_index: usize) -> bool {
        let mut pod = self.pod_for_server(9999, server_index).manifest;
        pod["metadata"]["annotations"][game::CONF] = json!("malformed");
        self.api.post(&format!("{}?dryRun=All", self.collection("pods")), &pod).status == 403
    }

    /// Each event's reason and message, sorted.
    pub fn events(&self) -> Vec<String> {
        let line = |event: &Value| {
            let origin = json!([event["type"], event["source"], event["involvedObject"]["kind"]]);
            assert_eq!(origin, json!(["Warning", {"component": "kruise-game-webhook"}, "Pod"]));
            format!("{}: {}", text(&event["reason"]), text(&event["message"]))
        };
        let mut lines: Vec<_> = self.list("events").iter().map(line).collect();
        lines.sort();
        lines
    }

    /// Everything that the webhook could have written in the namespace, with resource versions.
    pub fn snapshot(&self) -> Vec<Value> {
        let kinds =
            ["services", "ingresses", "targetgroups", "listeners", "targetgroupbindings", "events"];
        kinds.iter().flat_map(|plural| self.list(plural)).collect()
    }

    pub fn await_none(&self, plural: &str) {
        wait::until(&format!("the {plural} are gone"), || self.list(plural).is_empty());
    }

    /// Does what upstream's manager does for each TargetGroup that is not synced.
    pub fn sync_target_groups(&self) {
        for group in self.list("targetgroups").iter().filter(|group| synced(group) == "false") {
            let Value::Object(stored) = &group["metadata"] else { unreachable!() };
            let (name, labels) = (text(&stored["name"]), &stored["labels"]);
            let port: u16 = name.rsplit('-').next().unwrap().parse().unwrap();
            let metadata = json!({
                "name": name,
                "labels": {"managed-by": labels["managed-by"], POD_NAME: labels[POD_NAME]},
                "ownerReferences": stored["ownerReferences"],
            });
            let listener = json!({
                "apiVersion": "elbv2.services.k8s.aws/v1alpha1",
                "kind": "Listener",
                "metadata": metadata,
                "spec": {
                    "loadBalancerARN": stored["annotations"][ARN],
                    "port": port,
                    "defaultActions": [],
                },
            });
            let service = json!({"name": labels[POD_NAME], "port": port});
            let binding = json!({
                "apiVersion": "elbv2.k8s.aws/v1beta1",
                "kind": "TargetGroupBinding",
                "metadata": metadata,
                "spec": {"serviceRef": service, "targetGroupARN": "arn"},
            });
            for (plural, object) in [("listeners", listener), ("targetgroupbindings", binding)] {
                let answer = self.api.post(&self.collection(plural), &object);
                assert!([201, 409].contains(&answer.status), "{}", answer.body);
            }
            let patch = json!({"metadata": {"labels": {SYNCED: "true"}}});
            self.api
                .patch(&format!("{}/{name}", self.collection("targetgroups")), &patch)
                .success();
        }
    }
}

pub const SYNCED: &str = "aws-load-balancer-nlb-target-group-synced";

pub fn synced(group: &Value) -> &str {
    text(&group["metadata"]["labels"][SYNCED])
}

pub fn state(pod: &GamePod) -> Value {
    pod.status()["currentNetworkState"].take()
}

/// One field of each port of the pod's Service.
pub fn service_ports(pod: &GamePod, field: &str) -> Vec<u64> {
    let service = pod.get("services");
    service["spec"]["ports"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it[field].as_u64().unwrap())
        .collect()
}

/// The `ownerReferences` of an object that `owner` controls.
pub fn owned_by(owner: &Value) -> Value {
    json!([{
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": true,
        "blockOwnerDeletion": true,
    }])
}

/// The message with which the pod webhook denied a request.
#[track_caller]
pub fn denial(answer: &Response) -> String {
    assert_eq!(answer.status, 403, "{}", answer.body);
    let answer = answer.json();
    text(&answer["message"]).strip_prefix(&denied_by(POD_HOOK)).expect("ours denied it").to_owned()
}

/// Someone else's entry for the writes of a core `resource` that meet `condition`.
pub fn foreign_hook(name: &str, address: &str, resource: &str, condition: &str) -> Value {
    json!({
        "name": name,
        "clientConfig": {"url": format!("https://{address}/")},
        "rules": [{
            "apiGroups": [""],
            "apiVersions": ["v1"],
            "operations": ["CREATE", "UPDATE"],
            "resources": [resource],
        }],
        "matchConditions": [{"name": "only", "expression": condition}],
        "timeoutSeconds": 30,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    })
}
