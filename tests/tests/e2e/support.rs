//! The clusters and the AWS emulator that tests share.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use harness::cluster::Options;
use harness::fault::dead_address;
use harness::http::Response;
pub use harness::support::common::*;
use harness::{Cluster, Environment, Moto, generate, scratch, wait};
use serde_json::{Value, json};

pub const ENFORCE_HOOK: &str = "enforce.pod-security.ravelin";
pub const REGISTRATION: &str = "ravelin-pod-security";
pub const VALIDATING: &str =
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
pub const MUTATING: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/// A control plane with an audit log and without the built-in plugin.
pub struct TestCluster {
    cluster: Cluster,
    /// Has only the rights that `ravelin rbac` prints.
    pub reader: PathBuf,
}

impl TestCluster {
    pub fn start() -> Self {
        let cluster = Cluster::start_with(&Options { audit: true, ..Options::default() });
        let reader = cluster.kubeconfig(&cluster.user_with_rbac("ravelin", &[]));
        Self { cluster, reader }
    }

    /// A new namespace that enforces `baseline:latest`.
    pub fn baseline_namespace(&self) -> String {
        self.namespace(&[(ENFORCE, "baseline")])
    }

    /// Tries to create a privileged pod named `web`, as a dry run.
    pub fn try_privileged_pod(&self, namespace: &str) -> Response {
        let path = format!("/api/v1/namespaces/{namespace}/pods?dryRun=All");
        self.api().post(&path, &generate::privileged_pod("web"))
    }

    /// Waits until Ravelin refuses a privileged pod, and shows that it admits a good one.
    #[track_caller]
    pub fn await_guarded(&self) {
        let namespace = self.baseline_namespace();
        let expected = format!("{}{}", denied_by(ENFORCE_HOOK), violation());
        wait::until("the webhook refuses a privileged pod", || {
            self.try_privileged_pod(&namespace).json()["message"] == expected
        });
        let pods = format!("/api/v1/namespaces/{namespace}/pods");
        self.api().post(&pods, &generate::baseline_pod("good")).success();
    }

    /// Waits until no webhook stands in the way of a privileged pod.
    #[track_caller]
    pub fn await_unguarded(&self) {
        let namespace = json!({"metadata": {"name": "unguarded", "labels": {ENFORCE: "invalid"}}});
        wait::until("no webhook is called", || {
            let namespace = self.api().post("/api/v1/namespaces?dryRun=All", &namespace);
            let pod = self.try_privileged_pod("default");
            [namespace, pod]
                .iter()
                .all(|answer| answer.status == 201 && answer.warnings().is_empty())
        });
    }

    /// Every webhook configuration, and whatever a probe might have left, with resource versions.
    pub fn snapshot(&self) -> Vec<Value> {
        let lists = [VALIDATING, MUTATING, "/api/v1/namespaces/default/configmaps"];
        // The items of a list lack their kind, so each is read by itself.
        let objects = |path: &str| {
            let read = |item: &Value| {
                self.api().get(&format!("{path}/{}", text(&item["metadata"]["name"]))).success()
            };
            self.api().list(path).iter().map(read).collect::<Vec<_>>()
        };
        lists.into_iter().flat_map(objects).collect()
    }

    /// Ravelin's webhook configuration.
    #[track_caller]
    pub fn registration(&self) -> Value {
        self.api().get(&format!("{VALIDATING}/{REGISTRATION}")).success()
    }

    /// The admin's kubeconfig, with a second context, `dead`, at which nothing listens.
    pub fn kubeconfig_with_dead_context(&self) -> PathBuf {
        let mut kubeconfig: Value =
            scratch::read(self.admin_kubeconfig()).parse().expect("it is JSON");
        let mut add =
            |list: &str, item| kubeconfig[list].as_array_mut().expect("it is a list").push(item);
        let server = format!("http://{}", dead_address());
        add("clusters", json!({"name": "dead", "cluster": {"server": server}}));
        add("contexts", json!({"name": "dead", "context": {"cluster": "dead", "user": "local"}}));
        scratch::file("kubeconfig", kubeconfig.to_string())
    }
}

impl Deref for TestCluster {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

/// The cluster for tests that keep to their own namespaces and register nothing.
pub fn shared_cluster() -> &'static TestCluster {
    static CLUSTER: LazyLock<TestCluster> = LazyLock::new(TestCluster::start);
    &CLUSTER
}

/// The cluster for tests that register webhooks: one test at a time, each starting with none.
pub fn exclusive_cluster() -> MutexGuard<'static, TestCluster> {
    static CLUSTER: LazyLock<Mutex<TestCluster>> = LazyLock::new(|| TestCluster::start().into());
    let cluster = CLUSTER.lock().unwrap_or_else(PoisonError::into_inner);
    for configurations in [VALIDATING, MUTATING] {
        cluster.api().delete(configurations).success();
    }
    cluster.await_unguarded();
    cluster
}

pub fn moto() -> &'static Moto {
    static MOTO: LazyLock<Moto> = LazyLock::new(Moto::start);
    &MOTO
}

/// An environment that reads `kubeconfig` from a new secret.
pub fn from_secret(kubeconfig: &Path) -> Environment {
    let name = scratch::unique("ravelin/kubeconfig");
    moto().create_secret(&name, &scratch::read(kubeconfig));
    Environment::new().secret(moto().url(), &name)
}

/// What the apiserver puts before a hook's denial.
pub fn denied_by(hook: &str) -> String {
    format!(r#"admission webhook "{hook}" denied the request: "#)
}

/// Pod Security's own words in a denial by any of its hooks that fail closed.
pub fn enforced_denial(message: &str) -> Option<&str> {
    let (hook, words) =
        message.strip_prefix("admission webhook ")?.split_once(" denied the request: ")?;
    hook.trim_matches('"').ends_with(ENFORCE_HOOK).then_some(words)
}
