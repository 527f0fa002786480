//! What cannot run is refused at load, and what may not do what was meant is warned of.

use harness::process::Output;
use harness::support::policies::{binding, config_map, creating, policies_config, policy};
use harness::{cli, scratch};
use serde_json::{Value, json};

use crate::support::{assert_mentions, merged};

fn validate(objects: &[Value], more: Value) -> Output {
    cli::run(&["validate", "--config", scratch::text(&policies_config(objects, more))])
}

fn problems(output: Output) -> String {
    assert_ne!(output.code, Some(0), "{}", output.stdout);
    output.stdout + &output.stderr
}

fn bound(policy_spec: Value, binding_spec: Value) -> Vec<Value> {
    vec![policy("p", policy_spec), binding("p", binding_spec)]
}

#[test]
fn an_error_names_the_file_the_line_the_policy_and_the_position() {
    let config = policies_config(&[], json!({}));
    let text = "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas}
spec:
  matchConstraints:
    resourceRules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}]
  validations:
    - expression: |
        object.spec.replicas < 5 ||
          object.metadata.name.startswith('big')
";
    // As Windows saves it.
    scratch::write(
        &config.with_file_name("policies.yaml"),
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    );
    let expected = "policies.yaml:8: spec.validations[0].expression: at 2:24: undeclared reference \
                    to 'startswith' (in policy \"replicas\")";
    for command in [&["validate"][..], &["check", "-"], &["rbac"]] {
        assert_mentions(
            &problems(cli::run(&[command, &["--config", scratch::text(&config)]].concat())),
            expected,
        );
    }
}

#[test]
fn what_an_apiserver_would_not_store_is_refused() {
    let expression = |text: &str| json!({"validations": [{"expression": text}]});
    let named = |name: &str, expression: &str| json!({"name": name, "expression": expression});
    for (spec, expected) in [
        (expression("params.a == 1"), "there is no paramKind"),
        (expression("request.uid == ''"), "at 1:9: undefined field 'uid'"),
        (expression("'a'.matches('a**')"), "invalid nested repetition operator: `**`"),
        (expression("authorizer.path('/').check('get').allowed()"), "authorizer is not supported"),
        (expression(&format!("0{} > 0", "+1".repeat(20_000))), "recursion limit exceeded"),
        (expression(" "), "validations[0].expression: is required"),
        (
            json!({"variables": [named("a", "variables.b"), named("b", "1")]}),
            "variables[0].expression: at 1:11: undefined variable 'b'",
        ),
        (
            json!({"variables": [named("a", "true")], "matchConditions": [named("c", "variables.a")]}),
            "matchConditions[0].expression",
        ),
        (json!({"variables": [named("a-b", "1")]}), "must be a CEL identifier"),
        (
            json!({"validations": [{"expression": "true", "reason": "Unauthorized"}]}),
            "validations[0].reason: unknown variant",
        ),
        (
            json!({"validations": [{"expression": "true", "message": "a\nb"}]}),
            "message: must be one line",
        ),
        (json!({"validations": null}), "spec.validations: is required"),
        (
            json!({"auditAnnotations": [{"key": "a/b", "valueExpression": "''"}]}),
            "auditAnnotations[0].key",
        ),
        (json!({"matchConstraints": null}), "matchConstraints.resourceRules: is required"),
        (json!({"matchConstraints": {"objectSelecter": {}}}), "unknown field `objectSelecter`"),
        (
            json!({"matchConstraints": {"resourceRules": [merged(creating("", "pods"), json!({"operations": ["create"]}))]}}),
            "resourceRules[0].operations: must be CREATE",
        ),
    ] {
        let printed = problems(validate(&bound(spec, json!({})), json!({})));
        assert_mentions(&printed, expected);
        assert_mentions(&printed, "(in policy \"p\")");
    }
    for (spec, expected) in [
        (json!({"validationActions": ["Deny", "Warn"]}), "may not hold both Deny and Warn"),
        (json!({"validationActions": []}), "must hold Deny, Warn or Audit"),
        (
            json!({"matchResources": {"objectSelector": {"matchLabels": {"a b": "c"}}}}),
            "\"a b\" cannot be the key of a label",
        ),
        (
            json!({"matchResources": {"namespaceSelector": {"matchExpressions": [{"key": "a", "operator": "In", "values": ["prod-*"]}]}}}),
            "a selector has no wildcards",
        ),
        (
            json!({"paramRef": {"name": "a"}}),
            "paramRef.parameterNotFoundAction: must be Allow or Deny",
        ),
        (
            json!({"paramRef": {"parameterNotFoundAction": "Deny"}}),
            "give either a name or a selector",
        ),
    ] {
        let printed = problems(validate(&bound(json!({}), spec), json!({})));
        assert_mentions(&printed, expected);
        assert_mentions(&printed, "(in binding \"p\")");
    }
}

