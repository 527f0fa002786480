//! controller-mesh: an operator's pod gets a proxy, and one outside every shard is refused.

use crate::components::{Components, step};

const POD: &str = "examples/controller-mesh/pod.yaml";

pub fn run(components: &mut Components) {
    components.install_crds("examples/controller-mesh/crds.yaml");
    components.kubectl(&["apply", "-f", "examples/controller-mesh/sharding-config.yaml"]).success();
    components.deploy("controller-mesh", "examples/controller-mesh/ravelin.yaml");
    components.await_injection(POD, "ctrlmesh-proxy");

    step("An operator's pod gets a proxy, and a kubeconfig that leads to it");
    components.kubectl(&["apply", "-f", POD]).success();
    let containers = r#"jsonpath={range .spec.containers[*]}{.name} {.args}{"\n"}{end}"#;
    let pod = components.kubectl(&["get", "pod", "operator", "-o", containers]).success();
    assert!(pod.starts_with("ctrlmesh-proxy") && pod.contains("fake-kubeconfig.yaml"), "no proxy");
    components.kubectl(&["get", "configmap", "fake-kubeconfig"]).success();

    step("A pod that no ShardingConfig selects is refused");
    let error =
        components.kubectl(&["apply", "-f", "examples/controller-mesh/stray-pod.yaml"]).failure(1);
    assert!(error.contains("can not find ShardingConfig"), "it was not the webhook that refused");

    step("The function logged its decision");
    components.show_decisions("stray");
}
