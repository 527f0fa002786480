//! The fluent-pvc validator.

use harness::{Endpoint, Review, generate};
use serde_json::{Value, json};

use super::fixture::*;
use super::fluent_pvc::*;
use super::interceptor::editing;
use crate::support::*;

pub const VALIDATE: &str = "/pod/validate";

scenarios!(
    a_pod_whose_sidecar_a_later_mutator_removed_is_refused,
    every_fault_is_listed,
    a_required_annotation_is_checked,
);

fn not_injected(fluent_pvc: &str, faults: &str) -> String {
    format!("pod is not injected as FluentPVC {fluent_pvc:?} requires: {faults}")
}

fn a_pod_whose_sidecar_a_later_mutator_removed_is_refused(fixture: &Fixture) {
    let name = create(fixture, json!({}));
    let namespace = fixture
        .intercepted(editing(|pod| pod["spec"]["containers"].as_array_mut().unwrap().truncate(1)));
    let (answer, hook) =
        (fixture.create_pod(&namespace, &pod(&name)), "verify.fluent-pvc-validate.ravelin");
    assert_refused(&answer, hook, 403, &not_injected(&name, r#"sidecar "shipper" is missing"#));

    let namespace = fixture
        .intercepted(editing(|pod| pod["spec"]["containers"][0]["volumeMounts"] = json!([])));
    let answer = fixture.create_pod(&namespace, &pod(&name));
    answer.success();
    assert_eq!(answer.warnings(), [r#"container "app" does not mount volume "logs" at "/logs""#]);
}

fn every_fault_is_listed(fixture: &Fixture) {
    let (namespace, name, other) =
        (fixture.namespace(), create(fixture, json!({})), create(fixture, json!({})));
    let good = fixture.create_pod(&namespace, &pod(&name)).success();
    let binding = |fault: &str| format!("FluentPVCBinding {:?} {fault}", claim_of(&good));
    let review =
        |pod: &Value| fixture.server.review(VALIDATE, &Review::create(&namespace, pod.clone()));
    let refuses = |pod: &Value, faults: &str| {
        let fluent_pvc = text(&pod["metadata"]["labels"][NAME_LABEL]);
        assert_denied(&review(pod), 403, &not_injected(fluent_pvc, faults));
    };
    let labelled = |labels| merged(good.clone(), json!({"metadata": {"labels": labels}}));
    assert_allowed(&review(&good));
    assert_allowed(&review(&generate::baseline_pod("unlabelled")));
    let malformed = review(&merged(good.clone(), json!({"spec": {"volumes": 1}})));
    assert_denied(&malformed, 400, "failed to decode object: spec.volumes has the wrong type");

    let unlabelled = format!("label {BINDING_LABEL} is missing");
    refuses(&pod(&name), &format!(r#"{unlabelled}; sidecar "shipper" is missing"#));
    refuses(&pod("missing"), &format!("{unlabelled}; the FluentPVC does not exist"));
    refuses(
        &labelled(json!({BINDING_LABEL: "forged"})),
        r#"volume "logs" does not claim "forged"; FluentPVCBinding "forged" does not exist"#,
    );
    refuses(&labelled(json!({NAME_LABEL: other})), &binding("belongs to another FluentPVC"));
    let mut moved = good.clone();
    moved["spec"]["containers"][1]["volumeMounts"][0]["mountPath"] = json!("/elsewhere");
    refuses(&moved, r#"container "shipper" does not mount volume "logs" at "/logs""#);

    bind(fixture, &namespace, &good);
    refuses(&good, &binding("belongs to another pod"));
    fixture.api.delete(&format!("{}/{}", bindings(&namespace), claim_of(&good))).success();
    refuses(&good, &binding("is being deleted"));
}

fn a_required_annotation_is_checked(fixture: &Fixture) {
    let namespace = fixture.namespace();
    let good = fixture.create_pod(&namespace, &pod(&create(fixture, json!({})))).success();
    let requiring = |annotation| {
        fixture.function(
            "fluent-pvc-validate",
            json!({"fluentPVC": {"requiredAnnotation": annotation}}),
        )
    };
    let annotated = |annotations| {
        let pod = merged(good.clone(), json!({"metadata": {"annotations": annotations}}));
        Review::create(&namespace, pod)
    };
    let [missing, wrong, right] =
        [json!({}), json!({"team": "bar"}), json!({"team": "foo"})].map(annotated);

    let function = requiring(json!({"key": "team", "value": "foo"}));
    assert_denied(&function.review(VALIDATE, &missing), 403, "missing annotation team");
    let message = r#"annotation team did not have value "foo""#;
    assert_denied(&function.review(VALIDATE, &wrong), 403, message);
    assert_allowed(&function.review(VALIDATE, &right));

    let function = requiring(json!({"key": "team"}));
    assert_denied(&function.review(VALIDATE, &missing), 403, "missing annotation team");
    assert_allowed(&function.review(VALIDATE, &wrong));
}
