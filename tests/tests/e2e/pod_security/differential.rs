//! The same generated requests go to two apiservers, one with the built-in plugin and one with
//! Ravelin registered by URL. Statuses, warnings and audit annotations must be equal.
//!
//! Set `RAVELIN_TEST_SEED` to try other cases.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::LazyLock;

use harness::api::{Api, collection_of};
use harness::cluster::Options;
use harness::generate::{self, Generator, WORKLOAD_KINDS};
use harness::http::Response;
use harness::{Cluster, LambdaWatch, Server, cli, scratch, wait};
use serde_json::{Value, json};

use super::alpha;
use super::coverage::Coverage;
use crate::support::*;

const EXEMPT_RUNTIME_CLASS: &str = "sandboxed";
const STORED_NAMESPACES: usize = 12;

type Annotations = BTreeMap<String, String>;
type Method = fn(&Api, &str, &Value) -> Response;

#[derive(Clone, Copy, PartialEq)]
enum Lookups {
    Always,
    MayBeSkipped,
}

/// The Kubernetes release on both sides.
#[derive(Clone, Copy, PartialEq)]
enum Release {
    Current,
    /// The first with the plugin. [`alpha`] says what cannot be compared there.
    Alpha,
}

#[test]
fn the_function_agrees_with_the_builtin_plugin() {
    let cluster = exclusive_cluster();
    let config = pod_security_config(ravelin_settings());
    let function =
        LambdaWatch::start("pod-security", &from_secret(&cluster.reader).config(&config));
    let flags = ["--config", scratch::text(&config)];
    cli::register(cluster.admin_kubeconfig(), function.url(), function.ca_file(), &flags).success();
    Comparison::new([reference(), &cluster], Release::Current, 1).run(Lookups::MayBeSkipped);
}

#[test]
fn serve_without_the_prefilter_agrees_with_the_builtin_plugin() {
    let cluster = exclusive_cluster();
    let config = pod_security_config(merged(ravelin_settings(), json!({"prefilter": false})));
    let _server = serve(&cluster, &cluster.reader, &config);
    Comparison::new([reference(), &cluster], Release::Current, 2).run(Lookups::Always);
}

#[test]
#[ignore = "needs scripts/install-tools old-kubernetes"]
fn serve_agrees_with_the_oldest_apiserver_that_has_the_plugin() {
    let mut settings = settings();
    // Since 1.26, a namespace warns at its enforce level if the default is lower.
    settings["defaults"]["warn"] = json!("restricted");
    let reference = with_plugin(alpha::options(true), "v1alpha1", settings.clone());

    let guarded = Cluster::start_with(&alpha::options(false));
    let reader = guarded.kubeconfig(&guarded.user_with_rbac("ravelin", &[]));
    settings["newestVersion"] = json!(format!("v1.{}", alpha::MINOR));
    let _server = serve(&guarded, &reader, &pod_security_config(settings));
    Comparison::new([&reference, &guarded], Release::Alpha, 3).run(Lookups::Always);
}

fn serve(cluster: &Cluster, kubeconfig: &Path, config: &Path) -> Server {
    let limits = ["--client-qps-limit", "1000", "--client-qps-burst", "1000"];
    let server = Server::on(kubeconfig).config(config).flags(&limits).start();
    let flags = ["--config", scratch::text(config)];
    cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), &flags).success();
    server
}

/// What both sides are configured with.
fn settings() -> Value {
    json!({
        "defaults": {"enforce": "baseline", "enforce-version": "v1.24", "audit": "restricted"},
        "exemptions": {"runtimeClasses": [EXEMPT_RUNTIME_CLASS]},
    })
}

pub(super) fn ravelin_settings() -> Value {
    merged(settings(), json!({"newestVersion": "v1.34"}))
}

/// The cluster with the built-in plugin.
pub(super) fn reference() -> &'static Cluster {
    static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
        let options = Options { builtin_pod_security: true, audit: true, ..Options::default() };
        with_plugin(options, "v1", settings())
    });
    &CLUSTER
}

fn with_plugin(options: Options, version: &str, mut plugin: Value) -> Cluster {
    plugin["apiVersion"] = json!(format!("pod-security.admission.config.k8s.io/{version}"));
    plugin["kind"] = json!("PodSecurityConfiguration");
    Cluster::start_with(&options.configure_plugin("PodSecurity", &plugin))
}

