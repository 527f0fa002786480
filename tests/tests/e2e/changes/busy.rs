//! A cluster in which others write too, and whose apiserver sheds load.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use harness::api::Api;
use harness::process::Process;
use harness::throttle::Throttle;

use super::*;

/// Gives both registrations the annotation `count`. One may be missing.
fn annotate(api: &Api, count: usize) {
    let patch = json!({"metadata": {"annotations": {"count": count.to_string()}}});
    for path in [format!("{MUTATING}/{FIX}"), format!("{VALIDATING}/{REGISTRATION}")] {
        api.patch(&path, &patch);
    }
}

#[test]
fn suspend_succeeds_ten_times_of_ten_while_another_client_keeps_annotating() {
    let cluster = exclusive_cluster();
    let deployment = Deployment::with_fix(&cluster).registered();
    // The second may not patch.
    let users = [cluster.admin_kubeconfig().to_owned(), registrar(&cluster)];
    thread::scope(|scope| {
        let operator = scope.spawn(|| {
            for user in users.iter().flat_map(|user| [user; 10]) {
                let suspended = deployment.run_as(user, &["suspend"]).success();
                assert_eq!(suspended, format!("{VALIDATOR} suspended\n{MUTATOR} suspended\n"));
                let resumed = deployment.run_as(user, &["resume", "--force"]).success();
                assert_eq!(resumed, format!("{MUTATOR} resumed\n{VALIDATOR} resumed\n"));
            }
        });
        let api = cluster.api();
        (0..).take_while(|_| !operator.is_finished()).for_each(|count| annotate(&api, count));
    });
    deployment.run(&["status"]).success();
}

#[test]
fn a_user_who_may_patch_gets_through_even_if_every_write_is_preceded_by_anothers() {
    let cluster = exclusive_cluster();
    let deployment = Deployment::with_fix(&cluster);
    // As release 0.1.0 stores them, without any annotation.
    let mut manifests = deployment.run(&["register", "--dry-run"]).success();
    manifests = manifests.replace("  annotations:\n", "").replace("    ravelin/settings:", "#");
    let manifests = scratch::file("hooks.yaml", manifests);
    cluster.kubectl(&["create", "-f", scratch::text(&manifests)]).success();

    let (api, count) = (cluster.api(), Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&count);
    let proxy = api_proxy::kubeconfig(&cluster, cluster.admin_kubeconfig(), move |call| {
        if ["PUT", "PATCH"].contains(&&*call.method) {
            annotate(&api, counter.fetch_add(1, Ordering::SeqCst) + 1);
        }
        false
    });
    for (arguments, outcome) in [
        (&["suspend", "--reason", "a/b~c"][..], "suspended"),
        (&["register", "--include-kube-system"], "configured (suspended)"),
        (&["resume"], "resumed"),
    ] {
        let printed = deployment.run_as(&proxy, arguments).success();
        assert_mentions(&printed, &format!("{VALIDATOR} {outcome}\n"));
    }
    let annotations = cluster.registration()["metadata"]["annotations"].take();
    let keys: Vec<_> = annotations.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["count", "ravelin/settings"]);
    assert_eq!(annotations["count"], count.load(Ordering::SeqCst).to_string());
}

#[test]
fn a_suspension_that_lands_during_register_is_kept() {
    let cluster = exclusive_cluster();
    let deployment = Deployment::start(&cluster, json!({"podSecurity": {}})).registered();
    let (admin, is_done) = (cluster.admin_kubeconfig().to_owned(), AtomicBool::new(false));
    let proxy = api_proxy::kubeconfig(&cluster, cluster.admin_kubeconfig(), move |call| {
        if call.changes(REGISTRATION) && !is_done.swap(true, Ordering::SeqCst) {
            cli::run_on(&admin, &["suspend"]).success();
        }
        false
    });
    let printed = deployment.run_as(&proxy, &["register", "--include-kube-system"]).success();
    assert_eq!(printed, format!("{VALIDATOR} configured (suspended)\n"));
}

#[test]
fn commands_wait_out_a_429() {
    let cluster = exclusive_cluster();
    let deployment = Deployment::with_fix(&cluster).registered();
    let user = cluster.user(&scratch::unique("throttled"));
    cluster.grant(&user, &json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    let kubeconfig = cluster.kubeconfig(&user);

    let namespace = cluster.namespace(&[]);
    for arguments in [&["scan", "-n", &namespace][..], &["scan"], &["unregister"]] {
        let throttle = Throttle::start(&cluster, &user);
        let mut command = cli::command();
        command.args(deployment.complete(arguments)).arg("--kubeconfig").arg(&kubeconfig);
        let process = Process::spawn(&mut command);
        process.wait_until("it is turned away", || throttle.rejected() > 0);
        drop(throttle);
        let output = process.finish();
        let expected = if arguments[0] == "scan" { &namespace } else { MUTATOR };
        assert!(output.stdout.contains(expected), "{output:?}");
    }
}

#[test]
fn onboardings_check_of_the_cluster_waits_out_a_429_beyond_its_limit_for_silence() {
    let cluster = exclusive_cluster();
    let user = cluster.user(&scratch::unique("throttled"));
    cluster.grant(&user, &json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    let throttle = Throttle::start(&cluster, &user);
    let mut command = cli::command();
    command.args(["internal", "check-cluster", "prod", "--url=https://gateway"]);
    let process = Process::spawn(command.arg("--kubeconfig").arg(cluster.kubeconfig(&user)));
    process.wait_until("it is turned away", || throttle.rejected() > 0);
    thread::sleep(std::time::Duration::from_secs(11));
    drop(throttle);
    process.finish().success();
}
