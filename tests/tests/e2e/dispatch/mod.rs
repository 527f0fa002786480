//! The dispatcher.

#![allow(clippy::unwrap_used, reason = "the helpers of tests")]

mod chain;
mod conditions;
mod differential;
mod lookups;
mod outage;
mod own_endpoints;
mod rights;
mod services;

use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use harness::support::dispatch::*;
use harness::webhooks::{configuration, rule};
use harness::{Cluster, Server};
use harness::{cli, fault, scratch, wait};
use serde_json::{Value, json};

use crate::support::{MUTATING, VALIDATING, text};

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";

/// The control plane for these tests: one test at a time, each starting with no webhook.
fn cluster() -> MutexGuard<'static, Cluster> {
    static CLUSTER: LazyLock<Mutex<Cluster>> = LazyLock::new(|| Cluster::start().into());
    let cluster = CLUSTER.lock().unwrap_or_else(PoisonError::into_inner);
    replace_webhooks(&cluster, &[]);
    cluster
}

/// Makes these the cluster's only webhook configurations.
fn replace_webhooks(cluster: &Cluster, configurations: &[Value]) {
    for (stage, path) in [("Validating", VALIDATING), ("Mutating", MUTATING)] {
        cluster.api().delete(path).success();
        for object in configurations.iter().filter(|c| text(&c["kind"]).starts_with(stage)) {
            cluster.api().post(path, object).success();
        }
    }
    await_webhooks(cluster);
}

/// Serves `config` and registers it.
fn deploy(cluster: &Cluster, config: &Path) -> Server {
    let kubeconfig = cluster.admin_kubeconfig();
    let server = Server::on(kubeconfig).config(config).start();
    let flags = ["--config", scratch::text(config)];
    cli::register(kubeconfig, server.url(), server.ca_file(), &flags).success();
    await_webhooks(cluster);
    server
}

/// Waits until the apiserver has seen every webhook configuration written so far.
fn await_webhooks(cluster: &Cluster) {
    // It sees them in order, so seeing a newer one proves it.
    for (stage, path) in [("Validating", VALIDATING), ("Mutating", MUTATING)] {
        let name = scratch::unique("marker");
        let marker = json!({
            "name": format!("{name}.example.com"),
            "clientConfig": {"url": format!("https://{}", fault::dead_address())},
            "rules": [rule(&["CREATE"], "coordination.k8s.io", &["leases"])],
            "objectSelector": {"matchLabels": {"marker": name}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        });
        cluster.api().post(path, &configuration(stage, &name, &[marker])).success();
        wait::until("the webhooks are in effect", || {
            let lease = json!({"metadata": {"name": name, "labels": {"marker": name}}});
            let answer = cluster.api().post(&format!("{LEASES}?dryRun=All"), &lease);
            answer.body.contains(&format!("{name}.example.com"))
        });
        cluster.api().delete(&format!("{path}/{name}")).success();
    }
}
