//! Game servers: API calls per admission, and latency alone and with many clients.

use std::path::Path;
use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use harness::cluster::Options;
use harness::game::{self, GamePod, POD_PATH, STATUS};
use harness::identity::User;
use harness::{Cluster, Emulator, Endpoint, Environment, Review, scratch};
use serde_json::json;

use crate::markdown::{self, NONE, amount, at_most};
use crate::program::Binaries;
use crate::statistics::percentile;

const CALLS_TARGET: f64 = 5.0;
const CONCURRENT_P99_TARGET_MS: f64 = 1000.0;
const CLIENTS: usize = 50;
const ROUNDS: usize = 3;
const ALONE: usize = 30;
/// The default range would be used up by the pods that are measured.
const HOST_PORTS: [u16; 2] = [8000, 9279];

struct Bench {
    cluster: Cluster,
    user: User,
    /// As on Lambda, each instance takes one review at a time.
    instances: Vec<Emulator>,
    /// Those of release 0.1.0, if it is measured.
    before: Option<Vec<Emulator>>,
}

pub fn run(binaries: &Binaries) {
    let flags = vec!["--service-cluster-ip-range=10.0.0.0/16".to_owned()];
    let cluster = Cluster::start_with(&Options { audit: true, flags, ..Options::default() });
    game::prepare(&cluster, &game::example("crds.yaml"));
    let host_ports = format!("max_port = {}", HOST_PORTS[1]);
    let config = game::config_with(&game::ALL_PROVIDERS.replace("max_port = 9000", &host_ports));
    let user = cluster.user_with_rbac("ravelin", &["--config", scratch::text(&config)]);
    let environment = Environment::new().config(&config).kubeconfig(&cluster.kubeconfig(&user));
    let start =
        |binary: &Path| (0..CLIENTS).map(|_| Emulator::start(binary, &environment)).collect();
    let (instances, before) =
        (start(&binaries.ours("game-server-pod")), binaries.before.as_deref().map(start));
    let bench = Bench { instances, before, cluster, user };

    markdown::section(
        "Game servers",
        "The API calls are counted in the apiserver's audit log, for a pod with one port whose load \
         balancer has its ledgers already.",
    );
    markdown::table(["One admission, uncontended", "API calls", "Target"], bench.count_calls());

    markdown::paragraph(&format!(
        "Latency is that of warm instances: {ALONE} pods one at a time, and {ROUNDS} rounds of \
         {CLIENTS} at once."
    ));
    let rows = [100, 1000].into_iter().flat_map(|taken| bench.time_host_ports(taken));
    let rows: Vec<_> = rows.collect();
    let head = ["Allocation", "p50", "p99", "Target for p99"];
    markdown::table(head, rows.into_iter().chain(bench.time_load_balancers()));

    markdown::paragraph(&format!(
        "The first pod on a cloud's load balancer lists every Service of the cluster, in pages. Each \
         size has {ROUNDS} such pods."
    ));
    markdown::table(["Other Services", "First pod on a load balancer"], bench.time_listing());
}

