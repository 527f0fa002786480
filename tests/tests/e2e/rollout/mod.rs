//! The way to `restricted`: check, scan, floors, exceptions and the fix.

mod check;
mod files;
mod fix;
mod manual;
mod scan;
mod scan_coverage;
mod scan_fleet;
mod scan_page;
mod settings;
mod warn_only;

use std::path::Path;
use std::sync::LazyLock;

use harness::cluster::Options;
use harness::http::Response;
use harness::support::check::*;
use harness::{Cluster, Server, cli, scratch};
use serde_json::{Value, json};

use crate::support::*;

/// A cluster with the built-in plugin and without Ravelin.
fn plugin_cluster() -> &'static Cluster {
    static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
        Cluster::start_with(&Options { builtin_pod_security: true, ..Options::default() })
    });
    &CLUSTER
}

/// Serves and registers a configuration. The apiserver may take a moment to call it.
fn guard(cluster: &Cluster, config: &Path) -> Server {
    let kubeconfig = cluster.admin_kubeconfig();
    let server = Server::on(kubeconfig).config(config).flags(&["--client-qps-limit", "0"]).start();
    let flags = ["--config", scratch::text(config)];
    cli::register(kubeconfig, server.url(), server.ca_file(), &flags).success();
    server
}

fn dry_run(cluster: &Cluster, namespace: &str, object: &Value) -> Response {
    let path = harness::api::collection_of(namespace, object);
    cluster.api().post(&format!("{path}?dryRun=All"), object)
}

/// Asserts that a result of `check` is what an apiserver answered to the creation of the pod.
#[track_caller]
fn assert_agrees(result: &Value, answer: &Response) {
    let body = answer.json();
    if result["allowed"] == true {
        assert_eq!(answer.status, 201, "{result}\n{body}");
    } else {
        let words = format!("violates PodSecurity {}: {}", result["policy"], details(result));
        assert!(
            body["message"].as_str().is_some_and(|it| it.ends_with(&words)),
            "{result}\n{body}"
        );
    }
}
