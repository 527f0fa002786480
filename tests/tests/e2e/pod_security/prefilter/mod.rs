//! What an apiserver settles by itself, and so what an outage changes.

mod calls;
mod fallback;
mod outage;
mod upgrade;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use harness::api::collection_of;
use harness::endpoint::Request;
use harness::http::Response;
use harness::process::Output;
use harness::tls::Certificates;
use harness::webhooks::{Answer, Webhooks};
use harness::{Cluster, Endpoint, Server, cli, generate, scratch, wait};
use serde_json::{Value, json};

use crate::support::*;

/// What the gateway does with a call.
#[derive(Clone, Copy, Debug)]
enum State {
    Up,
    Hanging,
    Answering(u16),
}

/// `serve`, registered through a gateway that records its calls and can be made to fail.
struct Deployment<'a> {
    cluster: &'a Cluster,
    config: PathBuf,
    gateway: Webhooks,
    ca_file: PathBuf,
    state: Arc<Mutex<State>>,
    server: Arc<Server>,
}

impl<'a> Deployment<'a> {
    fn start(cluster: &'a Cluster, section: Value) -> Self {
        let config = pod_security_config(section);
        let server = Server::on(cluster.admin_kubeconfig()).config(&config);
        let server = Arc::new(server.flags(&["--client-qps-limit", "0"]).start());
        let (state, certificates) = (Arc::new(Mutex::new(State::Up)), Certificates::generate());
        let (current, behind) = (Arc::clone(&state), Arc::downgrade(&server));
        let gateway = Webhooks::start_with(&certificates, move |call| {
            let state = *current.lock().expect("nothing panics under this lock");
            match (state, behind.upgrade()) {
                (State::Up, Some(server)) => {
                    let request = Request::new(&format!("/{}", call.path), call.review.to_string());
                    let Response { status, body, .. } = server.send(&request);
                    Answer::Http(status, String::new(), body)
                }
                (State::Up, None) => Answer::Reset,
                (State::Hanging, _) => Answer::Hang,
                (State::Answering(code), _) => Answer::Http(code, String::new(), "{}".into()),
            }
        });
        Self { cluster, config, gateway, ca_file: certificates.ca_file, state, server }
    }

    fn registered(cluster: &'a Cluster, section: Value) -> Self {
        let deployment = Self::start(cluster, section);
        deployment.register().success();
        deployment
    }

    /// Registers, and waits until the apiserver calls this gateway.
    fn register(&self) -> Output {
        let flags = ["--config", scratch::text(&self.config)];
        let kubeconfig = self.cluster.admin_kubeconfig();
        let output = cli::register(kubeconfig, self.gateway.url(), &self.ca_file, &flags);
        if output.code == Some(0) && !output.stdout.contains("suspended") {
            let pod = generate::privileged_pod("web");
            wait::until("the gateway is called", || {
                self.calls_of(|| dry_run(self.cluster, "default", &pod)).1 > 0
            });
        }
        output
    }

    fn run(&self, command: &str) -> Output {
        let arguments = [command, "--config", scratch::text(&self.config)];
        cli::run_on(self.cluster.admin_kubeconfig(), &arguments)
    }

    fn set(&self, state: State) {
        *self.state.lock().expect("nothing panics under this lock") = state;
    }

    /// The status that a request gets, and how many calls it makes.
    fn calls_of(&self, request: impl FnOnce() -> Response) -> (u16, usize) {
        self.gateway.take_calls();
        (request().status, self.gateway.take_calls().len())
    }
}

fn dry_run(cluster: &Cluster, namespace: &str, object: &Value) -> Response {
    cluster.api().post(&format!("{}?dryRun=All", collection_of(namespace, object)), object)
}

fn create_namespace(cluster: &Cluster, name: &str, labels: &Value) {
    let namespace = json!({"metadata": {"name": name, "labels": labels}});
    cluster.api().post("/api/v1/namespaces", &namespace).success();
}
