//! The time that a 5 KB pod spends in the pipeline, from bytes to bytes, and its API calls.
//!
//! Each call gets a prepared reply at once, so reading replies is counted and making the calls is
//! not. The argument picks `pod-security/compliant`, `pod-security/violating` or `injectors`, by its
//! beginning. Results go to standard error as JSON, for `scripts/bench`; logs go to standard output.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use shared::cluster::{Call, Cluster, ClusterError};
use shared::config::Configuration;
use shared::pipeline::{Exposure, Pipeline, RequestHead};
use shared::view::StringMap;

/// As kube-apiserver 1.34 sent them for the pods of two Deployments, with whether they are allowed.
const REVIEWS: [(&str, &str, bool); 2] = [
    ("pod-security/compliant", include_str!("reviews/compliant.json"), true),
    ("pod-security/violating", include_str!("reviews/violating.json"), false),
];
const POD_BYTES: usize = 5000;
const BATCHES: usize = 21;
const REVIEWS_PER_BATCH: u32 = 200;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Prepared replies, by method and resource.
#[derive(Default)]
struct Replies {
    bodies: Vec<(&'static str, &'static str, Bytes)>,
    /// The labels of every namespace, which are in memory.
    labels: Arc<StringMap>,
    calls: AtomicUsize,
    /// A round is calls that are under way together.
    rounds: AtomicUsize,
    under_way: AtomicUsize,
}

impl Cluster for Replies {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Bytes, ClusterError>> {
        Box::pin(async move {
            self.calls.fetch_add(1, Relaxed);
            self.rounds.fetch_add((self.under_way.fetch_add(1, Relaxed) == 0).into(), Relaxed);
            let_others_start().await;
            self.under_way.fetch_sub(1, Relaxed);
            let asked = (call.method.as_str(), call.name.is_some(), call.resource.plural);
            let verb = if matches!(asked, ("GET", false, _)) { "LIST" } else { asked.0 };
            let reply = self.bodies.iter().find(|reply| (reply.0, reply.1) == (verb, asked.2));
            reply.map(|reply| reply.2.clone()).ok_or(ClusterError::Malformed(asked.2))
        })
    }

    fn watches_namespaces(&self) -> bool {
        true
    }

    fn watched_namespace(&self, _: &str) -> Option<Arc<StringMap>> {
        Some(Arc::clone(&self.labels))
    }
}

/// tokio's own `yield_now` would add a system call to the measurement.
async fn let_others_start() {
    let mut has_yielded = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut has_yielded, true) {
            return std::task::Poll::Ready(());
        }
        context.waker().wake_by_ref();
        std::task::Poll::Pending
    })
    .await;
}

fn replies() -> Outcome<Replies> {
    let yaml = |text| serde_saphyr::from_str::<Value>(text);
    let fluent_pvc = yaml(include_str!("../../../examples/fluent-pvc/fluent-pvc.yaml"))?;
    let sharding = yaml(include_str!("../../../examples/controller-mesh/sharding-config.yaml"))?;
    let binding = json!({"spec": {"fluentPVC": {"name": "logs"}}});
    let bodies = [
        ("GET", "fluentpvcs", fluent_pvc),
        ("LIST", "fluentpvcbindings", json!({"items": []})),
        ("POST", "persistentvolumeclaims", json!({"metadata": {"uid": "1"}})),
        ("POST", "fluentpvcbindings", binding.clone()),
        ("PATCH", "fluentpvcbindings", binding.clone()),
        ("GET", "fluentpvcbindings", binding),
        ("LIST", "shardingconfigs", json!({"items": [sharding]})),
        ("GET", "configmaps", json!({})),
    ];
    let bodies = bodies.map(|(verb, resource, body)| (verb, resource, body.to_string().into()));
    let labels = [
        ("kubernetes.io/metadata.name", "shop"),
        ("pod-security.kubernetes.io/enforce", "restricted"),
    ];
    let labels = Arc::new(labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into());
    Ok(Replies { bodies: bodies.into(), labels, ..Replies::default() })
}

