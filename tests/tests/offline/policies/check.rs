//! `ravelin check` runs the policies.

use harness::support::check::{check, check_json, documents, list, namespace_object};
use harness::support::policies::{binding, config_map, creating, policies_config, policy};
use harness::{cli, programs, scratch};
use serde_json::{Value, json};

use crate::support::{assert_mentions, merged, text};

fn on(group: &str, resource: &str, expressions: &[&str]) -> Value {
    let validations: Value = expressions.iter().map(|it| json!({"expression": it})).collect();
    json!({"matchConstraints": {"resourceRules": [creating(group, resource)]}, "validations": validations})
}

/// Policies named `p0`, `p1` and so on, each with a binding that denies.
fn bound<const N: usize>(specs: [Value; N]) -> Vec<Value> {
    let named = specs.into_iter().enumerate().map(|(index, spec)| (format!("p{index}"), spec));
    named.flat_map(|(name, spec)| [policy(&name, spec), binding(&name, json!({}))]).collect()
}

fn deployment(spec: Value) -> Value {
    let spec = merged(json!({"containers": [{"name": "app", "image": "app"}]}), spec);
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": {"spec": spec}}})
}

#[test]
fn every_failure_of_a_workload_and_of_its_pod_is_listed_beside_pod_securitys() {
    let examples = programs::repository().join("examples/policies");
    let [config, good, bad] =
        ["ravelin", "good", "bad"].map(|it| examples.join(format!("{it}.yaml")));
    let run = |file, more: &[&str]| {
        cli::run(
            &[&["check", "--config", scratch::text(&config), scratch::text(file)], more].concat(),
        )
    };
    assert_mentions(
        &run(&good, &[]).success(),
        "2 objects checked: 2 allowed, 0 refused; 1 with an exception",
    );

    let report: Value =
        serde_json::from_str(&run(&bad, &["-o", "json", "--level", "restricted"]).stdout).unwrap();
    let violations = list(&report["results"]).iter().flat_map(|it| list(&it["violations"]));
    let checks: Vec<_> = violations.map(|it| text(&it["check"])).collect();
    assert!(checks.contains(&"runAsNonRoot"), "{checks:?}");
    assert_eq!(
        Vec::from_iter(checks.iter().filter_map(|it| it.strip_prefix("policies/"))),
        [
            "required-labels",
            "allowed-registries",
            "no-latest-tag",
            "resource-limits",
            "no-load-balancers"
        ]
    );
    assert_mentions(&run(&bad, &["-o", "sarif"]).stdout, r#""ruleId": "policies/no-latest-tag""#);
}

#[test]
fn a_policy_sees_the_object_with_its_defaults_and_after_the_injectors() {
    let objects = bound([
        on(
            "apps",
            "deployments",
            &["object.spec.replicas == 1 && object.metadata.namespace == 'shop'"],
        ),
        on(
            "",
            "pods",
            &[
                "!has(object.spec.hostNetwork) && object.spec.containers[0].imagePullPolicy == 'Always'",
                "object.metadata.ownerReferences[0].kind == 'ReplicaSet' && request.name.startsWith('web-')",
                "!request.dryRun && object.spec.containers[0].securityContext.capabilities.drop == ['ALL']",
            ],
        ),
        on(
            "rbac.authorization.k8s.io",
            "clusterroles",
            &["!has(request.namespace) && namespaceObject == null"],
        ),
        on("example.com", "widgets", &["true"]),
    ]);
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "a"}});
    let widget =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}});
    let manifests = documents(&[deployment(json!({"hostNetwork": false})), role, widget]);
    let config = policies_config(&objects, json!({}));
    let flags = ["--config", scratch::text(&config), "-n", "shop"];
    assert_mentions(&check(&manifests, &flags).stdout, "no such key: securityContext");

    let fix = json!({"podSecurity": {"fix": {"namespaces": ["shop"]}}});
    scratch::write(
        &config,
        merged(serde_json::from_str(&scratch::read(&config)).unwrap(), fix).to_string(),
    );
    let printed = check(&manifests, &flags).success();
    assert_mentions(&printed, "3 objects checked: 3 allowed");
    assert_mentions(&printed, "note: Widget is judged as it is written, without the defaults");
}

