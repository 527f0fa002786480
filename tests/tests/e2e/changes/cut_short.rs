//! A command that fails midway, or is interrupted.

use std::sync::atomic::{AtomicBool, Ordering};

use harness::api_proxy::FAULT;
use harness::fault::Silent;
use harness::process::{Process, Signal};
use harness::wait;

use super::*;

/// Asserts that the command printed `done`, failed, and said how to go on.
#[track_caller]
fn assert_stopped_after(output: Output, done: &str) {
    assert_eq!(output.stdout, format!("{done}\n"), "{output:?}");
    let error = output.failure(1);
    assert_mentions(&error, FAULT);
    assert_mentions(&error, "run the command again to finish");
}

#[test]
fn a_mutator_is_registered_first_and_removed_last() {
    let cluster = exclusive_cluster();
    let deployment = Deployment::with_fix(&cluster);

    let output = deployment.run_failing_at(REGISTRATION, &["register"]);
    assert_stopped_after(output, &format!("{MUTATOR} created"));
    assert_eq!(names(&cluster), [FIX]);
    let finished = deployment.run(&["register"]).success();
    assert_eq!(finished, format!("{MUTATOR} unchanged\n{VALIDATOR} created\n"));

    deployment.run_failing_at(REGISTRATION, &["unregister"]).failure(1);
    assert_eq!(names(&cluster), [FIX, REGISTRATION]);
    let output = deployment.run_failing_at(FIX, &["unregister"]);
    assert_stopped_after(output, &format!("{VALIDATOR} deleted"));
    assert_eq!(deployment.run(&["unregister"]).success(), format!("{MUTATOR} deleted\n"));
}

#[test]
fn after_half_a_resume_register_keeps_each_state_and_status_reports_the_mixture() {
    let cluster = exclusive_cluster();
    let deployment = Deployment::with_fix(&cluster).registered();
    let suspended = deployment.run(&["suspend"]).success();
    assert_eq!(suspended, format!("{VALIDATOR} suspended\n{MUTATOR} suspended\n"));

    let output = deployment.run_failing_at(REGISTRATION, &["resume"]);
    assert_stopped_after(output, &format!("{MUTATOR} resumed"));
    let registered = deployment.run(&["register", "--include-kube-system"]).success();
    assert_eq!(registered, format!("{MUTATOR} configured\n{VALIDATOR} configured (suspended)\n"));
    let status = deployment.run(&["status"]);
    assert_mentions(&status.stdout, "a mixture of suspended and live hooks");
    assert_mentions(&status.failure(1), "2 problems found");

    let edit = json!({"webhooks": [{"name": ENFORCE_HOOK, "objectSelector": null}]});
    cluster.api().patch_strategically(&format!("{VALIDATING}/{REGISTRATION}"), &edit).success();
    assert_mentions(&deployment.run(&["register"]).success(), "configured (partly suspended)");
    assert_mentions(&deployment.run(&["status"]).stdout, "some of its hooks are suspended");

    deployment.run(&["resume"]).success();
    deployment.run(&["status"]).success();
}

#[test]
fn suspend_goes_on_after_a_failure() {
    let cluster = exclusive_cluster();
    let deployment = Deployment::with_fix(&cluster).registered();

    let output = deployment.run_failing_at(REGISTRATION, &["suspend"]);
    assert_stopped_after(output, &format!("{MUTATOR} suspended"));
    let finished = deployment.run(&["suspend"]).success();
    assert_eq!(finished, format!("{VALIDATOR} suspended\n{MUTATOR} unchanged\n"));
}

/// Starts to register an endpoint that never answers, and waits until its probe is under way.
fn stalled_register(cluster: &TestCluster, endpoint: &mut Silent) -> Process {
    let (url, calls) = (format!("https://{}", endpoint.address()), endpoint.connections());
    let mut command = cli::command();
    command.args(["register", "--url", &url, "--kubeconfig"]).arg(cluster.admin_kubeconfig());
    let process = Process::spawn(&mut command);
    process.wait_until("the apiserver calls the endpoint", || endpoint.connections() > calls);
    process
}

#[test]
fn a_signal_removes_the_probe() {
    let (cluster, mut endpoint) = (exclusive_cluster(), Silent::listen());
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let process = stalled_register(&cluster, &mut endpoint);
        process.signal(signal);
        assert_mentions(&process.finish().failure(code), "interrupted");
        assert_eq!(names(&cluster), [""; 0]);
    }
}

#[test]
fn the_probe_of_a_killed_command_is_shown_and_the_next_change_removes_it() {
    let (cluster, mut endpoint) = (exclusive_cluster(), Silent::listen());
    let deployment = Deployment::start(&cluster, json!({"podSecurity": {}})).registered();
    for command in ["register", "suspend", "resume"] {
        drop(stalled_register(&cluster, &mut endpoint));
        let probe = format!("validatingwebhookconfiguration/{}", names(&cluster)[1]);
        let status = deployment.run(&["status"]).stdout;
        assert_mentions(&status, &format!("warning  {probe} is left over from a probe"));

        assert_mentions(&deployment.run(&[command]).success(), &format!("{probe} deleted\n"));
        assert_eq!(names(&cluster), [REGISTRATION]);
    }
}

#[test]
fn a_probe_that_another_command_removes_still_passes() {
    let cluster = exclusive_cluster();
    let deployment = Deployment::start(&cluster, json!({"podSecurity": {}}));
    let (admin, api) = (cluster.admin_kubeconfig().to_owned(), cluster.api());
    let is_removed = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&is_removed);
    let proxy = api_proxy::kubeconfig(&cluster, cluster.admin_kubeconfig(), move |call| {
        if call.target.contains("/configmaps") && !flag.swap(true, Ordering::SeqCst) {
            let name = api.list(VALIDATING)[0]["metadata"]["name"].take();
            let probe = shared::probe::object(text(&name).trim_start_matches("ravelin-probe-"), "");
            let await_status = |status| {
                wait::until("the apiserver has caught up", || {
                    let path = "/api/v1/namespaces/default/configmaps?dryRun=All";
                    api.post(path, &probe).status == status
                })
            };
            await_status(403);
            assert_mentions(&cli::run_on(&admin, &["suspend"]).success(), "deleted");
            await_status(201);
        }
        false
    });

    assert_eq!(
        deployment.run_as(&proxy, &["register"]).success(),
        format!("{VALIDATOR} created\n")
    );
    assert!(is_removed.load(Ordering::SeqCst));
    assert_eq!(names(&cluster), [REGISTRATION]);
}
