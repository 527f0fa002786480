//! Chains of mutating hooks that take more than a plain entry, behind a real apiserver.

use harness::generate;
use harness::webhooks::{Call, Webhooks, configuration, dispatch_section, rule};
use serde_json::{Value, json};

use super::{cluster, config, config_map, deploy, paths, replace_webhooks, section, with};

const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps?dryRun=All";

#[test]
fn two_configurations_may_have_hooks_of_one_name() {
    let (cluster, webhooks) = (cluster(), Webhooks::start(Call::allow));
    let hooks = |stage, name: &str, policy| {
        let fields = json!({"name": "same.example.com", "matchPolicy": policy});
        configuration(stage, name, &[with(webhooks.entry(name), fields)])
    };
    let section = dispatch_section(&[
        hooks("Mutating", "second", "Exact"),
        hooks("Mutating", "first", "Exact"),
        hooks("Validating", "exact", "Exact"),
        hooks("Validating", "equivalent", "Equivalent"),
    ]);
    let _server = deploy(&cluster, &config(&section));
    cluster.api().post(CONFIG_MAPS, &config_map("settings")).success();
    let mut calls = webhooks.take_calls();
    calls[2..].sort_by_key(|call| call.path.clone());
    assert_eq!(paths(&calls), "first second equivalent exact");
}

#[test]
fn each_hook_is_called_in_its_own_version() {
    let (cluster, webhooks) = (cluster(), Webhooks::start(Call::allow));
    let hook = |name, version: &str| {
        let rule = rule(&["CREATE"], "autoscaling", &["horizontalpodautoscalers"]);
        let rule = with(rule, json!({"apiVersions": [version]}));
        with(webhooks.entry(name), json!({"rules": [rule]}))
    };
    let hooks = [hook("old", "v1"), hook("all", "*"), hook("new", "v2")];
    let _server = deploy(&cluster, &config(&section(&hooks, &hooks)));
    for version in ["v1", "v2"] {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
        let spec = json!({"scaleTargetRef": target, "maxReplicas": 2});
        let path = format!(
            "/apis/autoscaling/{version}/namespaces/default/horizontalpodautoscalers?dryRun=All"
        );
        cluster.api().post(&path, &json!({"metadata": {"name": "web"}, "spec": spec})).success();

        let mut calls = webhooks.take_calls();
        calls[3..].sort_by_key(|call| call.path.clone());
        assert_eq!(paths(&calls), "old all new all new old");
        let versions: Vec<_> =
            calls.iter().map(|it| it.request()["object"]["apiVersion"].clone()).collect();
        let expected =
            ["v1", version, "v2", version, "v2", "v1"].map(|it| format!("autoscaling/{it}"));
        assert_eq!(Value::from(versions), json!(expected));
    }
}

#[test]
fn two_hundred_hooks_with_selectors_and_conditions_of_their_own_are_registered() {
    let (cluster, webhooks) = (cluster(), Webhooks::start(Call::allow));
    let hook = |index: usize| {
        let rules = [
            rule(&["CREATE"], "", &["configmaps"]),
            rule(&["*"], &format!("g{index}.example.com"), &["*"]),
        ];
        let fields = json!({
            "rules": rules,
            "objectSelector": {"matchLabels": {"example.com/team": format!("t{index}")}},
            "matchConditions": [{"name": "named", "expression": format!("request.name != 'not-{index}'")}],
        });
        with(webhooks.entry(&format!("h{index}")), fields)
    };
    // With 120 hooks the combined condition is nearly as long as an apiserver allows.
    for count in [200, 120] {
        let hooks: Vec<_> = (0..count).map(hook).collect();
        let _server = deploy(&cluster, &config(&section(&[], &hooks)));
        for (name, called) in [("settings", "h17"), ("not-17", "")] {
            let mut object = config_map(name);
            object["metadata"]["labels"] = json!({"example.com/team": "t17"});
            cluster.api().post(CONFIG_MAPS, &object).success();
            assert_eq!(paths(&webhooks.take_calls()), called);
        }
    }
}

#[test]
fn a_hook_sees_the_defaults_of_what_an_earlier_one_added() {
    let webhooks = Webhooks::start(|call| {
        let sidecar =
            json!({"name": "sidecar", "image": "sidecar", "ports": [{"containerPort": 1}]});
        call.patch(&match call.path.as_str() {
            "sidecar" => json!([{"op": "add", "path": "/spec/containers/-", "value": sidecar}]),
            "limits" => json!([{"op": "add", "path": "/spec/containers/1/resources/limits", "value": {"cpu": "1"}}]),
            _ => json!([{"op": "add", "path": "/spec/containers/1/workingDir", "value": "/"}]),
        })
    });
    let hook =
        |name| with(webhooks.entry(name), json!({"rules": [rule(&["CREATE"], "", &["pods"])]}));
    let hooks = [configuration("Mutating", "pods", &["sidecar", "limits", "folder"].map(hook))];
    let cluster = cluster();
    let specs = || {
        let pods = "/api/v1/namespaces/default/pods?dryRun=All";
        let stored = cluster.api().post(pods, &generate::baseline_pod("web")).success();
        let seen = webhooks.take_calls().into_iter().map(|call| call.request()["object"].clone());
        seen.chain([stored]).map(|pod| pod["spec"].clone()).collect::<Vec<_>>()
    };
    replace_webhooks(&cluster, &hooks);
    let expected = specs();
    assert_eq!(expected[2]["containers"][1]["resources"]["requests"], json!({"cpu": "1"}));
    replace_webhooks(&cluster, &[]);
    let _server = deploy(&cluster, &config(&dispatch_section(&hooks)));
    assert_eq!(specs(), expected);
}
