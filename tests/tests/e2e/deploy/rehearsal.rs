//! Whole deployments on MiniStack, beyond the one of `scripts/demo deploy`.

use std::time::Duration;
use std::{env, thread};

use catalog::Catalog;
use harness::rehearsal::{Rehearsal, Transform};
use harness::{generate, programs, wait};

use super::*;
use crate::support::*;

const CONFIG: &str = "config/ravelin.yaml";

fn onboard(stack: &Rehearsal, flags: &str) {
    stack.run(&format!("ravelin onboard prod --config {CONFIG} {flags} > steps.sh")).success();
    stack.run("bash steps.sh").success();
}

fn described(stack: &Rehearsal, query: &str) -> Value {
    stack.aws(&format!(
        "cloudformation describe-stacks --query \"Stacks[?StackName=='ravelin']|[0].{query}\""
    ))
}

fn url(stack: &Rehearsal) -> String {
    text(&described(stack, "Outputs[?OutputKey=='Url']|[0].OutputValue")).to_owned()
}

fn try_privileged_pod(stack: &Rehearsal) -> Value {
    let pods = "/api/v1/namespaces/default/pods?dryRun=All";
    stack.cluster.api().post(pods, &generate::privileged_pod("web")).json()["message"].take()
}

fn refusal() -> String {
    format!("{}{}", denied_by(ENFORCE_HOOK), violation())
}

/// Runs `change`, while Ravelin itself must refuse each privileged pod of a steady stream.
fn guarded_throughout(stack: &Rehearsal, change: impl FnOnce() + Send) {
    wait::until("the cluster is guarded", || try_privileged_pod(stack) == refusal());
    thread::scope(|scope| {
        let change = scope.spawn(change);
        while !change.is_finished() {
            assert_eq!(try_privileged_pod(stack), refusal());
            thread::sleep(Duration::from_millis(200));
        }
    });
}

/// Builds the released template. `RAVELIN_RELEASED_BINARIES` names a folder with that release's
/// functions, which are otherwise those of this build.
fn build_the_release(stack: &Rehearsal) {
    let released = programs::repository().join("tests/compatibility/stored/template.yaml");
    let method = "makefile, ProjectRootDirectory: scripts/sam-build";
    let released = scratch::read(&released).replace("rust-cargolambda", method);
    scratch::write(&stack.folder.join("released.yaml"), released);
    let binaries = env::var("RAVELIN_RELEASED_BINARIES").unwrap_or("$RAVELIN_BINARIES".into());
    stack
        .run(&format!("RAVELIN_BINARIES=\"{binaries}\" sam build --template released.yaml"))
        .success();
}

#[test]
#[ignore = "needs a network namespace; scripts/test makes one"]
fn on_ministack_the_released_stack_is_updated_and_rolled_back_without_a_gap() {
    let stack = Rehearsal::start(Transform::Inlining, &["pod-security"]);
    build_the_release(&stack);
    stack.run("sam deploy").success();
    onboard(&stack, "");
    stack.edit(CONFIG, "{warnOnly: true}", "{}");
    stack.run("sam deploy").success();
    let (released_url, status) = (url(&stack), format!("ravelin status --config {CONFIG}"));

    guarded_throughout(&stack, || {
        stack.run("sam build && sam deploy").success();
        assert_eq!(url(&stack), released_url);
        stack.run(&status).success();

        // The check refuses this before any function changes.
        stack.edit(CONFIG, "enforce: baseline", "enforce: basline");
        stack.run("sam deploy").failure(1);
        let events = stack.aws("cloudformation describe-stack-events --stack-name ravelin");
        assert_mentions(&events.to_string(), "podSecurity.defaults.enforce: must be one of");
        assert_eq!(described(&stack, "StackStatus"), "UPDATE_ROLLBACK_COMPLETE");

        // This fails last of all, at the probe, when new versions are serving already.
        stack.edit(CONFIG, "enforce: basline", "enforce: baseline, audit: restricted");
        stack.edit("samconfig.toml", "Clusters=", "ProbeNamespace=missing Clusters=");
        stack.run("sam deploy").failure(1);
        assert_eq!(described(&stack, "StackStatus"), "UPDATE_ROLLBACK_COMPLETE");
    });
    assert_mentions(&stack.run(&status).failure(1), "problem");
    stack.edit(CONFIG, ", audit: restricted", "");
    stack.run(&status).success();

    // With no `offboard` first, the deletion itself takes the hooks away.
    stack.run("sam delete --no-prompts").success();
    assert_eq!(stack.cluster.api().list(VALIDATING), [] as [Value; 0]);
}

/// Every endpoint's section, with the files that they name.
fn turn_everything_on(stack: &Rehearsal) {
    let hook = |kind: &str| {
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "hooks"}, "webhooks": [{
            "name": format!("{}.example.com", kind.to_lowercase()),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"url": "https://127.0.0.1:9/"},
            "rules": [{"apiGroups": ["example.com"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["widgets"]}],
        }]})
    };
    let hooks = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"].map(hook);
    scratch::write(
        &stack.folder.join("config/hooks.yaml"),
        format!("{}\n---\n{}", hooks[0], hooks[1]),
    );
    let policy = programs::repository().join("examples/policies/no-load-balancers.yaml");
    scratch::write(&stack.folder.join("config/policy.yaml"), scratch::read(&policy));
    let sections = "fluentPVC: {}\ngameServers: {ledgerNamespace: default}\n\
        controllerMesh: {proxyImage: proxy, initImage: init}\n\
        dispatch: {webhookConfigurations: [hooks.yaml]}\n\
        policies: {files: [policy.yaml]}\n\
        images: {rules: [{images: [registry.test/*]}, {images: [example.com/*], pin: false}]}\n\
        podSecurity:\n  fix: {namespaces: [shop]}\n";
    stack.edit(CONFIG, "podSecurity:\n", sections);
    let catalog = Catalog::builtin();
    let switches = catalog.endpoints().iter().map(|it| format!("{}=true ", it.template_name()));
    let overrides =
        format!("parameter_overrides = \"{}\"\nstack_name", String::from_iter(switches));
    stack.edit("samconfig.toml", "stack_name", &overrides);
}

