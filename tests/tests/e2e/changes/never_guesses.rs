//! `register` with no configuration, another one, or another name.

use super::*;

fn rollout() -> Value {
    json!({"podSecurity": {
        "warnOnly": true,
        "exemptions": {"namespaces": ["network"]},
        "fix": {"namespaces": ["shop"]},
    }})
}

/// Shows that registering without a file is refused and changes nothing. Returns the reasons.
#[track_caller]
fn bare_refusal(cluster: &TestCluster, url: &str, ca_file: &Path) -> String {
    let before = cluster.snapshot();
    let error = cli::register(cluster.admin_kubeconfig(), url, ca_file, &[]).failure(1);
    assert_eq!(cluster.snapshot(), before);
    assert_mentions(&error, "--config");
    error
}

#[test]
fn without_a_file_an_endpoint_that_runs_another_configuration_is_refused() {
    let cluster = exclusive_cluster();
    for sections in [rollout(), json!({"podSecurity": {}, "fluentPVC": {}})] {
        let deployment = Deployment::start(&cluster, sections).registered();
        let refusal =
            || bare_refusal(&cluster, deployment.server.url(), deployment.server.ca_file());
        assert_mentions(&refusal(), "is registered, and the defaults would delete it");
        // As after the emergency command.
        deployment.run(&["unregister"]).success();
        assert_mentions(&refusal(), "pod-security runs another configuration than the defaults");
    }
}

#[test]
fn a_file_that_differs_is_registered_with_a_warning() {
    let cluster = exclusive_cluster();
    let mut deployment = Deployment::start(&cluster, rollout());
    assert_eq!(deployment.run(&["register"]).stderr, "not guarded: kube-system\n");

    deployment.config = pod_security_config(json!({}));
    let output = deployment.run(&["register"]);
    assert_mentions(&output.stderr, "warning: pod-security runs other settings");
    assert_eq!(output.success(), format!("{VALIDATOR} configured\n{MUTATOR} deleted\n"));
}

#[test]
fn an_endpoint_too_old_to_say_is_refused_only_if_its_hooks_would_change() {
    let cluster = exclusive_cluster();
    let deployment = Deployment::start(&cluster, json!({"podSecurity": {"warnOnly": true}}));
    let (url, ca_file) = deployment.as_first_release();
    let register = |flags| cli::register(cluster.admin_kubeconfig(), &url, &ca_file, flags);

    for outcome in ["created", "unchanged"] {
        let output = register(&[]);
        assert_mentions(&output.stderr, "warning: pod-security is too old to say");
        // It would refuse the address of an advisory hook.
        assert_mentions(&output.stderr, "pod-security gets no prefilter, because it is too old");
        assert_eq!(cluster.registration()["webhooks"].as_array().unwrap().len(), 2);
        assert_eq!(output.success(), format!("{VALIDATOR} {outcome}\n"));
    }
    register(&["--config", scratch::text(&deployment.config)]).success();
    assert_mentions(&bare_refusal(&cluster, &url, &ca_file), "the defaults would change its hooks");

    let status = deployment.run(&["status"]).success();
    assert_mentions(&status, "skipped  it is too old to say which settings it runs");
    assert!(!status.contains("it runs those of"), "{status}");
}

#[test]
fn a_second_name_is_refused_but_a_rename_and_a_move_are_not() {
    let cluster = exclusive_cluster();
    let named = |clusters: Value| {
        Deployment::start(&cluster, json!({"podSecurity": {}, "clusters": clusters}))
    };
    let lax = json!({"context": "local", "podSecurity": {"warnOnly": true}});
    let both = json!({"first": {"context": "local"}, "second": lax, "third": {}});
    let register = |deployment: &Deployment, name| {
        deployment.run(&["register", "--cluster", name, "--context", "local"])
    };
    let (one, other) = (named(both.clone()), named(both));
    register(&one, "first").success();

    let before = cluster.snapshot();
    for (deployment, name) in [(&one, "second"), (&one, "third"), (&other, "second")] {
        let error = register(deployment, name).failure(1);
        assert_mentions(&error, r#"this cluster is already registered as "first""#);
        assert_mentions(&error, "remove one of the two names");
    }
    assert_eq!(cluster.snapshot(), before);
    cluster.await_guarded();
    let status = one.run(&["status", "--cluster", "second"]).stdout;
    assert_mentions(&status, r#"it is registered as cluster "first""#);

    // In another stack, "first" may be another cluster's name.
    let moved = register(&other, "third");
    assert_mentions(&moved.stderr, r#"was registered as "first", and will now be "third""#);
    moved.success();
    let mut renamed = other;
    renamed.config = config_file(json!({"podSecurity": {}, "clusters": {"first": {}}}));
    assert_eq!(register(&renamed, "first").success(), format!("{VALIDATOR} configured\n"));
}
