//! A control plane with controllers, on which all three endpoints are registered.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use harness::api::Api;
use harness::cluster::Options;
use harness::environment::config_file;
use harness::http::Response;
use harness::process::Process;
use harness::{Cluster, Emulator, Environment, Server, cli, generate, programs, scratch, wait};
use serde_json::{Value, json};

use super::interceptor::{self, Interceptor};
use super::{controller_mesh, fluent_pvc};
use crate::support::*;

/// `fluentPVC.maxUnboundBindings`.
pub const CAP: usize = 50;

pub struct Fixture {
    pub cluster: Cluster,
    /// The administrator's.
    pub api: Api,
    /// Has only the rights that `ravelin rbac` prints.
    pub kubeconfig: PathBuf,
    pub config: PathBuf,
    pub server: Server,
    interceptor: Interceptor,
    _controllers: Process,
}

pub fn with_minimal_crds() -> &'static Fixture {
    static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
        let examples = programs::repository().join("examples");
        Fixture::start(&examples, &["fluent-pvc/crds.yaml", "controller-mesh/crds.yaml"])
    });
    &FIXTURE
}

pub fn with_upstream_crds() -> &'static Fixture {
    static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
        let crds = [
            "fluent-pvc/fluent-pvc-operator.tech.zozo.com_fluentpvcs.yaml",
            "fluent-pvc/fluent-pvc-operator.tech.zozo.com_fluentpvcbindings.yaml",
            "controller-mesh/ctrlmesh.kusionstack.io_shardingconfigs.yaml",
        ];
        Fixture::start(&upstream_folder(), &crds)
    });
    &FIXTURE
}

pub fn upstream_folder() -> PathBuf {
    std::env::var_os("RAVELIN_CONFORMANCE_DIR").expect("RAVELIN_CONFORMANCE_DIR is set").into()
}

impl Fixture {
    fn start(folder: &Path, crds: &[&str]) -> Self {
        let flags = vec!["--enable-admission-plugins=OwnerReferencesPermissionEnforcement".into()];
        let cluster = Cluster::start_with(&Options { flags, ..Options::default() });
        crds.iter().for_each(|file| cluster.install_crds(&folder.join(file)));
        let _controllers = cluster.start_controllers(&[
            "deployment-controller",
            "replicaset-controller",
            "statefulset-controller",
            "persistentvolumeclaim-protection-controller",
        ]);
        let config = config_file(json!({
            "fluentPVC": {"maxUnboundBindings": CAP},
            "controllerMesh": {"proxyImage": "proxy:1", "initImage": "init:1", "revisionRollout": true},
        }));
        let flags = ["--config", scratch::text(&config)];
        let kubeconfig = cluster.kubeconfig(&cluster.user_with_rbac("ravelin", &flags));
        let server =
            Server::on(&kubeconfig).config(&config).flags(&["--client-qps-limit", "0"]).start();
        cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), &flags).success();
        let (api, interceptor) = (cluster.api(), Interceptor::start(&cluster));
        let fixture = Self { cluster, api, kubeconfig, config, server, interceptor, _controllers };
        fixture.await_webhooks();
        fixture
    }

    /// The interceptor was registered last, at both stages.
    fn await_webhooks(&self) {
        let namespace = self.intercepted(|_| interceptor::refuse());
        let config_map = json!({"metadata": {"name": "canary"}});
        for (resource, object) in
            [("pods", generate::baseline_pod("canary")), ("configmaps", config_map)]
        {
            let path = format!("{}?dryRun=All", core(&namespace, resource));
            wait::until("the webhooks are called", || self.api.post(&path, &object).status == 403);
        }
        // The plugin that checks owner references has to discover the CRDs too.
        let (namespace, name) = (self.namespace(), fluent_pvc::create(self, json!({})));
        wait::until("a pod is admitted", || {
            self.create_pod(&namespace, &fluent_pvc::pod(&name)).status == 201
        });
    }

    pub fn namespace(&self) -> String {
        self.cluster.namespace(&[])
    }

    /// A new namespace in which `rule` answers for the [`Interceptor`].
    pub fn intercepted(&self, rule: impl Fn(&Value) -> Value + Send + Sync + 'static) -> String {
        let namespace = self.cluster.namespace(&[(interceptor::LABEL, "true")]);
        self.interceptor.set(&namespace, rule);
        namespace
    }

    pub fn create_pod(&self, namespace: &str, pod: &Value) -> Response {
        self.api.post(&core(namespace, "pods"), pod)
    }

    pub fn dry_run(&self, namespace: &str, pod: &Value) -> Response {
        self.api.post(&format!("{}?dryRun=All", core(namespace, "pods")), pod)
    }

    /// Creates a Deployment or a StatefulSet of pods like `pod`, with `more` in its spec.
    pub fn create_workload(&self, namespace: &str, kind: &str, pod: &Value, more: Value) {
        let mut workload = generate::workload(kind, pod);
        let labels = json!({"template": {"metadata": {"labels": pod["metadata"]["labels"]}}});
        workload["spec"] = merged(merged(workload["spec"].take(), labels), more);
        self.api.post(&harness::api::collection_of(namespace, &workload), &workload).success();
    }

    #[track_caller]
    pub fn await_pods(&self, namespace: &str, count: usize) -> Vec<Value> {
        wait::for_value("the controller has made its pods", || {
            Some(self.api.list(&core(namespace, "pods"))).filter(|pods| pods.len() == count)
        })
    }

    /// One of the binaries under the emulator, with these sections and the fixture's kubeconfig.
    pub fn function(&self, binary: &str, sections: Value) -> Emulator {
        function_on(&self.kubeconfig, binary, sections)
    }

    /// A pod that both mutators take, and its namespace.
    pub fn pod_for_both(&self) -> (String, Value) {
        let labels = controller_mesh::pod()["metadata"]["labels"].take();
        let pod = fluent_pvc::pod(&fluent_pvc::create(self, json!({})));
        (controller_mesh::sharded(self), merged(pod, json!({"metadata": {"labels": labels}})))
    }
}

