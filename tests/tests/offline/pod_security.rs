//! What the Pod Security functions decide without an apiserver.

use harness::endpoint::Request;
use harness::fault::{Silent, address_answering};
use harness::{Emulator, Endpoint, Environment, Review, generate, programs, scratch};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_reply_that_is_no_namespace_fails_closed() {
    for body in ["{}", r#"{"kind": "Status", "metadata": {}}"#, "<html>", ""] {
        let kubeconfig = kubeconfig_for(&address_answering(200, body.as_bytes()));
        scratch::write(&kubeconfig, scratch::read(&kubeconfig).replace("https:", "http:"));
        let function = function(&Environment::new().kubeconfig(&kubeconfig));
        assert_lookup_fails(&function, "default", "10s", "unexpected shape");
    }
}

#[test]
fn the_functions_own_timeout_bounds_a_lookup_too() {
    let apiserver = Silent::listen();
    let environment = Environment::new().kubeconfig(&kubeconfig_for(&apiserver.address()));
    // The emulator ends the call with an error once this many seconds have passed.
    let function = function(&environment.set("AWS_LAMBDA_FUNCTION_TIMEOUT", "2"));
    assert_lookup_fails(&function, "default", "30s", "time");
}

#[test]
fn what_no_label_can_change_is_decided_without_fetching_the_secret() {
    let mut aws = Silent::listen();
    let function =
        function(&Environment::new().secret(&format!("http://{}", aws.address()), "any"));
    let pod = generate::restricted_pod("web");
    let mut relabelled = generate::privileged_pod("web");
    relabelled["metadata"]["labels"] = json!({"tier": "front"});

    for review in [
        Review::create("shop", pod.clone()),
        Review::create("shop", generate::workload("Deployment", &pod)),
        Review::update("shop", generate::privileged_pod("web"), relabelled),
        privileged("shop").with("requestSubResource", json!("status")),
    ] {
        assert_eq!(function.review(PATH, &review), json!({"uid": review.uid(), "allowed": true}));
    }
    let malformed = function.review(PATH, &privileged("shop").with("object", json!([])));
    assert_eq!(malformed["status"]["message"], "failed to decode object");
    assert_eq!(aws.connections(), 0);

    function.send(&Request::review(PATH, &privileged("shop")).timeout("2s"));
    assert_ne!(aws.connections(), 0, "a pod that needs a lookup fetches the secret");
}

#[test]
fn the_fix_fills_in_only_what_is_safe_and_asked_for() {
    let config = pod_security_config(json!({
        "fix": {"namespaces": ["shop", "lab", "exempt"]},
        "exemptions": {"namespaces": ["exempt"]},
        "exceptions": [{"namespaces": ["lab"], "check": "capabilities", "values": ["unset"], "reason": "why"}],
    }));
    let environment = Environment::new().config(&config);
    let function = Emulator::start(&programs::binary("pod-security-fix"), &environment);
    let filled = |namespace, change: fn(&mut Value)| {
        let mut pod = generate::baseline_pod("web");
        change(&mut pod);
        let verdict = function.review("/pod-security-fix", &Review::create(namespace, pod));
        assert_allowed(&verdict);
        assert_eq!(verdict["patch"].is_null(), verdict["warnings"].is_null(), "{verdict}");
        let warnings = verdict["warnings"].to_string();
        ["allowPrivilegeEscalation", "drop", "runAsNonRoot", "seccompProfile"]
            .map(|it| warnings.contains(it))
    };
    assert_eq!(filled("shop", |_| {}), [true, true, false, true]);
    assert_eq!(filled("lab", |_| {}), [true, false, false, true]);
    assert_eq!([filled("other", |_| {}), filled("exempt", |_| {})], [[false; 4]; 2]);
    assert_eq!(
        filled("shop", |pod| pod["spec"]["nodeSelector"]["kubernetes.io/os"] = json!("windows")),
        [false; 4]
    );
    let unconfined = |pod: &mut Value| {
        pod["metadata"]["annotations"]["seccomp.security.alpha.kubernetes.io/pod"] =
            json!("unconfined");
    };
    assert_eq!(filled("shop", unconfined), [true, true, false, false]);
}
