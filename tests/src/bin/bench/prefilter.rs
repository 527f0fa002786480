//! What the prefilter costs an apiserver at each level, beside the call that it spares.

use harness::serve::Launch;
use harness::support::common::{ENFORCE, pod_security_config};
use harness::webhooks::configuration;
use harness::{Cluster, process, procfs, programs, scratch, wait};
use serde_json::json;

use crate::case::{self, Case};
use crate::creation::{self, Creator};
use crate::latency::{CONFIGURATIONS, entry};
use crate::markdown::{self, NONE, at_most, figure, with_spread};
use crate::program::Binaries;
use crate::statistics::{in_turn, median};

const ROUNDS: usize = 15;
const CREATIONS: usize = 200;

const UNCHECKED: &str = "unchecked";
/// Each is a namespace, and all but the last are its label.
const LEVELS: [&str; 4] = ["restricted", "baseline", "privileged", "unlabelled"];

/// The milliseconds of one creation, by namespace and then by round.
type Figures = Vec<Vec<f64>>;

pub fn run(binaries: &Binaries) {
    let cluster = Cluster::start();
    let kubeconfig = creation::reader(&cluster);
    let servers = [binaries.serve(&kubeconfig)].into_iter().chain(binaries.peer(&kubeconfig));
    let servers: Vec<_> = servers.collect();
    let running: Vec<_> = servers.iter().map(|it| (it.name, it.start().ready())).collect();
    let called = running.iter().map(|(name, _)| *name);
    let unfiltered: Vec<_> = [UNCHECKED].into_iter().chain(called).collect();

    unfiltered.iter().for_each(|name| case::create_namespace(&cluster, name, "enforce"));
    for level in LEVELS {
        let labels = if level == "unlabelled" { json!({}) } else { json!({ENFORCE: level}) };
        let namespace = json!({"metadata": {"name": level, "labels": labels}});
        cluster.api().post("/api/v1/namespaces", &namespace).success();
    }
    let entries: Vec<_> =
        running.iter().map(|(name, it)| entry(name, &it.client_config())).collect();
    cluster.api().post(CONFIGURATIONS, &configuration("Validating", "bench", &entries)).success();
    register_and_stop(binaries, &cluster, &unfiltered);
    let pods = |namespace: &str| format!("/api/v1/namespaces/{namespace}/pods?dryRun=All");
    for (namespace, status) in running.iter().map(|it| (it.0, 403)).chain([("restricted", 500)]) {
        wait::until(&format!("a violating pod in {namespace} gets {status}"), || {
            cluster.api().post(&pods(namespace), &Case::violating().manifest()).status == status
        });
    }

    let namespaces = [&unfiltered[..], &LEVELS].concat();
    let (creator, pod) = (Creator::new(&cluster), Case::compliant().manifest());
    let requests: Vec<_> = namespaces.iter().map(|it| creator.request(&pods(it), &pod)).collect();
    let mut client = [creator.connect()];
    in_turn(1, &requests, |request| creation::together(&mut client, request, CREATIONS));
    // Latency can change the namespace with every pod, so that a slow spell hits every row.
    let times = in_turn(ROUNDS * CREATIONS, &requests, |request| {
        let (answer, time) = client[0].exchange(request);
        answer.expect(201);
        time
    });
    let latency = times.iter().map(|times| times.chunks(CREATIONS).map(median).collect()).collect();
    let cpu = in_turn(ROUNDS, &requests, |request| {
        let before = procfs::cpu_time(cluster.apiserver_id());
        creation::together(&mut client, request, CREATIONS);
        let time = procfs::cpu_time(cluster.apiserver_id()).saturating_sub(before);
        time.as_secs_f64() * 1e3 / CREATIONS as f64
    });
    report(&namespaces, &[latency, cpu]);
}

/// Registers the prefilter for a server that then stops, so that no call can pass for none.
fn register_and_stop(binaries: &Binaries, cluster: &Cluster, exempt: &[&str]) {
    let config = pod_security_config(json!({"exemptions": {"namespaces": exempt}}));
    let ravelin = || programs::command(binaries.ours("ravelin"));
    let kubeconfig = ["--kubeconfig", scratch::text(cluster.admin_kubeconfig())];
    let server = Launch::through(ravelin()).flags(&kubeconfig).config(&config).start();
    let target = ["--url", server.url(), "--ca-file", scratch::text(server.ca_file())];
    let mut register = ravelin();
    register.arg("register").args(kubeconfig).args(target).arg("--config").arg(&config);
    let output = process::run(&mut register);
    assert!(!output.stderr.contains("no prefilter"), "{}", output.stderr);
    output.success();
}

/// `measures` are the median latency and the apiserver's mean CPU.
fn report(namespaces: &[&str], measures: &[Figures; 2]) {
    markdown::section(
        "The prefilter",
        &format!(
            "A pod that is surely restricted is created as a dry run, {CREATIONS} times in each of \
             {ROUNDS} rounds, in one apiserver where each row has a namespace. Added is the \
             difference from no check in the same round. The prefilter makes no call, and the other \
             rows make one on loopback. Ratios are of the medians."
        ),
    );
    let added = |namespace: &str, measure: usize| {
        let rounds = &measures[measure];
        let own = &rounds[namespaces.iter().position(|it| *it == namespace)?];
        Some(own.iter().zip(&rounds[0]).map(|(a, b)| a - b).collect::<Vec<_>>())
    };
    let row = |&namespace: &&str| {
        let [latency, cpu] = [0, 1].map(|it| added(namespace, it).expect("it was measured"));
        let ratio = |own: &[f64], other, measure| match added(other, measure) {
            Some(other) if LEVELS.contains(&namespace) => Some(median(own) / median(&other)),
            _ => None,
        };
        let cell = |ratio: Option<f64>, limit: Option<f64>| match (ratio, limit) {
            (Some(ratio), Some(limit)) => {
                format!("{} (target {})", figure(ratio), at_most(limit, "", ratio))
            }
            (ratio, _) => ratio.map_or(NONE.to_owned(), figure),
        };
        let title = match namespace {
            "serve" => "A call to `serve`".to_owned(),
            "peer" => "A call to the peer".to_owned(),
            level => format!("Prefilter, {level} namespace"),
        };
        [
            title,
            with_spread(&latency, "ms"),
            with_spread(&cpu, "ms"),
            cell(ratio(&latency, "peer", 0), Some(0.333)),
            cell(ratio(&cpu, "serve", 1), (namespace == "restricted").then_some(1.0)),
        ]
    };
    let head = [
        "Check",
        "Added latency",
        "Added apiserver CPU",
        "Latency, over the peer's",
        "CPU, over a call to `serve`",
    ];
    markdown::table(head, namespaces[1..].iter().map(row));
}