/// What a client can tell from an answer.
#[derive(Debug, PartialEq)]
struct Outcome {
    code: u16,
    /// The `Status`, or null on success.
    denial: Value,
    warnings: Vec<String>,
}

impl Outcome {
    fn of(answer: &Response, release: Release) -> Self {
        let mut denial = Value::Null;
        if answer.status >= 300 {
            denial = answer.json();
            let message = text(&denial["message"]);
            denial["message"] = json!(enforced_denial(message).unwrap_or(message));
        }
        let (code, warnings) = (answer.status, answer.warnings());
        match release {
            Release::Current => Self { code, denial, warnings },
            Release::Alpha => {
                Self { code, denial: alpha::denial(&denial), warnings: alpha::warnings(&warnings) }
            }
        }
    }
}

/// A request that both sides answered, to be found again in their audit logs.
struct Exchange {
    description: String,
    audit_ids: [String; 2],
    creates_pod: bool,
    denial: Value,
}

struct Comparison<'a> {
    /// The reference, then the cluster that Ravelin guards.
    clusters: [&'a Cluster; 2],
    release: Release,
    generator: Generator,
    coverage: Coverage,
    exchanges: Vec<Exchange>,
}

impl<'a> Comparison<'a> {
    fn new(clusters: [&'a Cluster; 2], release: Release, default_seed: u64) -> Self {
        let seed = std::env::var("RAVELIN_TEST_SEED");
        let seed = seed.map_or(default_seed, |seed| seed.parse().expect("the seed is a number"));
        println!("seed {seed}");
        Self {
            clusters,
            release,
            generator: Generator::new(seed),
            coverage: Coverage::default(),
            exchanges: Vec::new(),
        }
    }

    fn run(mut self, lookups: Lookups) {
        for cluster in self.clusters {
            let class = json!({"metadata": {"name": EXEMPT_RUNTIME_CLASS}, "handler": "runsc"});
            let answer = cluster.api().post("/apis/node.k8s.io/v1/runtimeclasses", &class);
            assert!([201, 409].contains(&answer.status), "{}", answer.body);
        }
        self.await_caches();

        let namespaces = self.create_namespaces();
        self.create_pods(&namespaces);
        self.create_workloads(&namespaces);
        let stored = self.store_pods();
        self.relabel_namespaces(&stored);
        self.update_pods(&stored);
        self.compare_audit_logs(lookups);

        println!("{} requests were answered alike", self.exchanges.len());
        let events = [
            "namespace 201",
            "namespace 422",
            "pod 201",
            "pod 201 warned",
            "pod 403",
            "workload 201",
            "workload 201 warned",
            "relabel 200",
            "relabel 200 warned",
            "relabel 422",
            "new image 200",
            "new image 403",
            "new label 200",
            "ephemeral container 200",
            "ephemeral container 403",
            "annotation audit-violations",
        ];
        let since_beta = ["relabel groups pods", "annotation enforce-policy", "annotation exempt"];
        match self.release {
            Release::Current => {
                self.coverage.assert_complete(u32::MAX, &[&events[..], &since_beta].concat());
            }
            Release::Alpha => self.coverage.assert_complete(alpha::MINOR, &events),
        }
    }

    /// Sends a request to both sides, and returns the denial on which they agree, or null.
    fn compare(&mut self, kind: &str, path: &str, body: &Value, send: Method) -> &Value {
        let answers = self.clusters.map(|cluster| send(&cluster.api(), path, body));
        let description = format!("{path} with {body}");
        let expected = Outcome::of(&answers[0], self.release);
        let actual = Outcome::of(&answers[1], self.release);
        assert_eq!(actual, expected, "{description}");
        if !expected.denial.is_null() {
            // Or else validation refused it, on both sides, and nothing was compared.
            let message = text(&answers[1].json()["message"]).to_owned();
            assert!(enforced_denial(&message).is_some(), "{message}: {description}");
        }

        let warned = expected.warnings.iter().any(|warning| warning.contains("PodSecurity"));
        self.coverage.note(&format!(
            "{kind} {}{}",
            expected.code,
            if warned { " warned" } else { "" }
        ));
        if expected.warnings.iter().any(|warning| warning.contains(" other pod")) {
            self.coverage.note("relabel groups pods");
        }
        let audit_id =
            |answer: Response| answer.header("audit-id").expect("it is audited").to_owned();
        let audit_ids = answers.map(audit_id);
        let exchange = Exchange {
            description,
            audit_ids,
            creates_pod: kind == "pod",
            denial: expected.denial,
        };
        &self.exchanges.push_mut(exchange).denial
    }

    /// Creates a namespace on both sides, unless its labels are refused.
    fn create_namespace(&mut self, labels: &Value) -> Option<String> {
        let name = scratch::unique("generated");
        let namespace = json!({"metadata": {"name": name, "labels": labels}});
        self.compare("namespace", "/api/v1/namespaces", &namespace, Api::post)
            .is_null()
            .then_some(name)
    }

    fn create_namespaces(&mut self) -> Vec<String> {
        let mut labels = vec![json!({})];
        labels.extend((0..40).map(|_| self.generator.labels()));
        labels.extend((0..10).map(|_| self.generator.invalid_labels()));
        // The newest checks would be rare if left to chance.
        for level in ["baseline", "restricted"] {
            labels.extend(vec![json!({ENFORCE: level}); 6]);
        }
        labels.iter().filter_map(|labels| self.create_namespace(labels)).collect()
    }

    fn pod(&mut self) -> Value {
        let mut pod = self.generator.pod(&scratch::unique("pod"));
        if self.generator.chance(0.03) {
            pod["spec"]["runtimeClassName"] = json!(EXEMPT_RUNTIME_CLASS);
        }
        if self.release == Release::Alpha {
            alpha::remove_sidecar_fields(&mut pod);
        }
        pod
    }

    fn create_pods(&mut self, namespaces: &[String]) {
        for _ in 0..600 {
            let pod = self.pod();
            let path = collection_of(&self.generator.pick(namespaces), &pod);
            self.compare("pod", &format!("{path}?dryRun=All"), &pod, Api::post);
        }
    }

    fn create_workloads(&mut self, namespaces: &[String]) {
        for kind in WORKLOAD_KINDS.repeat(12) {
            let workload = generate::workload(kind, &self.pod());
            let path = collection_of(&self.generator.pick(namespaces), &workload);
            self.compare("workload", &format!("{path}?dryRun=All"), &workload, Api::post);
        }
    }

    /// Fills privileged namespaces with pods, some of them replicas under one owner.
    fn store_pods(&mut self) -> BTreeMap<String, Vec<Value>> {
        let mut stored = BTreeMap::new();
        for _ in 0..STORED_NAMESPACES {
            let namespace = self.create_namespace(&json!({ENFORCE: "privileged"}));
            let namespace = namespace.expect("the label is valid");
            let mut pods: Vec<_> = (0..4).map(|_| self.pod()).collect();
            for _ in 0..self.generator.pick(&[0, 1, 2]) {
                let mut replica = pods[0].clone();
                replica["metadata"]["name"] = json!(scratch::unique("replica"));
                replica["metadata"]["ownerReferences"] = json!([{
                    "apiVersion": "apps/v1",
                    "kind": "ReplicaSet",
                    "name": "owner",
                    "uid": "owner-uid",
                    "controller": true,
                }]);
                pods.push(replica);
            }
            for pod in &pods {
                let denial = self.compare("pod", &collection_of(&namespace, pod), pod, Api::post);
                assert!(denial.is_null(), "{denial}");
            }
            stored.insert(namespace, pods);
        }
        self.await_caches();
        stored
    }

    /// Tries many labels on each namespace, and leaves it with the last.
    fn relabel_namespaces(&mut self, stored: &BTreeMap<String, Vec<Value>>) {
        for namespace in stored.keys() {
            let path = format!("/api/v1/namespaces/{namespace}");
            for step in 0..8 {
                let labels = if step == 0 {
                    self.generator.invalid_labels()
                } else {
                    self.generator.labels()
                };
                // The steps after the first real one start from a policy other than privileged.
                let query = if [4, 7].contains(&step) { "" } else { "?dryRun=All" };
                let patch = json!({"metadata": {"labels": labels}});
                self.compare("relabel", &format!("{path}{query}"), &patch, Api::patch);
            }
        }
        self.await_caches();
    }

    fn update_pods(&mut self, stored: &BTreeMap<String, Vec<Value>>) {
        for (namespace, pods) in stored {
            for pod in pods {
                let path =
                    format!("{}/{}", collection_of(namespace, pod), text(&pod["metadata"]["name"]));
                let container = json!({"name": pod["spec"]["containers"][0]["name"], "image": "example.com/app:2"});
                let debugger = self.generator.ephemeral_container("debugger", pod);
                for (kind, subresource, patch) in [
                    ("new label", "", json!({"metadata": {"labels": {"tier": "front"}}})),
                    ("new image", "", json!({"spec": {"containers": [container]}})),
                    (
                        "ephemeral container",
                        "/ephemeralcontainers",
                        json!({"spec": {"ephemeralContainers": [debugger]}}),
                    ),
                ] {
                    let path = format!("{path}{subresource}?dryRun=All");
                    self.compare(kind, &path, &patch, Api::patch_strategically);
                }
            }
        }
    }

    /// Waits until both sides have seen every pod and label so far, by making a newer one of each.
    fn await_caches(&self) {
        for cluster in self.clusters {
            let api = cluster.api();
            let namespace = cluster.namespace(&[(ENFORCE, "privileged")]);
            let path = format!("/api/v1/namespaces/{namespace}");
            api.post(&format!("{path}/pods"), &generate::privileged_pod("marker")).success();
            let baseline = json!({"metadata": {"labels": {ENFORCE: "baseline"}}});
            wait::until("the scan finds a new pod", || {
                let warnings = api.patch(&format!("{path}?dryRun=All"), &baseline).warnings();
                warnings.contains(&"marker: privileged".to_owned())
            });
            api.patch(&path, &baseline).success();
            wait::until("a new label is enforced", || {
                let pod = generate::privileged_pod("web");
                api.post(&format!("{path}/pods?dryRun=All"), &pod).status == 403
            });
        }
    }

    fn compare_audit_logs(&mut self, lookups: Lookups) {
        let [expected, actual] = [0, 1].map(|side| {
            wait::for_value("every request is in the audit log", || {
                let log = audit_annotations(self.clusters[side]);
                self.exchanges.iter().all(|it| log.contains_key(&it.audit_ids[side])).then_some(log)
            })
        });
        for exchange in &self.exchanges {
            let both = [&expected[&exchange.audit_ids[0]], &actual[&exchange.audit_ids[1]]];
            if exchange.creates_pod
                && let Some(policy) = both.iter().find_map(|it| it.get("enforce-policy"))
            {
                self.coverage.note_checks(policy, &exchange.denial);
            }
            let [expected, actual] = &match self.release {
                Release::Current => both.map(Annotations::clone),
                Release::Alpha => both.map(alpha::annotations),
            };
            for key in expected.keys() {
                self.coverage.note(&format!("annotation {key}"));
            }
            if lookups == Lookups::MayBeSkipped
                && exchange.denial.is_null()
                && differ_by_a_skipped_lookup(expected, actual)
            {
                continue;
            }
            assert_eq!(actual, expected, "{}", exchange.description);
        }
    }
}

/// Without the labels, the function cannot name the policy. Nor can it tell that a privileged
/// namespace would have ended the review before an exempt runtime class was noticed. A pod that
/// makes no call gets no annotation at all.
fn differ_by_a_skipped_lookup(expected: &Annotations, actual: &Annotations) -> bool {
    let is_exempt = |(key, value): (&String, &String)| key == "exempt" && value == "runtimeClass";
    expected.iter().all(|it| it.0 == "enforce-policy" || is_exempt(it))
        && actual.iter().all(is_exempt)
}

/// Pod Security's annotations on each audited request, without the prefix that names their source.
fn audit_annotations(cluster: &Cluster) -> HashMap<String, Annotations> {
    let annotations = |event: &Value| {
        let all = event["annotations"].as_object().into_iter().flatten();
        all.filter_map(|(key, value)| {
            let (source, key) = key.split_once('/')?;
            source.contains("pod-security.").then(|| (key.to_owned(), text(value).to_owned()))
        })
        .collect()
    };
    let events = cluster.audit_events();
    events.iter().map(|event| (text(&event["auditID"]).to_owned(), annotations(event))).collect()
}
