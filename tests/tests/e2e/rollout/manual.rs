//! The scans that the manual shows, of the namespace in `examples/rollout/`.

use harness::support::manual;
use harness::{Cluster, process, programs, scratch};

#[test]
fn scan_prints_what_the_pages_show() {
    let mut examples = manual::examples();
    examples.retain(|it| it.command.starts_with("ravelin scan --namespace shop"));
    assert!(!examples.is_empty(), "the manual has no such example");

    let cluster = Cluster::start();
    let workloads = programs::repository().join("examples/rollout/workloads.yaml");
    cluster.kubectl(&["apply", "-f", scratch::text(&workloads)]).success();
    let differences = examples.iter().filter_map(|it| {
        let output = process::run(it.shell("").env("KUBECONFIG", cluster.admin_kubeconfig()));
        it.difference(&output.stdout)
    });
    let differences = Vec::from_iter(differences);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