#[test]
fn what_cannot_be_judged_offline_is_never_passed() {
    let selecting =
        json!({"matchConstraints": {"namespaceSelector": {"matchLabels": {"tier": "gold"}}}});
    let mut on_update = on("", "services", &["false"]);
    on_update["matchConstraints"]["resourceRules"][0]["operations"] = json!(["UPDATE"]);
    let objects = bound([
        on("", "configmaps", &["request.userInfo.username != 'x'"]),
        on(
            "",
            "configmaps",
            &["namespaceObject.metadata.labels['kubernetes.io/metadata.name'] == 'default'"],
        ),
        selecting,
        on("", "configmaps", &["request.userInfo.username != 'x' || true"]),
        on("autoscaling", "horizontalpodautoscalers", &["false"]),
        on_update,
    ]);
    let config = policies_config(&objects, json!({}));
    let flags = ["--config", scratch::text(&config)];
    let autoscaler = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "a"}});
    let manifests = documents(&[config_map("a", json!({})), autoscaler]);

    let (_, report) = check_json(&manifests, &flags);
    assert_eq!(report["results"][0].get("allowed"), Some(&Value::Null));
    let no_namespace = "it needs Namespace \"default\", which is not among the inputs";
    let no_user = "policies/p0: it reads request.userInfo, and no user is known";
    assert_eq!(
        report["results"][0]["notJudged"],
        json!([
            no_user,
            format!("policies/p1: {no_namespace}"),
            format!("policies/p2: {no_namespace}")
        ])
    );
    assert_mentions(text(&report["results"][1]["notJudged"][0]), "p4: it is for another version");
    let printed = check(&manifests, &flags).stdout;
    assert_mentions(&printed, "2 objects checked: 0 allowed, 0 refused, 2 not judged in full");
    assert_mentions(&printed, "the rules for UPDATE of services are not tried");
    assert_eq!(
        check(&manifests, &[&flags[..], &["-o", "junit"]].concat())
            .stdout
            .matches("<skipped ")
            .count(),
        2
    );

    let with_namespace =
        manifests + &documents(&[namespace_object("default", json!({"tier": "gold"}))]);
    let (code, report) = check_json(with_namespace, &flags);
    assert_eq!((code, &report["results"][0]["notJudged"]), (1, &json!([no_user])));
    assert_eq!(
        Vec::from_iter(list(&report["results"][0]["violations"]).iter().map(|it| &it["reason"])),
        ["p2"]
    );
}

#[test]
fn what_only_warns_or_audits_is_shown_and_refuses_nothing() {
    let mut objects = bound([json!({})]);
    for action in ["Warn", "Audit"] {
        objects.push(binding(
            &action.to_lowercase(),
            json!({"policyName": "p0", "validationActions": [action]}),
        ));
    }
    let config = policies_config(&objects, json!({"warnOnly": true}));
    let printed =
        check(documents(&[config_map("a", json!({}))]), &["--config", scratch::text(&config)])
            .success();
    for expected in [
        "default/a would be refused without warnOnly",
        "binding 'warn': failed expression",
        "'audit', which only audits",
    ] {
        assert_mentions(&printed, expected);
    }
}

#[test]
fn what_a_controller_or_a_cluster_adds_is_judged_too() {
    let config = policies_config(
        &bound([
            on("apps", "replicasets", &["object.metadata.ownerReferences[0].kind != 'Deployment'"]),
            on("batch", "jobs", &["object.spec.backoffLimit != 6"]),
            on(
                "",
                "pods",
                &[
                    "object.spec.serviceAccountName == 'default' && timestamp(object.metadata.creationTimestamp) > timestamp(0)",
                ],
            ),
            on(
                "",
                "services",
                &["object.spec.clusterIP != 'None' && object.spec.ports.all(p, !has(p.nodePort))"],
            ),
        ]),
        json!({}),
    );
    let job = json!({"spec": deployment(json!({}))["spec"]});
    let cron_job = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "a"}, "spec": {"jobTemplate": job}});
    let service = |kind: &str| json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": {"type": kind, "ports": [{"port": 80}]}});
    let flags = ["--config", scratch::text(&config)];
    let (_, report) = check_json(
        documents(&[deployment(json!({})), cron_job, service("ClusterIP"), service("NodePort")]),
        &flags,
    );
    let failures = |result: &Value| {
        Value::from_iter(list(&result["violations"]).iter().map(|it| {
            assert!(text(&it["detail"]).starts_with("failed expression"), "{it}");
            it["reason"].clone()
        }))
    };
    assert_eq!(
        Value::from_iter(list(&report["results"]).iter().map(failures)),
        json!([["p0"], ["p1"], [], ["p3"]])
    );

    let misspelt =
        check(documents(&[merged(service("NodePort"), json!({"apiVersion": "V1"}))]), &flags);
    assert_mentions(&misspelt.stdout, "error: clusters serve a Service only as apiVersion v1");
}

#[test]
fn a_custom_kind_goes_by_its_crd_and_a_guess_passes_nothing() {
    let mut cluster_scoped = on("example.com", "*", &["false"]);
    cluster_scoped["matchConstraints"]["resourceRules"][0]["scope"] = json!("Cluster");
    let config = policies_config(
        &bound([
            cluster_scoped,
            on("example.com", "podchaos", &["false"]),
            on("example.com", "mice", &["false"]),
        ]),
        json!({}),
    );
    let object = |kind: &str| json!({"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": "a"}});
    let crd = |kind: &str, plural: &str, scope: &str| {
        let spec = json!({"group": "example.com", "names": {"kind": kind, "plural": plural}, "scope": scope});
        json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": plural}, "spec": spec})
    };
    let objects = ["Undefined", "Issuer", "PodChaos", "Mouse"].map(object);
    let crds = [crd("Issuer", "issuers", "Cluster"), crd("Mouse", "mice", "Namespaced")];
    let (_, report) = check_json(
        documents(&[&objects[..], &crds].concat()),
        &["--config", scratch::text(&config)],
    );
    let first_failures =
        list(&report["results"]).iter().map(|it| it["violations"][0]["reason"].clone());
    assert_eq!(Value::from_iter(first_failures), json!([null, "p0", "p1", "p2"]));
    assert_mentions(
        text(&report["results"][0]["notJudged"][0]),
        "p0: it would refuse this if the kind is cluster-scoped",
    );
}
