//! Pod Security: a good pod is admitted, and a privileged one refused, even in an outage.

use harness::{generate, wait};

use crate::components::{Components, step};

pub fn run(components: &mut Components) {
    components.deploy("pod-security", "examples/pod-security/ravelin.yaml");
    wait::until("the apiserver calls the webhook", || {
        let pod = generate::privileged_pod("canary");
        components.cluster.api().post("/api/v1/namespaces/default/pods?dryRun=All", &pod).status
            == 403
    });

    step("A good pod is admitted");
    components.kubectl(&["apply", "-f", "examples/pod-security/good-pod.yaml"]).success();

    step("An ordinary pod is admitted, with a warning");
    let output = components.kubectl(&["apply", "-f", "examples/pod-security/ordinary-pod.yaml"]);
    assert!(
        output.stderr.contains(r#"would violate PodSecurity "restricted:latest""#),
        "no warning"
    );
    output.success();

    step("A privileged pod is refused");
    let error = components
        .kubectl(&["apply", "-f", "examples/pod-security/privileged-pod.yaml"])
        .failure(1);
    let denial = r#"denied the request: pods "privileged" is forbidden: violates PodSecurity"#;
    assert!(error.contains(denial), "it was not the webhook that refused the pod");

    step("The function logged its decision");
    components.show_decisions("privileged");

    components.stop_functions();
    let create = |file: &str| components.kubectl(&["create", "-f", file]);

    step("In the outage, a good pod is still admitted: the apiserver needs no call to see that");
    components.kubectl(&["delete", "pod", "good", "ordinary"]).success();
    create("examples/pod-security/good-pod.yaml").success();

    step("So is an ordinary pod, without its warning");
    create("examples/pod-security/ordinary-pod.yaml").success();

    step("And a privileged pod is still refused");
    let error = create("examples/pod-security/privileged-pod.yaml").failure(1);
    assert!(error.contains("failed calling webhook"), "it was not the outage that refused the pod");
}