pub fn function_on(kubeconfig: &Path, binary: &str, sections: Value) -> Emulator {
    let config = config_file(merged(sections, json!({"callers": {"trustNetwork": true}})));
    let environment = Environment::new().kubeconfig(kubeconfig).config(&config);
    Emulator::start(&programs::binary(binary), &environment)
}

pub fn core(namespace: &str, resource: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/{resource}")
}

/// The operations of an answer that must allow.
#[track_caller]
pub fn operations(verdict: &Value) -> Vec<Value> {
    assert_allowed(verdict);
    let decode = |patch| serde_json::from_slice(&BASE64_STANDARD.decode(text(patch)).unwrap());
    verdict.get("patch").map(decode).transpose().unwrap().unwrap_or_default()
}

#[track_caller]
pub fn patched(pod: &Value, verdict: &Value) -> Value {
    let patch: json_patch::Patch = serde_json::from_value(operations(verdict).into()).unwrap();
    let mut pod = pod.clone();
    json_patch::patch(&mut pod, &patch).unwrap();
    pod
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn names(items: &Value) -> Vec<&str> {
    list(items).iter().map(|item| text(&item["name"])).collect()
}

pub fn mount(name: &str, path: &str) -> Value {
    json!({"name": name, "mountPath": path})
}

pub fn variable(name: &str, value: &str) -> Value {
    json!({"name": name, "value": value})
}

/// Asserts that an apiserver passed on this denial of `hook`'s.
#[track_caller]
pub fn assert_refused(answer: &Response, hook: &str, code: u16, message: &str) {
    let expected = format!("{}{message}", denied_by(hook));
    assert_eq!((answer.status, answer.json()["message"].as_str()), (code, Some(&*expected)));
}

/// Asserts that an endpoint gave this denial.
#[track_caller]
pub fn assert_denied(verdict: &Value, code: u16, message: &str) {
    let actual =
        json!([verdict["allowed"], verdict["status"]["code"], verdict["status"]["message"]]);
    assert_eq!(actual, json!([false, code, message]));
}