impl Bench {
    /// The pods of a new set, by ordinal.
    fn pods(&self, network_type: &str, conf: game::Conf) -> impl Fn(usize) -> GamePod + use<'_> {
        let (namespace, set) = (self.cluster.namespace(&[]), game::set(network_type, conf));
        self.cluster.api().post(&game::collection(&namespace, "gameserversets"), &set).success();
        move |ordinal| GamePod::of(&self.cluster, &namespace, &set, ordinal)
    }

    fn host_port_pods(&self) -> impl Fn(usize) -> GamePod + use<'_> {
        self.pods("Kubernetes-HostPort", &[("ContainerPorts", "game:7777/UDP")])
    }

    fn nlb_pods(&self) -> impl Fn(usize) -> GamePod + use<'_> {
        let conf = [("NlbARNs", &*game::new_arn()), ("PortProtocols", "80")];
        self.pods("AmazonWebServices-NLB", &conf)
    }

    fn slb_pods(&self, fixed: &str) -> impl Fn(usize) -> GamePod + use<'_> {
        let conf = [("SlbIds", &*scratch::unique("lb")), ("PortProtocols", "80"), ("Fixed", fixed)];
        self.pods("AlibabaCloud-SLB", &conf)
    }

    fn count_calls(&self) -> Vec<[String; 3]> {
        let mut rows = Vec::new();
        let mut report = |title: &str, review: &Review| {
            let before = self.calls();
            admit(&self.instances[0], review);
            let calls = self.calls() - before;
            rows.push([
                title.to_owned(),
                calls.to_string(),
                at_most(CALLS_TARGET, "", calls as f64),
            ]);
        };
        let creation = creation(&self.host_port_pods()(0));
        admit(&self.instances[0], &creation);
        report("HostPort, creation", &creation);
        report("HostPort, update", &update(self.host_port_pods()(0)));

        let ingress = [("Path", "/"), ("PathType", "Prefix"), ("Port", "80")];
        let (nlb, slb, fixed) = (self.nlb_pods(), self.slb_pods("false"), self.slb_pods("true"));
        for first in [nlb(1), slb(1), fixed(1)] {
            admit(&self.instances[0], &update(first));
        }
        for (plugin, pod) in [
            ("NodePort", self.pods("Kubernetes-NodePort", &[("PortProtocols", "80")])(0)),
            ("Ingress", self.pods("Kubernetes-Ingress", &ingress)(0)),
            ("NLB", nlb(0)),
            ("Alibaba SLB", slb(0)),
            ("Alibaba SLB with `Fixed`", fixed(0)),
        ] {
            report(&format!("{plugin}, the update that makes its objects"), &update(pod.clone()));
            let mut stored = pod.get("pods");
            stored["metadata"]["annotations"][STATUS] = json!(r#"{"externalAddresses": [{}]}"#);
            report(
                &format!("{plugin}, a later update"),
                &Review::update(&pod.namespace, stored.clone(), stored),
            );
        }
        rows
    }

    /// How many calls the function has made so far.
    fn calls(&self) -> usize {
        self.cluster.audit_events_of(&self.user).len()
    }

    fn time_host_ports(&self, taken: usize) -> [[String; 4]; 3] {
        // Real pods hold the ports, and new ledgers adopt them. The first round pays for that.
        let mut ports: Vec<_> = (HOST_PORTS[0]..=HOST_PORTS[1]).collect();
        fastrand::Rng::with_seed(5).shuffle(&mut ports);
        let stored = self.cluster.api().list("/api/v1/pods");
        let (held, holder) =
            (stored.iter().flat_map(game::host_ports).count(), self.host_port_pods());
        for (ordinal, port) in ports.iter().enumerate().take(taken).skip(held) {
            let mut pod = holder(ordinal);
            let ports = json!([{"containerPort": 7777, "hostPort": port, "protocol": "UDP"}]);
            pod.manifest["spec"]["containers"][0]["ports"] = ports;
            pod.create().success();
        }
        self.cluster.api().delete(game::LEDGERS).success();
        let creations = |count| {
            let pod = self.host_port_pods();
            (0..count).map(|ordinal| creation(&pod(ordinal))).collect::<Vec<_>>()
        };
        let title = |how: &str| format!("HostPort, {taken} taken, {how}");
        let adopting = self.together(&self.instances, &creations(CLIENTS));
        let alone = self.in_turn(&creations(ALONE));
        let concurrent: Vec<_> =
            (0..ROUNDS).flat_map(|_| self.together(&self.instances, &creations(CLIENTS))).collect();
        [
            row(&title("50 with no ledgers yet"), &adopting, None),
            row(&title("1 at a time"), &alone, None),
            row(&title("50 at once"), &concurrent, Some(CONCURRENT_P99_TARGET_MS)),
        ]
    }

    fn time_load_balancers(&self) -> Vec<[String; 4]> {
        let updates = |count| (0..count).map(self.nlb_pods()).map(update).collect::<Vec<_>>();
        let mut rows = vec![row("NLB, 1 at a time", &self.in_turn(&updates(ALONE)), None)];
        let (mut ours, mut before) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            ours.extend(self.together(&self.instances, &updates(CLIENTS)));
            before.extend(self.before.iter().flat_map(|it| self.together(it, &updates(CLIENTS))));
        }
        let title = "NLB, 50 at once, filling a new balancer";
        let half = self.before.as_ref().map(|_| (percentile(&before, 99) / 2.0).round());
        rows.push(row(title, &ours, half.or(Some(CONCURRENT_P99_TARGET_MS))));
        rows.extend(
            half.map(|_| row("The same with release 0.1.0, in alternate rounds", &before, None)),
        );
        let updates = || (0..CLIENTS).map(self.slb_pods("false")).map(update).collect::<Vec<_>>();
        let slb: Vec<_> =
            (0..ROUNDS).flat_map(|_| self.together(&self.instances, &updates())).collect();
        rows.push(row(
            "Alibaba SLB, 50 at once on a new balancer",
            &slb,
            Some(CONCURRENT_P99_TARGET_MS),
        ));
        rows
    }

    fn time_listing(&self) -> [[String; 2]; 2] {
        let (api, path) =
            (self.cluster.api(), game::collection(&self.cluster.namespace(&[]), "services"));
        [1000, 10_000].map(|count: usize| {
            let missing = count.saturating_sub(api.list("/api/v1/services").len());
            let create = |_| {
                let metadata = json!({"name": scratch::unique("other"), "annotations": {"note": "a".repeat(600)}});
                let spec = json!({"clusterIP": "None", "ports": [{"port": 80}]});
                api.post(&path, &json!({"metadata": metadata, "spec": spec})).success();
            };
            thread::scope(|scope| {
                (0..8).for_each(|first| drop(scope.spawn(move || (first..missing).step_by(8).for_each(create))));
            });
            let first_pods: Vec<_> = (0..ROUNDS).map(|_| update(self.slb_pods("false")(0))).collect();
            [count.to_string(), markdown::with_spread(&self.in_turn(&first_pods), "ms")]
        })
    }

    fn in_turn(&self, reviews: &[Review]) -> Vec<f64> {
        reviews.iter().map(|review| admit(&self.instances[0], review)).collect()
    }

    fn together(&self, instances: &[Emulator], reviews: &[Review]) -> Vec<f64> {
        let start = Barrier::new(reviews.len());
        // Starts the instance and its connection, and claims nothing.
        let warm_up = creation(&self.pods("Kubernetes-NodePort", &[])(0));
        let call = |(instance, review)| {
            admit(instance, &warm_up);
            start.wait();
            admit(instance, review)
        };
        thread::scope(|scope| {
            let pairs = instances.iter().zip(reviews);
            let calls: Vec<_> = pairs.map(|pair| scope.spawn(move || call(pair))).collect();
            calls.into_iter().map(|call| call.join().expect("the pod is admitted")).collect()
        })
    }
}

