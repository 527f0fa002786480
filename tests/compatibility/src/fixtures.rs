//! The inputs, and the ways to hand them to Ravelin.

use std::path::{Path, PathBuf};

use harness::endpoint::Request;
use harness::http::Response;
use harness::identity::{User, kubeconfig_file};
use harness::process::{self, Output};
use harness::serve::Launch;
use harness::tls::Certificates;
use harness::{Emulator, Endpoint, Environment, Review, Server, cli, fault, programs, scratch};
use serde_json::{Value, json};

use crate::recording;

/// The path token of the cluster `prod`.
pub const PATH_TOKEN: &str = "rvl_path";
/// The bearer token of the cluster `staging`.
pub const BEARER_TOKEN: &str = "rvl_bearer";

/// Each released function's binary, and its path.
pub const ENDPOINTS: [(&str, &str); 9] = [
    ("pod-security", "/pod-security"),
    ("pod-security-fix", "/pod-security-fix"),
    ("fluent-pvc-mutate", "/pod/mutate"),
    ("fluent-pvc-validate", "/pod/validate"),
    ("controller-mesh", "/mutate-pod"),
    ("dispatch-validate", "/dispatch/validate"),
    ("dispatch-mutate", "/dispatch/mutate"),
    ("game-server-pod", "/mutate-v1-pod"),
    ("game-server-set", "/validate-v1alpha1-gss"),
];

/// A file in `inputs/`.
pub fn input(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("inputs").join(name)
}

/// Runs `ravelin` in `inputs/`. The arguments are separated by spaces.
#[track_caller]
pub fn ravelin(arguments: &str) -> Output {
    process::run(cli::command().current_dir(input("")).args(arguments.split_whitespace()))
}

/// A kubeconfig whose apiserver refuses connections.
pub fn unreachable_cluster() -> PathBuf {
    let user = User { name: "nobody".to_owned(), token: "unused".to_owned() };
    let url = format!("https://{}", fault::dead_address());
    kubeconfig_file(&url, &Certificates::generate().ca_file, &user)
}

/// A function's variables for `everything.yaml`.
pub fn everything(kubeconfig: &Path) -> Environment {
    Environment::new().config(&input("everything.yaml")).kubeconfig(kubeconfig)
}

/// A binary under the Lambda emulator.
pub fn function(name: &str, environment: &Environment) -> Emulator {
    Emulator::start(&programs::binary(name), environment)
}

/// `ravelin serve` for `everything.yaml`.
pub fn serve_everything(kubeconfig: &Path) -> Launch {
    Server::on(kubeconfig)
        .config(&input("everything.yaml"))
        .flags(&["--client-ca-file", scratch::text(&Certificates::generate().ca_file)])
}

/// The creation of `object`, under a uid that is always the same.
pub fn creation(namespace: &str, object: Value) -> Review {
    Review::create(namespace, object).with("uid", json!("uid-1"))
}

/// A pod with one container, which passes `baseline` and fails `restricted`.
pub fn pod(name: &str) -> Value {
    let spec = json!({"containers": [{"name": "app", "image": "example.com/app:1"}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
}

/// The same pod, privileged.
pub fn privileged_pod(name: &str) -> Value {
    let mut pod = pod(name);
    pod["spec"]["containers"][0]["securityContext"] = json!({"privileged": true});
    pod
}

/// A review that Pod Security denies without a lookup.
pub fn mislabelled_namespace() -> Review {
    let metadata = json!({"name": "web", "labels": {"pod-security.kubernetes.io/enforce": "odd"}});
    creation("web", json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
}

/// Sends a request on a connection of its own: `serve` may close one on which it refused a caller.
#[track_caller]
pub fn send(host: &dyn Endpoint, request: Request) -> Response {
    host.send(&request.header("connection", "close"))
}

/// Sends a review, and gives the answer in the form that is recorded.
#[track_caller]
pub fn ask(host: &dyn Endpoint, path: &str, review: &Review) -> Value {
    recording::answer(&send(host, Request::review(path, review)))
}
