//! Runs the steps that `onboard` and `offboard` print, against moto and a real apiserver.
//!
//! moto cannot deploy a SAM template. So at each `sam deploy` the script waits while the test does
//! what the stack would, and the stack in moto has only parameters and outputs.

use harness::process;
use harness::programs;
use harness::support::onboard::Checkout;

use super::*;
use crate::support::*;

pub const NO_GATEWAY: &str = "https://127.0.0.1:1";
pub const BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";

/// Creates or updates the checkout's stack. `clusters` is the value of that parameter.
pub fn set_stack(checkout: &Checkout, url: &str, clusters: &str) {
    let role = |name| json!({"Value": format!("arn:aws:iam::123456789012:role/{name}")});
    let parameter = |default| json!({"Type": "String", "Default": default});
    let template = json!({
        "Parameters": {"PodSecurity": parameter("true"), "Clusters": parameter(clusters)},
        "Resources": {"AlarmTopic": {"Type": "AWS::SNS::Topic"}},
        "Outputs": {"Url": {"Value": url}, "PodSecurityLookupRole": role("lookup"), "RegistrarRole": role("registrar")},
    });
    let parameters = json!([
        {"ParameterKey": "PodSecurity", "ParameterValue": "true"},
        {"ParameterKey": "Clusters", "ParameterValue": clusters},
    ]);
    let marker = checkout.folder.join("stack-exists");
    moto().aws(&[
        "cloudformation",
        if marker.exists() { "update-stack" } else { "create-stack" },
        &format!("--stack-name={}", checkout.stack),
        &format!("--template-body={template}"),
        &format!("--parameters={parameters}"),
    ]);
    scratch::write(&marker, "");
}

pub fn start_steps(checkout: &Checkout, script: &str) -> Process {
    let file = scratch::file("steps.sh", script);
    process::run(programs::command(programs::tool("shellcheck")).arg(&file)).success();
    let deploy = script.lines().find(|line| line.trim_start().starts_with("sam deploy "));
    let pause = r#"echo deploying; read -r status <deployed; return "$status""#;
    scratch::write(&file, script.replace(deploy.expect("it deploys"), pause));
    let _ = std::fs::remove_file(checkout.folder.join("deployed"));
    process::run(programs::command("mkfifo").arg(checkout.folder.join("deployed"))).success();

    let mut bash = programs::command("bash");
    Process::spawn(checkout.enter(&mut bash).env("AWS_ENDPOINT_URL", moto().url()).arg(file))
}

/// Runs `deploy` when the script reaches its `number`th deployment.
pub fn at_deployment<T>(
    checkout: &Checkout,
    script: &Process,
    number: usize,
    deploy: impl FnOnce() -> T,
) -> T {
    script.wait_until("it deploys", || script.stdout().matches("deploying\n").count() == number);
    let deployed = deploy();
    std::fs::write(checkout.folder.join("deployed"), "0\n").expect("the script reads the pipe");
    deployed
}

/// Runs the steps with a deployment that fails, and returns what they say of that.
pub fn fail_deployment(checkout: &Checkout, steps: &str) -> String {
    let script = start_steps(checkout, steps);
    script.wait_until("it deploys", || script.stdout().contains("deploying\n"));
    std::fs::write(checkout.folder.join("deployed"), "1\n").expect("the script reads the pipe");
    script.finish().failure(1)
}

#[track_caller]
pub fn assert_stopped_by_a_check(checkout: &Checkout, steps: &str, cause: &str) {
    let files = || [&checkout.config, &checkout.samconfig()].map(|it| std::fs::read(it).ok());
    let before = files();
    let output = start_steps(checkout, steps).finish();
    assert!(!output.stdout.contains("==> 2."), "{}", output.stdout);
    let error = output.failure(1);
    assert_mentions(&error, cause);
    assert_mentions(&error, "Nothing was changed");
    assert_eq!(files(), before);
}

/// The value of one of the stack's secrets.
pub fn secret(checkout: &Checkout, name: &str) -> String {
    let id = format!("--secret-id={}/{name}", checkout.stack);
    text(&moto().aws(&["secretsmanager", "get-secret-value", &id])["SecretString"]).to_owned()
}
