//! What each way of checking adds to the creation of a pod, as its client sees it.

use harness::cluster::Options;
use harness::environment::config_file;
use harness::webhooks::{ca_bundle, configuration, rule};
use harness::{Cluster, Environment, LambdaWatch, wait};
use serde_json::{Value, json};

use crate::case::{self, Case};
use crate::creation::{self, Creator};
use crate::markdown::{self, NONE, amount, with_spread};
use crate::program::Binaries;
use crate::statistics::{in_turn, percentile};

const ROUNDS: usize = 5;
const CLIENTS: usize = 50;
/// Per round and way of checking.
const ALONE_CREATIONS: usize = 200;
const CONCURRENT_CREATIONS: usize = 500;

const UNCHECKED: &str = "unchecked";
const BUILT_IN: &str = "built-in";
pub const CONFIGURATIONS: &str =
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

pub fn run(binaries: &Binaries) {
    let cluster = start_cluster(&[UNCHECKED, "peer", "serve", "function", "lookup"]);
    let kubeconfig = creation::reader(&cluster);
    let servers = binaries.peer(&kubeconfig).into_iter().chain([binaries.serve(&kubeconfig)]);
    let servers: Vec<_> = servers.collect();
    let running: Vec<_> = servers.iter().map(|it| (it.name, it.start().ready())).collect();
    let environment = Environment::new().kubeconfig(&kubeconfig);
    let always = config_file(json!({"podSecurity": {"skipLookupForCompliantPods": false}}));
    let functions = [("function", environment.clone()), ("lookup", environment.config(&always))];
    let functions = functions.map(|(name, environment)| {
        (name, LambdaWatch::start_many(&binaries.ours("pod-security"), CLIENTS, &environment))
    });

    let mut hooks: Vec<_> = running.iter().map(|(name, it)| (*name, it.client_config())).collect();
    hooks.extend(functions.iter().map(|(name, function)| {
        let url = format!("{}/pod-security", function.url());
        (*name, json!({"url": url, "caBundle": ca_bundle(function.ca_file())}))
    }));
    let namespaces = [UNCHECKED, BUILT_IN].into_iter().chain(hooks.iter().map(|(name, _)| *name));
    let namespaces: Vec<_> = namespaces.collect();
    namespaces.iter().for_each(|name| case::create_namespace(&cluster, name, "enforce"));
    let entries: Vec<_> = hooks.iter().map(|(name, client)| entry(name, client)).collect();
    cluster.api().post(CONFIGURATIONS, &configuration("Validating", "bench", &entries)).success();
    namespaces.iter().for_each(|name| await_check(&cluster, name));

    let (creator, pod) = (Creator::new(&cluster), Case::compliant().manifest());
    let requests: Vec<_> = namespaces.iter().map(|it| creator.pod_request(it, &pod)).collect();
    let mut clients: Vec<_> = (0..CLIENTS).map(|_| creator.connect()).collect();
    in_turn(1, &requests, |request| creation::together(&mut clients, request, 2));

    let concurrent = in_turn(ROUNDS, &requests, |request| {
        creation::together(&mut clients, request, CONCURRENT_CREATIONS / CLIENTS)
    });
    // One client can change the namespace with every pod.
    let alone = in_turn(ROUNDS * ALONE_CREATIONS, &requests, |request| {
        let (answer, time) = clients[0].exchange(request);
        answer.expect(201);
        time
    });

    markdown::section(
        "Latency of a pod's creation",
        &format!(
            "A compliant pod is created in one apiserver, where each way of checking has a \
             namespace, and they take turns for {ROUNDS} rounds. Added is the difference from no \
             check in the same round. The function has {CLIENTS} warm instances behind `cargo lambda \
             watch`, whose time as a gateway is included. Clients, apiserver, etcd and webhooks \
             share the cores, so with {CLIENTS} clients most of the time is spent waiting for one."
        ),
    );
    report("1 client", &namespaces, &alone);
    let concurrent: Vec<_> = concurrent.iter().map(|rounds| rounds.concat()).collect();
    report(&format!("{CLIENTS} clients"), &namespaces, &concurrent);
}

/// One in which the built-in plugin leaves `exempt` namespaces alone.
fn start_cluster(exempt: &[&str]) -> Cluster {
    let plugin = json!({
        "apiVersion": "pod-security.admission.config.k8s.io/v1",
        "kind": "PodSecurityConfiguration",
        "exemptions": {"namespaces": exempt},
    });
    let options = Options { builtin_pod_security: true, ..Options::default() };
    Cluster::start_with(&options.configure_plugin("PodSecurity", &plugin))
}

/// A hook that calls `client_config` for every pod of one namespace.
pub fn entry(namespace: &str, client_config: &Value) -> Value {
    json!({
        "name": format!("{namespace}.example.com"),
        "clientConfig": client_config,
        "rules": [rule(&["CREATE"], "", &["pods"])],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    })
}

/// Waits until a violating pod meets the check that the namespace is named for, and no other.
fn await_check(cluster: &Cluster, namespace: &str) {
    let path = format!("/api/v1/namespaces/{namespace}/pods?dryRun=All");
    let expected = match namespace {
        UNCHECKED => r#""kind":"Pod""#.to_owned(),
        BUILT_IN => "is forbidden: violates PodSecurity".to_owned(),
        webhook => format!(r#"\"{webhook}.example.com\" denied the request: pods"#),
    };
    let pod = Case::violating().manifest();
    wait::until(&format!("the apiserver answers {expected}"), || {
        let answer = cluster.api().post(&path, &pod).body;
        answer.contains(&expected) && answer.contains("webhook") == expected.contains("denied")
    });
}

/// `times` are by namespace, in the order in which they were taken.
fn report(clients: &str, namespaces: &[&str], times: &[Vec<f64>]) {
    let row = |(&namespace, own): (&&str, &Vec<f64>)| {
        let added = |percent| {
            let rounds = own.chunks(own.len() / ROUNDS).zip(times[0].chunks(own.len() / ROUNDS));
            let added =
                rounds.map(|(own, base)| percentile(own, percent) - percentile(base, percent));
            match namespace {
                UNCHECKED => NONE.to_owned(),
                _ => with_spread(&added.collect::<Vec<_>>(), "ms"),
            }
        };
        let title = match namespace {
            UNCHECKED => "No check",
            BUILT_IN => "Built-in plugin",
            "peer" => "Peer",
            "serve" => "`serve`",
            "function" => "Function, lookup skipped",
            _ => "Function, with a lookup",
        };
        let [p50, p99] = [50, 99].map(|percent| amount(percentile(own, percent), "ms"));
        [title.to_owned(), p50, p99, added(50), added(99)]
    };
    let title = format!("{clients}, {} pods each", times[0].len());
    let head = [&title, "p50", "p99", "Added at p50", "Added at p99"];
    markdown::table(head, namespaces.iter().zip(times).map(row));
}
