//! Your own rules: five policies in CEL, in CI and in a cluster.

use harness::{cli, wait};

use crate::components::{Components, step};

const CONFIG: &str = "examples/policies/ravelin.yaml";
const BAD: &str = "examples/policies/bad.yaml";

pub fn run(components: &mut Components) {
    step("In CI, with no cluster, check lists every rule that the manifests break");
    let report = cli::run(&["check", "--config", CONFIG, BAD]);
    print!("{}", report.stdout);
    assert_eq!(report.stdout.matches("[policies/").count(), 5, "each rule is broken once");

    step("A Service from before the rules");
    components.kubectl(&["create", "service", "loadbalancer", "legacy", "--tcp=443"]).success();

    components.deploy("policies", CONFIG);
    wait::until("the apiserver calls the function", || {
        components.cluster.kubectl(&["create", "--dry-run=server", "-f", BAD]).code != Some(0)
    });

    step("The cluster refuses the same manifests");
    let error = components.kubectl(&["create", "-f", BAD]).failure(1);
    assert!(
        error.contains("required-labels") && error.contains("no-load-balancers"),
        "one is missing"
    );

    step("Good ones are admitted, and the LoadBalancer among them by an exception");
    components.kubectl(&["create", "-f", "examples/policies/good.yaml"]).success();
    components.show_decisions("ingress");

    step("scan finds what was there before");
    let scan = cli::run_on(components.cluster.admin_kubeconfig(), &["scan", "--config", CONFIG]);
    print!("{}", scan.stdout);
    assert!(scan.stdout.contains("Service/legacy"), "the old Service was not found");
}
