//! The README's deployment, on MiniStack: from an empty account to a guarded cluster, and back.

use harness::process::Output;
use harness::rehearsal::{Rehearsal, Transform};
use harness::wait;

use crate::components::{print_command, step};

const PRIVILEGED_POD: &str =
    "kubectl create --dry-run=server --filename examples/pod-security/privileged-pod.yaml";

/// SAM prints a table row for each event of each resource.
const LINES_SHOWN: usize = 14;

pub fn run() {
    step("Starting MiniStack in place of AWS, and a control plane. Only loopback exists here");
    let stack = Rehearsal::start(Transform::LoopsOnly, &["pod-security"]);

    step("Deploying the stack. To save minutes, the build takes the debug binaries");
    show(&stack, "sam build").success();
    show(&stack, "sam deploy").success();

    step("Adding the cluster");
    show(&stack, "ravelin onboard prod --config config/ravelin.yaml > onboard.sh").success();
    show(&stack, "bash onboard.sh").success();

    step("At first Pod Security only warns");
    await_answer(&stack, "would be denied without warnOnly").success();

    step("Enforcing");
    show(&stack, "sed -i '/warnOnly: true/d' config/ravelin.yaml").success();
    show(&stack, "ravelin validate --config config/ravelin.yaml").success();
    show(&stack, "sam deploy").success();

    step("The apiserver refuses a privileged pod, through the gateway");
    await_answer(&stack, r#"denied the request: pods "privileged" is forbidden"#).failure(1);
    show(&stack, "kubectl apply --filename examples/pod-security/good-pod.yaml").success();
    show(&stack, "ravelin status --all --config config/ravelin.yaml").success();

    step("Removing the cluster, and then the stack");
    show(&stack, "ravelin offboard prod --config config/ravelin.yaml > offboard.sh").success();
    show(&stack, "bash offboard.sh").success();
    show(&stack, "sam delete --no-prompts").success();

    step("Nothing is left");
    let kinds = "validatingwebhookconfigurations,clusterroles,namespaces";
    let left = stack.run(&format!("kubectl get {kinds} --output name")).success();
    assert!(!left.contains("io/ravelin"), "left in the cluster:\n{left}");
    let secrets = show(&stack, "aws secretsmanager list-secrets --query 'SecretList[].Name'");
    assert_eq!(secrets.success().trim(), "[]");
    let functions = show(&stack, "aws lambda list-functions --query 'Functions[].FunctionName'");
    assert_eq!(functions.success().trim(), "[]");
    show(&stack, PRIVILEGED_POD).success();
}

/// An apiserver takes a moment to follow a change of its webhook configurations.
fn await_answer(stack: &Rehearsal, part: &str) -> Output {
    wait::until(part, || stack.run(PRIVILEGED_POD).stderr.contains(part));
    show(stack, PRIVILEGED_POD)
}

/// Prints a command, runs it, and prints the end of what it said.
fn show(stack: &Rehearsal, line: &str) -> Output {
    print_command(line);
    let output = stack.run(line);
    let said = format!("{}{}", output.stderr, output.stdout);
    let lines = Vec::from_iter(said.lines().map(str::trim_end).filter(|line| !line.is_empty()));
    let hidden = lines.len().saturating_sub(LINES_SHOWN);
    if hidden > 0 {
        println!("({hidden} lines, and then)");
    }
    lines[hidden..].iter().for_each(|line| println!("{line}"));
    output
}