/// The probe is a review from the apiserver, and passes only if the right function answers it.
fn assert_every_route_answers(stack: &Rehearsal) {
    let (report, url) =
        (stack.run(&format!("ravelin status --config {CONFIG}")).success(), url(stack));
    let catalog = Catalog::builtin();
    for endpoint in catalog.endpoints() {
        assert_mentions(&report, &format!("{url}{}/prod", endpoint.path));
    }
    assert_eq!(report.matches("probe    passed").count(), catalog.endpoints().len(), "{report}");
}

#[test]
#[ignore = "needs a network namespace; scripts/test makes one"]
fn on_ministack_every_route_answers_on_both_gateways_and_a_token_is_rotated() {
    let all = Vec::from_iter(Catalog::builtin().endpoints().iter().map(|it| it.name));
    let stack = Rehearsal::start(Transform::LoopsOnly, &all);
    turn_everything_on(&stack);
    stack.run("sam build && sam deploy").success();
    onboard(&stack, "--trust-network");
    assert_every_route_answers(&stack);

    // The steps that docs/operations.md gives for a change of gateway.
    stack.run(&format!("ravelin suspend --all --config {CONFIG}")).success();
    stack.edit("samconfig.toml", "PodSecurity=", "VpcEndpointId=vpce-0a1 PodSecurity=");
    stack.edit(CONFIG, "{warnOnly: true}", "{}");
    stack.run(&format!("sam deploy && ravelin resume --all --config {CONFIG}")).success();
    assert!(url(&stack).ends_with("-vpce-0a1.execute-api.us-east-1.amazonaws.com/live"));
    assert_every_route_answers(&stack);

    let token = || scratch::read(&stack.folder.join(".ravelin/prod/path-token")).trim().to_owned();
    let old = token();
    guarded_throughout(&stack, || onboard(&stack, "--rotate"));
    let registered = json!(stack.cluster.api().list(VALIDATING)).to_string();
    assert!(registered.contains(&token()) && !registered.contains(&old));
    assert!(!scratch::read(&stack.folder.join(CONFIG)).contains(&digest(&old)));

    // The schedule's own input, sent to the function that it names.
    let rule = stack.aws("events list-rules --query 'Rules[0].Name'");
    let target =
        stack.aws(&format!("events list-targets-by-rule --rule {rule} --query 'Targets[0]'"));
    let (function, input) = (&target["Arn"], &target["Input"]);
    let invoked =
        stack.aws(&format!("lambda invoke --function-name {function} --payload {input} answer"));
    assert_eq!((invoked["StatusCode"].as_u64(), invoked.get("FunctionError")), (Some(200), None));
}

/// Runs the `sh` blocks under one numbered heading of a page, but for those that are marked.
fn follow(stack: &Rehearsal, page: &str, step: u8) -> String {
    let page = scratch::read(&programs::repository().join("docs").join(page));
    let section = page
        .split("\n## ")
        .find(|it| it.starts_with(&format!("{step}. ")))
        .expect("it has the step");
    let blocks = section.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let script = String::from_iter(blocks.filter(|block| !block.starts_with("# not run")));
    assert!(!script.is_empty(), "step {step} has no command");
    stack.run(&format!("{{\n{script}}} 2>&1")).success()
}

#[test]
#[ignore = "needs a network namespace; scripts/test makes one"]
fn on_ministack_the_walk_and_the_runbook_work_as_written() {
    let stack = Rehearsal::start(Transform::LoopsOnly, &["pod-security"]);
    let await_answer = |what, message: Value| {
        wait::until(what, || try_privileged_pod(&stack) == message);
    };
    for step in [2, 4, 5] {
        follow(&stack, "eks.md", step);
    }
    assert_mentions(&follow(&stack, "eks.md", 6), "would be denied without warnOnly");
    stack.edit(CONFIG, "    podSecurity: {warnOnly: true} # remove to enforce\n", "");
    follow(&stack, "eks.md", 7);
    await_answer("the cluster enforces", refusal().into());

    let pod = generate::baseline_pod("web");
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod["spec"]});
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template});
    let set = json!({"metadata": {"name": "web"}, "spec": spec});
    stack.cluster.api().post("/apis/apps/v1/namespaces/default/replicasets", &set).json();
    assert_mentions(&follow(&stack, "runbook.md", 1), "replicaset.apps/web annotated");
    await_answer("pods are let in", Value::Null);
    follow(&stack, "runbook.md", 2);
    let status =
        stack.run(&format!("ravelin status --config {CONFIG} --cluster prod 2>&1 || true"));
    assert_mentions(&status.success(), "not registered");
    assert_mentions(&follow(&stack, "runbook.md", 4), "ravelin-expiring-exceptions");
    assert_mentions(&follow(&stack, "runbook.md", 5), "it runs those of the configuration");
    await_answer("the cluster enforces again", refusal().into());

    follow(&stack, "eks.md", 8);
    await_answer("the hooks are gone", Value::Null);
}
