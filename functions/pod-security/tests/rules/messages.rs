//! The rules of v1.35 and later, and pods that an apiserver rejects before any webhook.

use pod_security::checks::{Subject, evaluate};
use pod_security::pod::Pod;
use pod_security::policy::Level::{self, Baseline, Restricted};

use super::*;

fn pod(spec: Value) -> Pod {
    serde_json::from_str(&json!({"spec": spec}).to_string()).unwrap()
}

fn failed(pod: &Pod, level: Level, release: u64) -> Vec<&'static str> {
    evaluate(pod, level, release).iter().map(|violation| violation.check.id).collect()
}

fn messages(pod: &Pod, level: Level) -> Vec<String> {
    evaluate(pod, level, 37).iter().map(ToString::to_string).collect()
}

#[test]
fn a_user_namespace_excuses_root_and_a_baseline_proc_mount_from_1_35() {
    let pod = pod(json!({"hostUsers": false, "containers": [{"name": "a", "securityContext": {
        "runAsUser": 0,
        "procMount": "Unmasked",
        "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }}]}));
    assert_eq!(failed(&pod, Baseline, 34), ["procMount"]);
    assert_eq!(failed(&pod, Baseline, 35), [""; 0]);
    assert_eq!(failed(&pod, Restricted, 34), ["procMount", "runAsNonRoot", "runAsUser"]);
    assert_eq!(failed(&pod, Restricted, 35), ["procMount_restricted"]);
    let expected =
        r#"procMount (container "a" must not set securityContext.procMount to "Unmasked")"#;
    assert_eq!(messages(&pod, Restricted), [expected]);
}

#[test]
fn a_replaced_check_stays_off_for_a_pod_that_its_replacement_skips() {
    let context = json!({"runAsNonRoot": true, "capabilities": {"add": ["SYS_ADMIN"]}});
    let pod = pod(json!({"os": {"name": "windows"}, "containers": [{"securityContext": context}]}));
    assert_eq!(failed(&pod, Baseline, 25), ["capabilities_baseline"]);
    assert_eq!(failed(&pod, Restricted, 25), [""; 0]);
}

#[test]
fn odd_templates_are_worded_as_upstream_words_them() {
    let twin = json!({"name": "a", "securityContext": {"privileged": true, "seccompProfile": {}}});
    let volumes =
        json!([{"name": "v", "futureSource": {}}, {"name": "w", "nfs": {}, "emptyDir": null}]);
    let pod = pod(json!({"containers": [twin, twin], "volumes": volumes}));
    assert_eq!(
        messages(&pod, Baseline),
        [
            r#"privileged (containers "a", "a" must not set securityContext.privileged=true)"#,
            r#"seccompProfile (containers "a", "a" must not set securityContext.seccompProfile.type to "")"#,
        ],
    );
    let expected = r#"restricted volume types (volumes "v", "w" use restricted volume types "nfs", "unknown")"#;
    assert!(messages(&pod, Restricted).contains(&expected.to_owned()));
}

#[test]
fn findings_name_the_container_the_field_and_the_value() {
    let adding =
        |name, added| json!({"name": name, "securityContext": {"capabilities": {"add": added}}});
    let pod = pod(json!({
        "containers": [adding("app", json!(["CHOWN", "SYS_TIME"]))],
        "initContainers": [adding("init", json!(["NET_RAW"]))],
    }));
    let violations = evaluate(&pod, Baseline, 37);
    let findings = violations[0].findings.iter().map(|finding| match finding.subject {
        Subject::Container(container) => {
            (&*container.name, finding.field, finding.value.as_deref())
        }
        other => panic!("{other:?}"),
    });
    let field = "securityContext.capabilities.add";
    assert_eq!(
        Vec::from_iter(findings),
        [("init", field, Some("NET_RAW")), ("app", field, Some("SYS_TIME"))]
    );
}

#[test]
fn a_failure_of_the_pipeline_denies_pods_but_not_workloads_and_nothing_under_warn_only() {
    let on_panic = |settings, resource| {
        let request = json!({"resource": {"resource": resource}}).to_string();
        let (request, lookup) = (serde_json::from_str(&request).unwrap(), Lookup::of(json!({})));
        let context = Context::new(&lookup, Instant::now());
        webhook(settings).on_failure(&request, &context, shared::Failure::new("a\nb"))
    };
    assert_eq!(on_panic(json!({}), "pods").denial.unwrap().code, 500);

    let workload = on_panic(json!({}), "podtemplates");
    assert_eq!((workload.denial, &*workload.audit_annotations["error"]), (None, "a\nb"));

    let warn_only = on_panic(json!({"warnOnly": true}), "pods");
    assert_eq!((warn_only.denial, warn_only.failure.is_some()), (None, true));
    assert_eq!(
        warn_only.warnings,
        ["would be denied without warnOnly: Internal error occurred: a b"]
    );
}

#[tokio::test]
async fn a_pod_with_absurdly_many_containers_or_volumes_is_denied_unread() {
    for list in ["initContainers", "containers", "ephemeralContainers", "volumes"] {
        let review = async |count| {
            let pod =
                json!({"apiVersion": "v1", "kind": "Pod", "spec": {list: vec![json!({}); count]}});
            let lookup = Lookup::of(enforcing("baseline", "latest"));
            lookup.review(&webhook(json!({})), &Review::create("shop", pod)).await
        };
        assert_eq!(review(10_000).await.denial, None, "{list}");
        let refused = review(10_001).await;
        assert_eq!(refused.denial.unwrap().code, 400, "{list}");
        assert!(refused.audit_annotations["error"].contains("more than 10000 items"), "{list}");
    }
}
