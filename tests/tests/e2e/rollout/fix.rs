//! `pod-security-fix`.

use harness::generate::{self, Generator};
use harness::wait;

use super::*;

/// Whether `after` has every value that `before` has.
fn keeps(before: &Value, after: &Value) -> bool {
    match before {
        Value::Object(fields) => fields.iter().all(|(key, value)| keeps(value, &after[key])),
        Value::Array(items) => {
            items.len() == list(after).len()
                && items.iter().zip(list(after)).all(|(a, b)| keeps(a, b))
        }
        _ => before == after,
    }
}

#[test]
fn a_fixed_pod_is_valid_keeps_what_it_stated_and_is_not_changed_again() {
    let cluster = exclusive_cluster();
    let (chosen, other) = (cluster.namespace(&[]), cluster.namespace(&[]));
    let pattern = chosen.replacen('c', "*", 1);
    let config =
        pod_security_config(json!({"fix": {"namespaces": [pattern], "runAsNonRoot": true}}));
    let _server = guard(&cluster, &config);
    let ordinary = generate::baseline_pod("web");
    let answer = wait::for_value("the fix is called", || {
        Some(dry_run(&cluster, &chosen, &ordinary)).filter(|answer| !answer.warnings().is_empty())
    });
    let changes = [
        "allowPrivilegeEscalation=false",
        r#"capabilities.drop=["ALL"]"#,
        "runAsNonRoot=true",
        r#"seccompProfile.type="RuntimeDefault""#,
    ];
    let warning =
        |change| format!(r#"pod-security-fix set securityContext.{change} in container "app""#);
    assert_eq!(answer.warnings(), changes.map(warning));
    let strict = plugin_cluster().namespace(&[(ENFORCE, "restricted")]);
    let again = |mut pod: Value| {
        pod["metadata"] = json!({"name": "web", "annotations": pod["metadata"]["annotations"]});
        pod
    };
    dry_run(plugin_cluster(), &strict, &again(answer.success())).success();

    let (mut generator, mut changed) = (Generator::new(13), 0);
    for _ in 0..200 {
        let mut pod = generator.pod("web");
        if pod["spec"]["os"].is_null() && generator.chance(0.4) {
            pod["spec"]["containers"][0]["securityContext"] = generator.pick(&[
                json!({"capabilities": {"add": ["CAP_SYS_ADMIN"]}}),
                json!({"privileged": true}),
                json!({"capabilities": {"drop": ["NET_RAW"]}}),
                json!({}),
            ]);
        }
        let unfixed = dry_run(&cluster, &other, &pod);
        if unfixed.status == 422 {
            continue;
        }
        let (unfixed, fixed) = (unfixed.success(), dry_run(&cluster, &chosen, &pod).success());
        assert!(keeps(&unfixed["spec"], &fixed["spec"]), "{unfixed}\n{fixed}");
        assert!(
            pod["spec"]["os"]["name"] != "windows" || unfixed["spec"] == fixed["spec"],
            "{pod}"
        );
        assert_eq!(
            dry_run(&cluster, &chosen, &again(fixed.clone())).success()["spec"],
            fixed["spec"]
        );
        changed += usize::from(unfixed["spec"] != fixed["spec"]);
    }
    assert!(changed > 50, "only {changed} pods were changed");

    let pods = format!("/api/v1/namespaces/{chosen}/pods");
    cluster.api().post(&pods, &ordinary).success();
    let debug = json!({"spec": {"ephemeralContainers": [{"name": "debug", "image": "debug"}]}});
    let pod = cluster
        .api()
        .patch_strategically(&format!("{pods}/web/ephemeralcontainers"), &debug)
        .success();
    let expected = &generate::restricted_pod("web")["spec"]["containers"][0]["securityContext"];
    assert_eq!(pod["spec"]["ephemeralContainers"][0]["securityContext"], *expected);
}