/// Three containers, with variables added until the pod has its size.
fn pod() -> Value {
    let container = |name: &str, variables: usize| {
        let variable = |n| json!({"name": format!("SETTING_{n}"), "value": format!("value-{n}")});
        json!({
            "name": name,
            "image": format!("example.com/shop/{name}:1.4.2"),
            "args": ["--listen=:8080", "--log-level=info"],
            "env": (0..variables).map(variable).collect::<Vec<_>>(),
            "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
            "resources": {"limits": {"memory": "256Mi"}, "requests": {"cpu": "100m"}},
            "volumeMounts": [{"name": "work", "mountPath": "/data"}],
            "readinessProbe": {"httpGet": {"path": "/healthz", "port": "http"}, "periodSeconds": 10},
            "securityContext": {"runAsNonRoot": true, "allowPrivilegeEscalation": false},
            "terminationMessagePath": "/dev/termination-log",
            "imagePullPolicy": "IfNotPresent",
        })
    };
    let pods = (0..).map(|variables| {
        json!({
            "metadata": {"generateName": "web-", "labels": {
                "fluent-pvc-operator.tech.zozo.com/fluent-pvc-name": "logs",
                "ctrlmesh.kusionstack.io/enable-proxy": "true",
                "shard": "east",
            }},
            "spec": {
                "containers": (["web", "worker", "cache"].map(|name| container(name, variables))),
                "volumes": [{"name": "work", "emptyDir": {}}],
            },
        })
    });
    pods.into_iter().find(|pod| pod.to_string().len() >= POD_BYTES).unwrap_or_default()
}

struct Bench {
    pipeline: Pipeline,
    replies: Arc<Replies>,
}

impl Bench {
    fn new() -> Outcome<Self> {
        let settings = json!({
            "apiVersion": "ravelin/v1",
            "kind": "Configuration",
            "podSecurity": {},
            "fluentPVC": {},
            "controllerMesh": {"proxyImage": "example.com/proxy:1"},
        });
        let catalog = catalog::Catalog::builtin();
        let configuration = Configuration::parse(&settings.to_string(), &catalog.sections())?;
        let replies = Arc::new(replies()?);
        let pipeline = Pipeline::new(
            &configuration,
            catalog.endpoints(),
            Exposure::Private,
            |_, _| replies.clone(),
            Arc::new(()),
        )?;
        Ok(Self { pipeline, replies })
    }

    /// Prints one result, and returns the response.
    async fn measure(&self, case: &str, path: &str, review: &str) -> Outcome<Value> {
        let Self { pipeline, replies } = self;
        let json = (http::header::CONTENT_TYPE, "application/json".parse()?);
        let headers = [json].into_iter().collect();
        let send = || pipeline.handle(RequestHead::new(path, &headers), review.to_owned());

        replies.calls.store(0, Relaxed);
        replies.rounds.store(0, Relaxed);
        let mut answer: Value = serde_json::from_slice(send().await.body())?;
        let (calls, rounds) = (replies.calls.load(Relaxed), replies.rounds.load(Relaxed));

        let mut times = Vec::new();
        for _ in 0..BATCHES {
            let started = Instant::now();
            for _ in 0..REVIEWS_PER_BATCH {
                std::hint::black_box(send().await);
            }
            times.push((started.elapsed() / REVIEWS_PER_BATCH).as_nanos() as f64 / 1e3);
        }
        let result = json!({"case": case, "calls": calls, "rounds": rounds, "microseconds": times});
        eprintln!("{result}");
        Ok(answer["response"].take())
    }

    /// Returns the pod as the endpoint leaves it.
    async fn inject(&self, endpoint: &str, path: &str, pod: &Value) -> Outcome<Value> {
        let request = json!({
            "uid": "1",
            "resource": {"version": "v1", "resource": "pods"},
            "operation": "CREATE",
            "namespace": "shop",
            "object": pod,
        });
        let review = json!({
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "request": request,
        });
        let response = self.measure(endpoint, path, &review.to_string()).await?;
        assert_eq!(response["allowed"], true, "{response}");

        let mut pod = pod.clone();
        if let Some(patch) = response["patch"].as_str() {
            let patch: json_patch::Patch = serde_json::from_slice(&BASE64_STANDARD.decode(patch)?)?;
            json_patch::patch(&mut pod, &patch)?;
        }
        Ok(pod)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome {
    // cargo adds `--bench`.
    let filter = std::env::args().skip(1).find(|it| !it.starts_with('-')).unwrap_or_default();
    let bench = Bench::new()?;

    if "injectors".starts_with(&filter) {
        let injected = bench.inject("fluent-pvc-mutate", "/pod/mutate", &pod()).await?;
        bench.inject("fluent-pvc-validate", "/pod/validate", &injected).await?;
        bench.inject("controller-mesh", "/mutate-pod", &pod()).await?;
    }
    // Logging cannot be turned off again, so it comes last.
    for variant in ["quiet", "logged"] {
        if variant == "logged" {
            shared::log::init(false);
        }
        for (name, review, is_allowed) in REVIEWS.iter().filter(|it| it.0.starts_with(&filter)) {
            let case = format!("{name}/{variant}");
            let response = bench.measure(&case, "/pod-security", review).await?;
            let outcome = (response["allowed"] == true, response["status"]["code"] == 403);
            assert_eq!(outcome, (*is_allowed, !is_allowed), "{response}");
        }
    }
    Ok(())
}
