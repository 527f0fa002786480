//! Which policy `ravelin check` applies, and which webhooks it runs.

use harness::environment::config_file;
use harness::support::check::*;
use harness::{generate, scratch};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_level_and_a_version_replace_those_of_the_namespace() {
    let mut pod = generate::baseline_pod("web");
    pod["spec"]["containers"][0]["livenessProbe"] = json!({"tcpSocket": {"host": "a", "port": 1}});
    let input = documents(&[namespace_object("default", json!({ENFORCE: "privileged"})), pod]);
    let config = pod_security_config(json!({}));
    for (flags, policy) in [
        (&[][..], json!("restricted:latest")),
        (&["--level", "baseline"], json!("baseline:latest")),
        (&["--level", "baseline", "--policy-version", "v1.33"], Value::Null),
        (&["--config", scratch::text(&config)], Value::Null),
        (&["--config", scratch::text(&config), "--level", "baseline"], json!("baseline:latest")),
    ] {
        let (code, report) = check_json(&input, flags);
        assert_eq!(
            (code, &report["results"][0]["policy"]),
            (i32::from(!policy.is_null()), &policy)
        );
    }
}

#[test]
fn a_namespace_that_is_there_twice_has_the_labels_of_both() {
    let config = pod_security_config(json!({}));
    let labelled = |level: &str| namespace_object("default", json!({ENFORCE: level}));
    let bare = namespace_object("default", json!({"team": "a"}));
    for (first, second, policy) in [
        (labelled("baseline"), bare.clone(), "baseline:latest"),
        (bare, labelled("baseline"), "baseline:latest"),
        (labelled("baseline"), labelled("restricted"), "restricted:latest"),
    ] {
        let input = documents(&[first, second, generate::privileged_pod("web")]);
        let (code, report) = check_json(input, &["--config", scratch::text(&config)]);
        assert_eq!((code, &report["results"][0]["policy"]), (1, &json!(policy)));
    }
}

#[test]
fn it_names_a_webhook_that_it_cannot_run() {
    let rule = json!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]});
    let hook = json!({
        "name": "a.example.com",
        "clientConfig": {"url": "https://127.0.0.1:1"},
        "rules": [rule],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    let hooks = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": "a"},
        "webhooks": [hook],
    });
    let hooks = scratch::file("hooks.json", hooks.to_string());
    let config = config_file(json!({"dispatch": {"webhookConfigurations": [hooks]}}));
    let report =
        check(generate::baseline_pod("web").to_string(), &["--config", scratch::text(&config)]);
    let warning =
        "warning: could not run dispatch-mutate: it needs a live cluster or other services";
    assert_mentions(&report.success(), warning);
}

#[test]
fn check_runs_the_fix_which_forbids_root_only_where_it_is_not_stated() {
    let config = pod_security_config(json!({
        "defaults": {"enforce": "restricted"},
        "fix": {"namespaces": ["default"], "runAsNonRoot": true},
    }));
    let mut root = generate::baseline_pod("root");
    root["spec"]["securityContext"] = json!({"runAsUser": 0});
    let input = documents(&[generate::baseline_pod("web"), root]);
    let (_, report) = check_json(input, &["--config", scratch::text(&config)]);
    assert_eq!(report["results"][0]["allowed"], true);
    assert_eq!(list(&report["results"][0]["warnings"]).len(), 4);
    let checks: Vec<_> =
        list(&report["results"][1]["violations"]).iter().map(|it| &it["check"]).collect();
    assert_eq!(checks, ["runAsNonRoot", "runAsUser"]);
}

#[test]
fn a_mistake_in_what_the_apiserver_sets_hides_no_violation() {
    for field in ["resourceVersion: 12", "namespace: 123", "deletionTimestamp: 1"] {
        let pod = privileged_if("true").replace("name: web", &format!("name: web, {field}"));
        let (code, report) = check_json(pod, BASELINE);
        assert_eq!((code, details(&report["results"][0])), (2, PRIVILEGED.to_owned()), "{field}");
    }
}

#[test]
fn a_kind_of_one_letter_is_skipped_like_any_other() {
    let (code, report) = check_json(r#"{"apiVersion": "a.example/v1", "kind": "Y"}"#, &[]);
    assert_eq!((code, &report["skipped"]), (0, &json!({"Y": 1})));
}
