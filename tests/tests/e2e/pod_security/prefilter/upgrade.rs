//! From the registration that release 0.1.0 stored to the prefilter, and back.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use harness::programs;
use harness::webhooks::ca_bundle;

use super::*;

/// Stores what the release left after `suspend`.
fn store_suspended(deployment: &Deployment) {
    let file =
        programs::repository().join("tests/compatibility/stored/suspended-registration.json");
    let list = scratch::read(&file)
        .replace("BASE_URL", deployment.gateway.url())
        .replace("CA_BUNDLE", &ca_bundle(&deployment.ca_file));
    let list = scratch::file("registration.json", list);
    deployment.cluster.kubectl(&["create", "-f", scratch::text(&list)]).success();
}

/// The hooks that are suspended, without the ending that all have.
fn suspended(cluster: &TestCluster) -> Vec<String> {
    let registration = cluster.registration();
    let hooks = registration["webhooks"].as_array().into_iter().flatten();
    let hooks = hooks.filter(|hook| hook["objectSelector"] != json!({}));
    hooks.map(|hook| text(&hook["name"]).replace(".pod-security.ravelin", "")).collect()
}

#[test]
fn register_adds_the_prefilter_with_no_moment_unguarded() {
    let cluster = exclusive_cluster();
    let (namespace, deployment) =
        (cluster.baseline_namespace(), Deployment::start(&cluster, json!({})));
    store_suspended(&deployment);
    deployment.run("resume").success();
    let refuser = || {
        let answer = cluster.try_privileged_pod(&namespace).json();
        answer["message"].as_str().and_then(|it| it.split('"').nth(1)).map(str::to_owned)
    };
    wait::until("the old hook refuses", || refuser().as_deref() == Some(ENFORCE_HOOK));
    let status = deployment.run("status").success();
    assert_mentions(&status, "warning  it is registered without its prefilter");
    assert_mentions(&status, "remedy   deploy the stack, or run `ravelin register`");

    // Only the prefilter's hooks tell a pod that is merely not restricted from a privileged one.
    let strict = cluster.namespace(&[(ENFORCE, "restricted")]);
    let has_new_hooks = || {
        let answer = dry_run(&cluster, &strict, &generate::baseline_pod("web")).json();
        text(&answer["message"]).starts_with(&denied_by("restricted.enforce.pod-security.ravelin"))
    };
    let is_done = AtomicBool::new(false);
    let output = thread::scope(|scope| {
        scope.spawn(|| {
            wait::until("the new hook refuses", || {
                // The wait pauses between its rounds, so each round is many requests.
                (0..50).for_each(|_| assert_eq!(refuser().as_deref(), Some(ENFORCE_HOOK)));
                is_done.load(Ordering::SeqCst) && has_new_hooks()
            });
        });
        let output = deployment.register();
        is_done.store(true, Ordering::SeqCst);
        output
    });
    assert_mentions(&output.success(), &format!("{REGISTRATION} configured\n"));
    assert!(!deployment.run("status").success().contains("prefilter"));
}

#[test]
fn each_hooks_suspension_goes_to_the_hooks_that_take_its_place() {
    let cluster = exclusive_cluster();
    let mut deployment = Deployment::start(&cluster, json!({}));
    let configs = [false, true].map(|it| pod_security_config(json!({"prefilter": it})));
    let for_pods_and_namespaces = [
        "enforce",
        "restricted.enforce",
        "baseline.advisory",
        "privileged.advisory",
        "unlabelled.advisory",
        "namespaces.enforce",
    ];
    let resume = |hook: &str| {
        let hook = json!({"name": format!("{hook}.pod-security.ravelin"), "objectSelector": null});
        let path = format!("{VALIDATING}/{REGISTRATION}");
        cluster.api().patch_strategically(&path, &json!({"webhooks": [hook]})).success();
    };
    for (live, old, new) in [
        ("enforce", "advisory", &["advisory"][..]),
        ("advisory", "enforce", &for_pods_and_namespaces),
    ] {
        deployment.run("unregister").success();
        store_suspended(&deployment);
        resume(live);
        deployment.config = configs[1].clone();
        deployment.register().success();
        assert_eq!(suspended(&cluster), new);

        // A suspended hook that is merged into a live one suspends that.
        resume("enforce");
        deployment.config = configs[0].clone();
        deployment.register().success();
        assert_eq!(suspended(&cluster), [old]);
    }
}
