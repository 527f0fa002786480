//! What `ravelin check` and `ravelin validate` say of Pod Security's exceptions and floors.

use harness::support::check::*;
use harness::{cli, generate, scratch};
use serde_json::json;

use crate::support::*;

#[test]
fn a_near_miss_and_a_star_in_a_value_are_named() {
    let exception = |own| merged(json!({"namespaces": ["default"], "reason": "why"}), own);
    let config = pod_security_config(json!({
        "defaults": {"enforce": "baseline"},
        "exceptions": [
            exception(json!({"check": "privileged", "images": ["example.com/app:0"]})),
            exception(json!({"check": "capabilities", "values": ["SYS_*"]})),
        ],
    }));
    let flags = ["--config", scratch::text(&config)];
    let output = check(generate::privileged_pod("web").to_string(), &flags);
    let near_miss = r#"exceptions[0] matches except for the image "example.com/app:1""#;
    let star = r#"exceptions[1] excuses capabilities only for the exact value "SYS_*""#;
    assert_mentions(&output.stdout, near_miss);
    assert_mentions(&output.stdout, star);
    output.failure(1);

    let output = cli::run(&[&["validate"][..], &flags].concat());
    assert_mentions(&(output.stdout + &output.stderr), star);
}

#[test]
fn read_only_refuses_a_writable_mount() {
    let exception = json!({
        "namespaces": ["default"], "check": "hostPathVolumes", "values": ["/"], "readOnly": true,
        "reason": "why",
    });
    let config = pod_security_config(
        json!({"defaults": {"enforce": "baseline"}, "exceptions": [exception]}),
    );
    for (read_only, code) in [(true, 0), (false, 1)] {
        let mut pod = generate::baseline_pod("web");
        pod["spec"]["volumes"] = json!([{"name": "root", "hostPath": {"path": "/"}}]);
        pod["spec"]["containers"][0]["volumeMounts"] =
            json!([{"name": "root", "mountPath": "/host", "readOnly": read_only}]);
        assert_eq!(check_json(pod.to_string(), &["--config", scratch::text(&config)]).0, code);
    }
}

#[test]
fn a_floor_for_warn_warns_and_refuses_nothing() {
    let config =
        pod_security_config(json!({"floors": [{"namespaces": ["*"], "warn": "baseline"}]}));
    let pod = generate::privileged_pod("web").to_string();
    let (code, report) = check_json(pod, &["--config", scratch::text(&config)]);
    let expected = json!([r#"would violate "baseline:latest": privileged"#]);
    assert_eq!((code, &report["results"][0]["warnings"]), (0, &expected));
}
