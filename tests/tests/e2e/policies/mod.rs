//! The `policies` endpoint, beside the apiserver's own evaluation of the same files.

mod cases;
mod differential;
mod examples;
mod registration;
mod scan;

use std::path::Path;

use harness::cluster::Options;
use harness::{Cluster, Server, cli, scratch};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/policies");

/// A cluster of the test's own, since its policies would refuse other tests' objects.
fn cluster() -> Cluster {
    Cluster::start_with(&Options { audit: true, ..Options::default() })
}

/// Serves `config` with only the rights that it asks for, and registers it.
fn guard(cluster: &Cluster, config: &Path) -> Server {
    let flags = ["--config", scratch::text(config)];
    let reader = cluster.kubeconfig(&cluster.user_with_rbac("ravelin", &flags));
    let server = Server::on(&reader).config(config).start();
    cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), &flags).success();
    server
}
