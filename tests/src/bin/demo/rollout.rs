//! Rollout: a namespace goes from privileged to restricted, and its workloads stay as they are.

use harness::process::Output;
use harness::{cli, generate, wait};

use crate::components::{Components, step};

const CONFIG: &str = "examples/rollout/ravelin.yaml";
const WORKLOADS: &str = "examples/rollout/workloads.yaml";

pub fn run(components: &mut Components) {
    step("A namespace runs workloads that nothing has checked");
    components.kubectl(&["apply", "-f", WORKLOADS]).success();
    let kubeconfig = components.cluster.admin_kubeconfig().to_owned();
    let scan = |flags: &[&str]| {
        show(cli::run_on(&kubeconfig, &[&["scan", "--namespace", "shop"], flags].concat()))
            .success()
    };

    step("A scan shows what keeps it from the next level, and the exception that would do");
    assert!(scan(&[]).contains("DaemonSet/clock"), "the scan misses the DaemonSet");
    assert!(scan(&["--exceptions"]).contains("SYS_TIME"), "no exception");

    step("The manifests get the same answer without a cluster");
    show(cli::run(&["check", "--level", "baseline", WORKLOADS])).failure(1);

    step("With that exception and the fix, they pass a floor of restricted");
    show(cli::run(&["check", "--config", CONFIG, WORKLOADS])).success();

    components.deploy_each(&["pod-security", "pod-security-fix"], CONFIG);
    wait::until("the apiserver calls both webhooks", || {
        let path = "/api/v1/namespaces/shop/pods?dryRun=All";
        let status = |pod| components.cluster.api().post(path, &pod).status;
        status(generate::privileged_pod("a")) == 403 && status(generate::baseline_pod("a")) == 201
    });

    step("An ordinary pod is fixed and admitted, and a privileged one refused");
    let apply = |file: &str| components.kubectl(&["apply", "--namespace", "shop", "-f", file]);
    apply("examples/pod-security/ordinary-pod.yaml").success();
    let error = apply("examples/pod-security/privileged-pod.yaml").failure(1);
    assert!(error.contains("the namespace's floor"), "it was not the floor that refused the pod");

    step("The namespace has arrived");
    assert!(!scan(&["--config", CONFIG]).contains("is kept from"), "something still blocks it");
}

fn show(output: Output) -> Output {
    print!("{}{}", output.stdout, output.stderr);
    output
}
