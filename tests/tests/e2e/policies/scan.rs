//! `ravelin scan` runs the policies on stored objects.

use harness::support::check::list;
use harness::support::policies::{binding, config_map, creating, policies_config, policy};
use harness::{cli, generate, scratch};
use serde_json::{Value, json};

use crate::support::{assert_mentions, merged, shared_cluster, text};

#[test]
fn scan_lists_every_failure_by_owner_and_says_what_it_could_not_judge() {
    let cluster = shared_cluster();
    let namespace = cluster.namespace(&[("tier", "gold")]);
    let create = |root: &str, resource: &str, object: Value| {
        cluster.api().post(&format!("{root}/namespaces/{namespace}/{resource}"), &object).success()
    };
    create("/api/v1", "configmaps", config_map("bad", json!({})));
    create("/api/v1", "configmaps", config_map("excused", json!({})));
    let owner = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "1", "controller": true});
    for name in ["agent-a", "agent-b"] {
        create(
            "/api/v1",
            "pods",
            merged(generate::baseline_pod(name), json!({"metadata": {"ownerReferences": [owner]}})),
        );
    }
    let spec = json!({"scaleTargetRef": {"kind": "Deployment", "apiVersion": "apps/v1", "name": "web"}, "maxReplicas": 2});
    create(
        "/apis/autoscaling/v2",
        "horizontalpodautoscalers",
        json!({"metadata": {"name": "web"}, "spec": spec}),
    );

    let failing = |group, resource, message: &str| {
        let validation = json!({"expression": "false", "messageExpression": message});
        json!({"matchConstraints": {"resourceRules": [creating(group, resource)]}, "validations": [validation]})
    };
    let policies = [
        ("tier", failing("", "configmaps", "namespaceObject.metadata.labels.tier")),
        ("defaulted", failing("", "pods", "string(object.spec.restartPolicy)")),
        (
            "converted",
            failing("autoscaling", "horizontalpodautoscalers", "string(object.apiVersion)"),
        ),
        ("user", json!({"validations": [{"expression": "request.userInfo.username != ''"}]})),
    ];
    let objects =
        policies.map(|(name, spec)| [policy(name, spec), binding(name, json!({}))]).concat();
    let exception =
        json!({"policy": "tier", "namespaces": ["*"], "names": ["excused"], "reason": "why"});
    let config = policies_config(&objects, json!({"exceptions": [exception]}));
    let flags = ["scan", "--config", scratch::text(&config), "-n", &namespace];

    let scan = cli::run_on(cluster.admin_kubeconfig(), &[&flags[..], &["-o", "json"]].concat());
    let report: Value = serde_json::from_str(&scan.stdout).expect("it is JSON");
    let row = |it: &Value| ["owner", "effect", "message"].map(|key| text(&it[key]).to_owned());
    assert_eq!(
        Vec::from_iter(list(&report["objects"]["findings"]).iter().map(row)),
        [
            ["ConfigMap/bad", "refused", "gold"],
            ["ConfigMap/excused", "excused", "policies.exceptions[0] (tier: why)"],
            ["DaemonSet/agent", "refused", "Always"],
            ["HorizontalPodAutoscaler/web", "refused", "autoscaling/v1"],
        ]
    );
    let unknown_user = json!({"policies/user: it reads request.userInfo, and no user is known": 2});
    assert_eq!(report["objects"]["notJudged"], unknown_user);
    assert_mentions(&scan.failure(1), "3 objects would be refused if created again");

    let user = cluster.user(&scratch::unique("pods-only"));
    cluster.grant(&user, &json!([{"apiGroups": [""], "resources": ["pods", "namespaces"], "verbs": ["get", "list"]}]));
    let printed = cli::run_on(&cluster.kubeconfig(&user), &flags).stdout;
    assert_mentions(&printed, "  refused   Always [policies/defaulted]");
    assert_mentions(&printed, "incomplete: cannot read configmaps");
}
