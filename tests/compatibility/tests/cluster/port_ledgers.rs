//! The port ledgers that the release stored, in format 1.
//!
//! Each pool has eight ports, and the release gave seven of them to the pods `0` to `6` of a set, in
//! that order. Several did not get their first choice. Here the pods come in reverse, so only a
//! ledger that is read gives them the same ports.

use std::collections::BTreeMap;

use compatibility::fixtures::{PATH_TOKEN, input, serve_everything};
use compatibility::recording::{entries, items, text};
use harness::game::{self, GamePod};
use harness::{Cluster, cli, scratch, wait};
use serde_json::{Value, json};

use crate::support::{cluster, create, stored};

const BALANCER: &str =
    "arn:aws:elasticloadbalancing:us-east-1:111122223333:loadbalancer/net/lobby/50dc6c495c0c9188";

/// The port of each pod in `namespace`, according to these ledgers.
fn recorded_ports(ledgers: &[Value], namespace: &str) -> BTreeMap<String, u64> {
    let claims = ledgers.iter().flat_map(|ledger| entries(&ledger["data"]));
    let claims = claims.filter_map(|(key, claim)| {
        let port = key.strip_prefix("p.")?.parse().expect("a port is a number");
        let claim: Value = serde_json::from_str(text(claim)).expect("a claim is JSON");
        Some((text(&claim["pod"]).strip_prefix(&format!("{namespace}/"))?.to_owned(), port))
    });
    claims.collect()
}

/// Creates the namespace and its set.
fn create_set(cluster: &Cluster, namespace: &str, network_type: &str, conf: game::Conf) -> Value {
    cluster.kubectl(&["create", "namespace", namespace]).success();
    let set = game::set(network_type, conf);
    cluster.api().post(&game::collection(namespace, "gameserversets"), &set).success();
    set
}

fn host_port(pod: &GamePod) -> u64 {
    game::host_ports(&pod.create().success())[0]
}

fn balancer_port(pod: &GamePod) -> u64 {
    pod.bring_up();
    pod.get("services")["spec"]["ports"][0]["port"].as_u64().expect("the Service has a port")
}

#[test]
fn ports_stay_taken_and_each_pod_keeps_its_own() {
    let cluster = cluster();
    let list = stored("port-ledgers");
    create(&cluster, &list);
    let ledgers = serde_json::from_str::<Value>(&list).unwrap()["items"].take();
    let balanced = [("NlbARNs", BALANCER), ("NlbVPCId", "vpc-1"), ("PortProtocols", "80/TCP")];
    let arena =
        create_set(&cluster, "arena", "Kubernetes-HostPort", &[("ContainerPorts", "game:80")]);
    let lobby = create_set(&cluster, "lobby", "AmazonWebServices-NLB", &balanced);

    let server = serve_everything(cluster.admin_kubeconfig()).start();
    let (config, token) = (input("everything.yaml"), scratch::file("path-token", PATH_TOKEN));
    let (config, token) = (scratch::text(&config), scratch::text(&token));
    let flags = ["--config", config, "--cluster", "prod", "--token-file", token];
    cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), &flags).success();
    // Host ports fail the configured default, `baseline`.
    cluster.label("arena", &[("pod-security.kubernetes.io/enforce", "privileged")]);
    wait::until("pods get host ports", || {
        let pods = format!("{}?dryRun=All", game::collection("arena", "pods"));
        let pod = cluster.api().post(&pods, &GamePod::of(&cluster, "arena", &arena, 7).manifest);
        !game::host_ports(&pod.json()).is_empty()
    });

    let pools = [
        ("arena", &arena, 8040..=8047, host_port as fn(&GamePod) -> u64),
        ("lobby", &lobby, 30001..=30008, balancer_port),
    ];
    for (namespace, set, mut range, port_of) in pools {
        let mut expected = recorded_ports(items(&ledgers), namespace);
        let free = range.find(|port| !expected.values().any(|taken| taken == port));
        expected.insert("gs-7".to_owned(), free.unwrap());

        let pods = (0..8).rev().map(|ordinal| GamePod::of(&cluster, namespace, set, ordinal));
        let given: BTreeMap<_, _> = pods.map(|pod| (pod.name.clone(), port_of(&pod))).collect();
        assert_eq!(given, expected, "{namespace}");
        assert_eq!(recorded_ports(&cluster.api().list(game::LEDGERS), namespace), expected);
    }
    let names = |ledgers: &[Value]| {
        ledgers.iter().map(|it| json!([it["metadata"]["name"], it["metadata"]["labels"]])).collect()
    };
    let now: Vec<_> = names(&cluster.api().list(game::LEDGERS));
    assert_eq!(now, names(items(&ledgers)));
}
