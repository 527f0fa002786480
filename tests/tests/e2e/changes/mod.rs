//! Changes to a cluster are safe to repeat or cut short, and `status` tells the truth about them.

mod busy;
mod cut_short;
mod never_guesses;
mod status;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness::api_proxy;
use harness::endpoint::Request;
use harness::environment::config_file;
use harness::process::Output;
use harness::tls::Certificates;
use harness::webhooks::{Answer, Webhooks};
use harness::{Endpoint, Server, cli, scratch};
use serde_json::{Value, json};

use crate::support::*;

const FIX: &str = "ravelin-pod-security-fix";
const MUTATOR: &str = "mutatingwebhookconfiguration/ravelin-pod-security-fix";
const VALIDATOR: &str = "validatingwebhookconfiguration/ravelin-pod-security";

/// A server, and the commands of an operator who has its configuration.
struct Deployment<'a> {
    cluster: &'a TestCluster,
    config: PathBuf,
    server: Arc<Server>,
}

impl<'a> Deployment<'a> {
    fn start(cluster: &'a TestCluster, sections: Value) -> Self {
        let config = config_file(sections);
        let server = Server::on(cluster.admin_kubeconfig()).config(&config).start().into();
        Self { cluster, config, server }
    }

    /// A validator that refuses plain pods in `shop`, unless its mutator has been there first.
    fn with_fix(cluster: &'a TestCluster) -> Self {
        let floor = json!({"namespaces": ["shop"], "enforce": "restricted"});
        let section = json!({"floors": [floor], "fix": {"namespaces": ["shop"]}});
        Self::start(cluster, json!({"podSecurity": section}))
    }

    fn registered(self) -> Self {
        self.run(&["register"]).success();
        self
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.run_as(self.cluster.admin_kubeconfig(), arguments)
    }

    fn run_as(&self, kubeconfig: &Path, arguments: &[&str]) -> Output {
        cli::run_on(kubeconfig, &self.complete(arguments))
    }

    /// Runs a command for which each change of the object `name` fails.
    fn run_failing_at(&self, name: &'static str, arguments: &[&str]) -> Output {
        let admin = self.cluster.admin_kubeconfig();
        let proxy = api_proxy::kubeconfig(self.cluster, admin, move |call| call.changes(name));
        self.run_as(&proxy, arguments)
    }

    fn complete<'b>(&'b self, arguments: &[&'b str]) -> Vec<&'b str> {
        let mut all = [arguments, &["--config", scratch::text(&self.config)]].concat();
        if arguments[0] == "register" {
            all.extend(["--url", self.server.url()]);
            all.extend(["--ca-file", scratch::text(self.server.ca_file())]);
        }
        all
    }

    /// An address at which the server does not hear the probe ask for its settings, and so answers
    /// as release 0.1.0 does.
    fn as_first_release(&self) -> (String, PathBuf) {
        let (certificates, server) = (Certificates::generate(), Arc::downgrade(&self.server));
        let front = Webhooks::start_with(&certificates, move |call| {
            let Some(server) = server.upgrade() else { return Answer::Reset };
            let review = call.review.to_string().replace("reportSettings", "unknown");
            let response = server.send(&Request::new(&format!("/{}", call.path), review));
            Answer::Http(response.status, String::new(), response.body)
        });
        (front.url().to_owned(), certificates.ca_file)
    }
}

/// The names of the cluster's webhook configurations, the mutating ones first.
fn names(cluster: &TestCluster) -> Vec<String> {
    let objects = [MUTATING, VALIDATING].into_iter().flat_map(|path| cluster.api().list(path));
    objects.map(|object| text(&object["metadata"]["name"]).to_owned()).collect()
}

/// The kubeconfig of a new user with the rights of `ravelin rbac --registrar`.
fn registrar(cluster: &TestCluster) -> PathBuf {
    cluster.kubeconfig(&cluster.user_with_rbac(&scratch::unique("registrar"), &["--registrar"]))
}
