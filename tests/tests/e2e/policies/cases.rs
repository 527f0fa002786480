//! Policies that each show one thing about matching, params, evaluation or actions.

use harness::support::policies::{config_map, creating};
use serde_json::{Value, json};

/// A case's name, and the patches for its policy and its binding.
pub type Case = (&'static str, Value, Value);

fn validating(expressions: &[&str]) -> Value {
    json!({"validations": Value::from_iter(expressions.iter().map(|it| json!({"expression": it})))})
}

/// A validation that fails, and shows the value of `expression`.
fn showing(expression: &str) -> Value {
    json!([{"expression": "false", "messageExpression": format!("'%s'.format([dyn({expression})])")}])
}

fn actions(actions: &[&str]) -> Value {
    json!({"validationActions": actions})
}

pub fn params() -> Vec<Value> {
    let param = |name: &str, namespace: &str| {
        let mut param = config_map(name, json!({"from": format!("{namespace}/{name}")}));
        param["metadata"] =
            json!({"name": name, "namespace": namespace, "labels": {"param": "yes"}});
        param
    };
    let class = json!({
        "apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "param"}, "value": 7,
    });
    vec![param("first", "default"), param("second", "default"), param("first", "gold"), class]
}

#[rustfmt::skip]
pub fn all() -> Vec<Case> {
    let (none, warn) = (json!({}), actions(&["Warn"]));
    let (absent, other) = ("object.data.absent == ''", "object.data.other == ''");
    let rules = |rules: Value| json!({"resourceRules": rules});
    let any = json!({"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"]});
    let with = |mut rule: Value, key: &str, value: Value| {
        rule[key] = value;
        rule
    };
    let conditions = |expressions: &[&str]| {
        let each = expressions.iter().enumerate().map(|(index, it)| json!({"name": format!("c{index}"), "expression": it}));
        json!({"matchConditions": Value::from_iter(each)})
    };
    let (config_maps, classes) = (json!({"apiVersion": "v1", "kind": "ConfigMap"}), json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}));
    let with_params = json!({
        "paramKind": config_maps, "matchConstraints": rules(json!([any])),
        "validations": showing("params == null ? [] : [params.kind, params.data.from]"),
    });
    let with_class = json!({"paramKind": classes, "validations": showing("params.value")});
    let param_ref = |mut reference: Value, action: &str| {
        reference["parameterNotFoundAction"] = json!(action);
        json!({"paramRef": reference, "validationActions": ["Warn"]})
    };
    let message = |expression: &str| json!({"expression": "1 > 2", "message": format!("not {expression:?}"), "messageExpression": expression});
    let annotation = |key: &str, value: &str| json!({"key": key, "valueExpression": value});
    let autoscalers = |version: &str| json!({
        "matchConstraints": rules(json!([with(creating("autoscaling", "horizontalpodautoscalers"), "apiVersions", json!([version]))])),
        "validations": showing("[object.apiVersion, request.kind.version, request.resource.version, request.requestKind.version]"),
    });
    let exactly = |mut spec: Value| {
        spec["matchConstraints"]["matchPolicy"] = json!("Exact");
        spec
    };
    let costly = format!("['{}'.split('')].all(l, l.all(a, l.all(b, a == b)))", "a".repeat(800));
    let tier = |tier: &str| json!({"matchLabels": {"tier": tier}});
    vec![
        ("denies", none.clone(), none.clone()),
        ("passes", validating(&["true"]), none.clone()),
        ("first-wins", json!({"validations": [{"expression": "true"}, {"expression": " 1 > 2 ", "reason": "Forbidden"}, {"expression": "false"}]}), none.clone()),
        ("too-large", json!({"validations": [{"expression": "false", "message": " trimmed ", "reason": "RequestEntityTooLarge"}]}), none.clone()),
        ("error", json!({"validations": [{"expression": format!(" {absent} "), "message": "unused", "reason": "Forbidden"}]}), none.clone()),
        ("error-ignored", with(validating(&[absent, "2 < 1"]), "failurePolicy", json!("Ignore")), none.clone()),
        ("warns", validating(&["false", absent, "false", "1 >\n 2"]), warn.clone()),
        ("messages", json!({"validations": [message("' a '"), message("' '"), message("'a\\nb'"), message("string(object.absent)"), message(&format!("'{}'.replace('a', '{0}')", "a".repeat(72)))]}), warn.clone()),
        ("audits", validating(&["true", "false"]), actions(&["Audit"])),
        ("annotates", json!({"validations": null, "auditAnnotations": [annotation("name", "' ' + string(object.metadata.name)"), annotation("blank", "' '"), annotation("nothing", "null")]}), actions(&["Audit"])),
        ("annotation-errs", json!({"validations": null, "auditAnnotations": [annotation("bad", "string(object.absent)")]}), actions(&["Audit"])),
        ("condition-false", conditions(&[absent, "false"]), none.clone()),
        ("condition-errs", conditions(&[absent, other]), none.clone()),
        ("condition-namespace", conditions(&["namespaceObject == null"]), none.clone()),
        ("variables", json!({"variables": [{"name": "a", "expression": absent}, {"name": "b", "expression": "variables.a"}], "validations": [{"expression": "variables.b || true"}, {"expression": "variables.b == true"}]}), none.clone()),
        ("costly", validating(&[&format!("object.metadata.name != 'plain' || {costly} || true")]), none.clone()),
        ("request", json!({"matchConstraints": rules(json!([any])), "validations": showing("[request.operation, request.?namespace.orValue('-'), request.name, request.userInfo.username, request.options.kind, string(request.dryRun), string(object == null), string(oldObject == null)]")}), none.clone()),
        ("namespace", json!({"matchConstraints": rules(json!([any])), "validations": showing("namespaceObject == null ? [] : [dyn(namespaceObject.metadata.labels), dyn(namespaceObject.status.phase), dyn(has(dyn(namespaceObject).kind)), dyn(has(dyn(namespaceObject.metadata).managedFields))]")}), none.clone()),
        ("namespace-selectors", json!({"matchConstraints": {"resourceRules": [any], "namespaceSelector": tier("gold")}}), json!({"matchResources": {"namespaceSelector": {"matchExpressions": [{"key": "closed", "operator": "DoesNotExist"}]}}})),
        ("selectors-differ", json!({"matchConstraints": {"namespaceSelector": tier("gold")}}), json!({"matchResources": {"namespaceSelector": tier("tin")}})),
        ("names", json!({"matchConstraints": rules(json!([with(any.clone(), "resourceNames", json!(["special"]))]))}), none.clone()),
        ("excluded", json!({"matchConstraints": {"resourceRules": [any], "excludeResourceRules": [with(creating("", "configmaps"), "resourceNames", json!(["special"])), with(any.clone(), "scope", json!("Cluster"))]}}), none.clone()),
        ("binding-narrows", json!({"matchConstraints": rules(json!([any]))}), json!({"matchResources": rules(json!([with(creating("", "*"), "operations", json!(["DELETE", "UPDATE"]))]))})),
        ("cluster-scoped", json!({"matchConstraints": rules(json!([with(any.clone(), "scope", json!("Cluster"))]))}), none.clone()),
        ("version-1", autoscalers("v1"), none.clone()),
        ("version-2", autoscalers("v2"), none.clone()),
        ("version-exact", exactly(autoscalers("v1")), none.clone()),
        ("no-param-ref", with_params.clone(), warn.clone()),
        ("no-param-kind", none.clone(), param_ref(json!({"name": "absent"}), "Deny")),
        ("param-by-name", with_params.clone(), param_ref(json!({"name": "second", "namespace": "default"}), "Deny")),
        ("param-of-namespace", with_params.clone(), param_ref(json!({"name": "second"}), "Deny")),
        ("param-optional", with_params.clone(), param_ref(json!({"name": "second"}), "Allow")),
        ("param-ignored", with(with_params.clone(), "failurePolicy", json!("Ignore")), param_ref(json!({"name": "absent"}), "Deny")),
        ("params-selected", with_params, param_ref(json!({"selector": {"matchLabels": {"param": "yes"}}}), "Deny")),
        ("param-cluster-scoped", with_class.clone(), param_ref(json!({"name": "param"}), "Deny")),
        ("param-misplaced", with_class, param_ref(json!({"name": "param", "namespace": "default"}), "Deny")),
    ]
}