fn creation(pod: &GamePod) -> Review {
    Review::create(&pod.namespace, pod.manifest.clone())
}

/// Stores and runs a pod, and returns the update that gives it its network.
fn update(mut pod: GamePod) -> Review {
    pod.manifest["metadata"]["annotations"][STATUS] = json!("{}");
    pod.create().success();
    pod.run();
    let stored = pod.get("pods");
    Review::update(&pod.namespace, stored.clone(), stored)
}

/// The milliseconds that a review takes. Only one that ran out of time, and so counts as
/// slow, may end in a warning.
fn admit(instance: &Emulator, review: &Review) -> f64 {
    let started = Instant::now();
    let verdict = instance.review(POD_PATH, review);
    let elapsed = started.elapsed().as_secs_f64() * 1e3;
    let is_late = |warning: &str| warning.contains("too slow") || warning.contains("timed out");
    let is_clean = verdict["warnings"][0].as_str().is_none_or(is_late);
    assert!(verdict["allowed"] == true && is_clean, "{verdict}");
    elapsed
}

fn row(title: &str, times: &[f64], p99_target: Option<f64>) -> [String; 4] {
    let [p50, p99] = [50, 99].map(|percent| percentile(times, percent));
    let target = p99_target.map_or(NONE.to_owned(), |limit| at_most(limit, "ms", p99));
    [title.to_owned(), amount(p50, "ms"), amount(p99, "ms"), target]
}