#[test]
fn a_document_or_a_setting_that_would_be_passed_over_is_refused() {
    let other = |patch: Value| merged(policy("q", json!({})), patch);
    let exception = |patch: Value| json!({"exceptions": [merged(json!({"policy": "p", "namespaces": ["a"], "reason": "why"}), patch)]});
    let param = config_map("param", json!({}));
    let in_namespace = merged(param.clone(), json!({"metadata": {"namespace": "a"}}));
    for (more_objects, more, expected) in [
        (
            vec![other(json!({"kind": "MutatingAdmissionPolicy"}))],
            json!({}),
            "mutating policies are not supported",
        ),
        (
            vec![other(json!({"kind": "ValidatingAdmissionPolicies"}))],
            json!({}),
            "kind: must be ValidatingAdmissionPolicy or",
        ),
        (
            vec![other(json!({"apiVersion": "v1"}))],
            json!({}),
            "apiVersion: must be admissionregistration.k8s.io/v1",
        ),
        (
            vec![other(json!({"metadata": {"name": "p"}}))],
            json!({}),
            "the files have another of this name",
        ),
        (vec![param, in_namespace], json!({}), "either every param of a kind has one, or none has"),
        (vec![], json!({"files": null}), "policies.files: is required"),
        (vec![], json!({"files": ["absent.yaml"]}), "absent.yaml: No such file"),
        (vec![], exception(json!({"policy": "q"})), "has no bound policy \"q\""),
        (vec![], exception(json!({"reason": null})), "exceptions[0].reason: is required"),
        (vec![], exception(json!({"names": []})), "exceptions[0].names: is empty"),
        (vec![], exception(json!({"kinds": ["services"]})), "must be a kind, such as Service"),
    ] {
        assert_mentions(
            &problems(validate(&[bound(json!({}), json!({})), more_objects].concat(), more)),
            expected,
        );
    }
    assert_mentions(&problems(validate(&[], json!({}))), "holds no object");
    let named =
        merged(creating("", "configmaps"), json!({"resourceNames": vec!["a".repeat(200); 600]}));
    let excluding = bound(json!({}), json!({"matchResources": {"excludeResourceRules": [named]}}));
    assert_mentions(&problems(validate(&excluding, json!({}))), "than a registration can hold");
    assert_mentions(
        &problems(validate(&[policy("p", json!({}))], json!({}))),
        "no policy is bound to any request",
    );
}

#[test]
fn what_does_nothing_or_too_much_is_warned_of() {
    let on = |group, resource| json!({"matchConstraints": {"resourceRules": [creating(group, resource)]}});
    let with_params = json!({"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}});
    let objects = [
        policy("unbound", json!({})),
        binding("orphan", json!({})),
        policy("secrets", on("", "secrets")),
        binding(
            "secrets",
            json!({"matchResources": {"excludeResourceRules": [merged(creating("", "secrets"), json!({"resourceNames": ["one"]}))]}}),
        ),
        binding(
            "optional",
            json!({"policyName": "params", "paramRef": {"name": "absent", "parameterNotFoundAction": "Allow"}}),
        ),
        merged(config_map("other", json!({})), json!({"metadata": {"namespace": "default"}})),
        policy("wide", on("*", "*")),
        binding("wide", json!({})),
        policy("params", with_params),
        binding(
            "params",
            json!({"paramRef": {"name": "absent", "parameterNotFoundAction": "Deny"}}),
        ),
    ];
    // As `kubectl get -o yaml` prints them.
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let output = validate(&[list], json!({}));
    let printed = output.stderr.clone() + &output.success();
    for expected in [
        r#"policy "unbound" does nothing: it has no binding"#,
        r#"binding "orphan" does nothing: the files have no policy "orphan""#,
        r#"of policy "secrets" has Secrets sent out of the cluster"#,
        r#"of policy "wide" does not hold for webhook configurations"#,
        r#"of policy "wide" does not hold for nodes or leases"#,
        r#""optional" of policy "params" skips every request that it is for: no param is found"#,
        r#"of policy "params" refuses every request that it is for: no params found"#,
    ] {
        assert_mentions(&printed, expected);
    }
    assert!(!printed.contains(r#""secrets" does not hold"#));
}
