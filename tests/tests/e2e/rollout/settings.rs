//! Floors and exceptions, in a cluster.

use harness::{generate, wait};

use super::*;

const FLOOR_HOOK: &str = "floor.enforce.pod-security.ravelin";

#[test]
fn a_floor_holds_under_a_privileged_label_and_an_exception_is_audited() {
    let cluster = exclusive_cluster();
    let namespace = cluster.namespace(&[]);
    let exception = |name: &str, expires: &str| json!({"namespaces": [namespace], "check": "privileged", "containers": [name], "reason": "why", "expires": expires});
    let config = pod_security_config(json!({
        "floors": [{"namespaces": [namespace], "enforce": "baseline"}],
        "exceptions": [exception("driver", "2999-01-01"), exception("old", "2001-01-01")],
    }));
    let _server = guard(&cluster, &config);
    let origin = "; this is the namespace's floor, which no label lowers";
    let near_miss = r#"; exceptions[0] matches except for the container "app""#;
    let expected = format!("{}{}{origin}{near_miss}", denied_by(FLOOR_HOOK), violation());
    wait::until("the floor holds", || {
        cluster.try_privileged_pod(&namespace).json()["message"] == expected
    });

    let lower = json!({"metadata": {"labels": {ENFORCE: "privileged", format!("{ENFORCE}-version"): "v1.0"}}});
    let answer = cluster.api().patch(&format!("/api/v1/namespaces/{namespace}"), &lower);
    let warning = format!(
        r#"namespace "{namespace}" has the floor "baseline:latest", which no label lowers"#
    );
    assert_eq!(answer.warnings(), [warning]);
    assert_eq!(cluster.try_privileged_pod(&namespace).json()["message"], expected);

    let workload = generate::workload("Deployment", &generate::privileged_pod("web"));
    let warning = format!(r#"would violate PodSecurity "baseline:latest": {PRIVILEGED}{origin}"#);
    assert_eq!(dry_run(&cluster, &namespace, &workload).warnings(), [warning]);

    let named = |name: &str| {
        let mut pod = generate::privileged_pod("web");
        pod["spec"]["containers"][0]["name"] = json!(name);
        dry_run(&cluster, &namespace, &pod)
    };
    let expired = named("old");
    let warning = "PodSecurity exceptions[1] (privileged: why) expired on 2001-01-01";
    assert_eq!((expired.status, expired.warnings()), (403, vec![warning.to_owned()]));
    let excused = named("driver");
    excused.success();
    let event = wait::for_value("the request is audited", || {
        cluster
            .audit_events()
            .into_iter()
            .find(|event| event["auditID"].as_str() == excused.header("audit-id"))
    });
    let annotation = |key| &event["annotations"][format!("{FLOOR_HOOK}/{key}")];
    assert_eq!(annotation("exceptions"), "exceptions[0] (privileged: why)");
    assert_eq!(annotation("enforce-floor"), "baseline:latest");
}

#[test]
fn a_floor_for_warn_is_heard_through_the_prefilter_under_a_privileged_label() {
    let cluster = exclusive_cluster();
    let namespace = cluster
        .namespace(&[(ENFORCE, "privileged"), ("pod-security.kubernetes.io/warn", "privileged")]);
    let floor = json!({"namespaces": [namespace], "warn": "restricted"});
    let _server = guard(&cluster, &pod_security_config(json!({"floors": [floor]})));
    for pod in [generate::baseline_pod("web"), generate::privileged_pod("web")] {
        let answer = wait::for_value("the floor warns", || {
            Some(dry_run(&cluster, &namespace, &pod)).filter(|it| !it.warnings().is_empty())
        });
        assert_mentions(&answer.warnings()[0], r#"would violate PodSecurity "restricted:latest""#);
        answer.success();
    }
}

#[test]
fn check_scan_and_status_say_when_a_label_makes_an_exception_void() {
    let cluster = plugin_cluster();
    let namespace = cluster.namespace(&[(ENFORCE, "baseline")]);
    let exception = json!({"namespaces": [namespace], "check": "privileged", "reason": "why"});
    let config = pod_security_config(json!({"exceptions": [exception]}));
    let flags = ["--config", scratch::text(&config), "--namespace", &namespace];
    let problem = format!(r#"exceptions[0] (privileged: why) is void in namespace "{namespace}""#);
    let remedy = format!("kubectl label namespace {namespace} {ENFORCE}-");

    let pod = generate::privileged_pod("web");
    let input =
        documents(&[namespace_object(&namespace, json!({ENFORCE: "baseline"})), pod.clone()]);
    assert_agrees(&check_json(&input, &flags).1["results"][0], &dry_run(cluster, &namespace, &pod));
    let run = |command, flags: &[&str]| {
        cli::run_on(cluster.admin_kubeconfig(), &[&[command], flags].concat())
    };
    for output in [check(&input, &flags), run("scan", &flags), run("status", &flags[..2])] {
        assert_mentions(&output.stdout, &problem);
        assert_mentions(&output.stdout, &remedy);
        output.failure(1);
    }

    cluster.kubectl(&remedy.split(' ').skip(1).collect::<Vec<_>>()).success();
    assert!(!run("scan", &flags).success().contains("void"));
}
