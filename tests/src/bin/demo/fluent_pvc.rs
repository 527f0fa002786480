//! fluent-pvc: a pod gets a claim and a sidecar, and a refused one leaves nothing behind.

use crate::components::{Components, step};

const POD: &str = "examples/fluent-pvc/pod.yaml";

pub fn run(components: &mut Components) {
    components.install_crds("examples/fluent-pvc/crds.yaml");
    components.kubectl(&["apply", "-f", "examples/fluent-pvc/fluent-pvc.yaml"]).success();
    let functions = ["fluent-pvc-validate", "fluent-pvc-mutate"];
    components.deploy_each(&functions, "examples/fluent-pvc/ravelin.yaml");
    components.await_injection(POD, "shipper");

    step("A pod gets a sidecar, and a claim of its own");
    components.kubectl(&["apply", "-f", POD]).success();
    let columns = "custom-columns=CONTAINERS:spec.containers[*].name,CLAIM:..claimName";
    let pod = components.kubectl(&["get", "pod", "web", "-o", columns]).success();
    assert!(pod.contains("app,shipper"), "no sidecar");

    step("A pod that mounts something else at the claim's path is refused");
    let error =
        components.kubectl(&["apply", "-f", "examples/fluent-pvc/clashing-pod.yaml"]).failure(1);
    assert!(error.contains("would mount both"), "it was not the webhook that refused the pod");

    step("Only the admitted pod has a claim and a binding");
    let made = components.kubectl(&["get", "pvc,fluentpvcbindings", "-o", "name"]).success();
    assert_eq!(made.lines().count(), 2);

    step("The mutator logged its refusal");
    components.show_decisions("clashing");
}
