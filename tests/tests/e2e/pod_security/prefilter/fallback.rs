//! A cluster that cannot have a prefilter gets the plain entries, and its operator is told why.

use harness::webhooks::{configuration, rule};

use super::*;
use crate::pod_security::alpha;

#[track_caller]
fn assert_falls_back(deployment: &Deployment, reason: &str) {
    for outcome in ["created", "unchanged"] {
        let output = deployment.register();
        let warning = format!("warning: pod-security gets no prefilter, because {reason}");
        assert_mentions(&output.stderr, &warning);
        assert!(output.stderr.len() < 1000, "{}", output.stderr);
        assert_mentions(&output.success(), &format!("{REGISTRATION} {outcome}"));
    }
    let hooks = deployment.cluster.api().get(&format!("{VALIDATING}/{REGISTRATION}")).success();
    let hooks = hooks["webhooks"].as_array().into_iter().flatten();
    let hooks: Vec<_> = hooks.map(|hook| json!([hook["name"], hook["matchConditions"]])).collect();
    assert_eq!(
        json!(hooks),
        json!([[ENFORCE_HOOK, null], ["advisory.pod-security.ravelin", null]])
    );

    let namespace = deployment.cluster.namespace(&[(ENFORCE, "baseline")]);
    let answer = dry_run(deployment.cluster, &namespace, &generate::privileged_pod("web"));
    assert_mentions(text(&answer.json()["message"]), &violation());
}

#[test]
fn conditions_that_the_apiserver_refuses() {
    let cluster = exclusive_cluster();
    // An apiserver takes no expression of over 100,000 characters.
    let section = json!({"exemptions": {"usernames": ["a".repeat(100_000)]}});
    let deployment = Deployment::start(&cluster, section);
    assert_falls_back(&deployment, "the apiserver refuses its conditions: ");
    let status = deployment.run("status").success();
    assert_mentions(&status, "warning  it is registered without its prefilter");
}

#[test]
#[ignore = "needs scripts/install-tools old-kubernetes"]
fn conditions_that_the_oldest_apiserver_with_the_plugin_drops() {
    let cluster = Cluster::start_with(&alpha::options(false));
    let deployment = Deployment::start(&cluster, json!({}));
    assert_falls_back(&deployment, "the apiserver drops matchConditions");
    // Registering again would change nothing, so status has nothing to ask for.
    let status = deployment.run("status").success();
    assert!(!status.contains("prefilter"), "{status}");
}

#[test]
fn the_fix_has_none_while_a_later_mutator_may_add_a_container() {
    let cluster = exclusive_cluster();
    let namespace = cluster.namespace(&[(ENFORCE, "restricted")]);
    let section = json!({"fix": {"namespaces": [namespace], "runAsNonRoot": true}});
    let deployment = Deployment::registered(&cluster, section);
    let injector = Webhooks::start(|call| {
        let sidecar = json!({"name": "sidecar", "image": "example.com/sidecar:1"});
        call.patch(&json!([{"op": "add", "path": "/spec/containers/-", "value": sidecar}]))
    });
    let install = |name: &str, hook: &str, labels: Value| {
        let more = json!({
            "name": hook,
            "rules": [rule(&["CREATE"], "", &["pods"])],
            "objectSelector": {"matchLabels": labels},
        });
        let entry = merged(injector.entry("inject"), more);
        cluster.api().post(MUTATING, &configuration("Mutating", name, &[entry])).success();
    };
    install("earlier", "earlier.example.com", json!({"no": "pod"}));
    install("vpc-resource-mutating-webhook", "mpod.vpc.k8s.aws", json!({"no": "pod"}));
    assert!(!deployment.run("status").success().contains("prefilter"));

    install("vault", "inject.example.com", json!({}));
    let pod = generate::restricted_pod("web");
    wait::until("the sidecar is refused", || dry_run(&cluster, &namespace, &pod).status == 403);
    let reason = "prefilter, because it has to see what webhook inject.example.com adds";
    assert_mentions(&deployment.run("status").success(), &format!("it should have no {reason}"));

    assert_mentions(&deployment.register().stderr, &format!("pod-security-fix gets no {reason}"));
    wait::until("the sidecar is fixed", || dry_run(&cluster, &namespace, &pod).status == 201);
    assert!(!deployment.run("status").success().contains("prefilter"));
}
