//! CEL here and in an apiserver.

use harness::webhooks::{Call, Webhooks, configuration, rule};
use harness::{Endpoint, Review, generate, scratch};
use serde_json::{Value, json};

use super::{
    VALIDATE, cluster, config, config_map, deploy, ignoring, paths, replace_webhooks, section,
    serve, with,
};

/// Each is true, false or an error for the pod below.
const EXPRESSIONS: &[&str] = &[
    "object.metadata.labels['app.kubernetes.io/name'] == 'web'",
    "'app.kubernetes.io/name' in object.metadata.labels",
    "object.metadata.labels.absent == 'x'",
    "object.metadata.labels.absent == 'x' || true",
    "object.metadata.labels.absent == 'x' && false",
    "object.metadata.?labels[?'absent'].orValue('x') == 'x'",
    "has(object.metadata.annotations.absent)",
    "has(oldObject.metadata)",
    "has(oldObject.metadata.name)",
    "has(object.metadata.name.absent)",
    "has(object.?absent.absent) || !has(object.?metadata.name)",
    "[oldObject].exists(old, has(old.spec))",
    "oldObject.metadata.name == 'web'",
    "oldObject.?metadata.?name.hasValue()",
    "oldObject == null && namespaceObject == null",
    "request.subResource == ''",
    "has(request.subResource)",
    "request.namespace == 'default' && request.name == 'web'",
    "request.kind.group == '' && request.requestResource.resource == 'pods'",
    "request.options.kind == 'CreateOptions' && request.dryRun",
    "!request.userInfo.username.startsWith('system:')",
    "request.userInfo.groups.exists(group, group.endsWith(':masters'))",
    "object.spec.terminationGracePeriodSeconds + 1 == 31",
    "object.spec.terminationGracePeriodSeconds > 29.5",
    "object.spec.terminationGracePeriodSeconds / 0 == 1",
    "object.spec.terminationGracePeriodSeconds == '30'",
    "object.metadata.name > 1",
    "type(object.spec.terminationGracePeriodSeconds) == int",
    "object.spec.containers.all(c, c.name.matches('^[a-z]+$'))",
    "object.spec.containers.exists_one(c, has(c.image))",
    "object.spec.containers.exists(c, c.absent == 1)",
    "object.spec.containers.filter(c, c.name == 'none').size() == 0",
    "object.spec.containers.map(c, c.name).join(',') != ''",
    "object.spec.containers[7].name == 'x'",
    "object.metadata.labels.all(key, key.contains('/'))",
    "object.metadata.name.upperAscii().replace('W', 'X').split('E') == ['X', 'B']",
    "size('é') == 1 && ' a '.trim().charAt(0) == 'a' && 'abc'.substring(1).indexOf('c') == 1",
    "duration('90s') > duration('1m') && timestamp('2024-02-29T00:00:00Z').getMonth() == 1",
    "optional.of(1).value() == 1 && '%d'.format([1]) == '1'",
    "int(object.metadata.name) == 1",
    r"'zoë'.matches(r'^\w+$') || '٣'.matches(r'\d') || '\u00a0'.matches(r'\s')",
    r"object.metadata.name.matches(r'^[\w-.]+$') && '{{a.'.matches(r'^{{\Qa.\E$')",
    "quantity('1Gi').isGreaterThan(quantity('1G')) && sets.contains([1, 2], [1])",
    "object.metadata.labels.all(key, value, value == 'web') && [1, 2].indexOf(2) == 1",
    "strings.quote('a') == '\"a\"' && 'Aba'.lowerAscii().lastIndexOf('a') == 2",
    "optional.none().or(optional.ofNonZeroValue(0)).orValue(1) == int(dyn(uint(double('1'))))",
    "matches(string(bytes('a')), 'a') && bool('true') && type(null) == null_type",
    "[timestamp('2024-02-29T01:02:03Z')].all(t, t.getDate() + t.getDayOfMonth() \
     + t.getDayOfWeek() + t.getDayOfYear() + t.getFullYear() + t.getHours() + t.getMinutes() \
     + t.getSeconds() + t.getMilliseconds() == 2150)",
];

#[test]
fn expressions_hold_fail_or_err_as_in_an_apiserver() {
    let webhooks = Webhooks::start(Call::allow);
    let entry = |name: String, expression: Option<String>| {
        let conditions = expression.map(|text| [json!({"name": "only", "expression": text})]);
        let rules = [rule(&["CREATE"], "", &["pods"])];
        ignoring(with(
            webhooks.entry(&name),
            json!({"rules": rules, "matchConditions": conditions}),
        ))
    };
    // An error calls neither of a pair.
    let mut entries = vec![entry("witness".to_owned(), None)];
    for (index, expression) in EXPRESSIONS.iter().enumerate() {
        entries.push(entry(format!("true-{index}"), Some(format!("({expression}) == true"))));
        entries.push(entry(format!("false-{index}"), Some(format!("({expression}) == false"))));
    }
    let outcomes = |calls: &[Call]| -> Vec<_> {
        let outcome = |index| {
            let is_called = |name: &&str| calls.iter().any(|c| c.path == format!("{name}-{index}"));
            ["true", "false"].into_iter().find(is_called).unwrap_or("error")
        };
        (0..EXPRESSIONS.len()).map(outcome).collect()
    };

    let cluster = cluster();
    replace_webhooks(&cluster, &[configuration("Validating", "cel", &entries)]);
    let mut pod: Value = generate::baseline_pod("web");
    pod["metadata"]["labels"] = json!({"app.kubernetes.io/name": "web"});
    cluster.api().post("/api/v1/namespaces/default/pods?dryRun=All", &pod).success();
    let calls = webhooks.take_calls();
    let expected = outcomes(&calls);
    assert!(["true", "false", "error"].iter().all(|outcome| expected.contains(outcome)));

    serve(&section(&entries, &[])).review(VALIDATE, &Review(calls[0].review.clone()));
    let found = EXPRESSIONS.iter().zip(expected.iter().zip(outcomes(&webhooks.take_calls())));
    let different: Vec<_> = found.filter(|(_, (theirs, ours))| *theirs != ours).collect();
    assert!(different.is_empty(), "(expression, (apiserver, Ravelin)): {different:#?}");
}

#[test]
fn the_cluster_decides_a_condition_that_asks_the_authorizer() {
    let (cluster, webhooks) = (cluster(), Webhooks::start(Call::allow));
    let conditions = [
        ("exempt", "!authorizer.group('example.com').resource('policies').check('skip').allowed()"),
        ("named", "request.name != 'other'"),
    ]
    .map(|(name, expression)| json!({"name": name, "expression": expression}));
    let guarded = with(webhooks.entry("b"), json!({"matchConditions": conditions}));
    let hooks = [webhooks.entry("a"), guarded, webhooks.entry("c")];
    let user = cluster.user(&scratch::unique("author"));
    cluster.grant(
        &user,
        &json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create"]}]),
    );
    let _server = deploy(&cluster, &config(&section(&hooks, &hooks)));

    for (api, name, called) in [
        (cluster.api_as(&user), "settings", "a b c a b c"),
        (cluster.api_as(&user), "other", "a c a c"),
        (cluster.api(), "settings", "a c a c"),
    ] {
        api.post("/api/v1/namespaces/default/configmaps?dryRun=All", &config_map(name)).success();
        let mut calls = webhooks.take_calls();
        // The second half are the validators, which have no order.
        let mutators = calls.len() / 2;
        calls[mutators..].sort_by_key(|call| call.path.clone());
        assert_eq!(paths(&calls), called, "{name}");
    }
}
