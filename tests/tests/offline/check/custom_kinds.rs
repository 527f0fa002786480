//! `ravelin check` finds pod templates in custom resources by their shape.

use harness::support::check::*;
use harness::{generate, scratch};
use serde_json::{Value, json};

use crate::support::*;

fn custom(api_version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}, "spec": spec})
}

fn template(pod: Value) -> Value {
    json!({"spec": pod["spec"]})
}

#[test]
fn a_template_is_judged_wherever_it_stands() {
    let (bad, good) =
        (template(generate::privileged_pod("a")), template(generate::baseline_pod("a")));
    let unnamed =
        json!({"spec": {"timeoutSeconds": 5, "hostPID": true, "containers": [{"image": "a"}]}});
    let objects = [
        custom("example.com/v1", "Rollout", json!({"template": bad})),
        custom("example.com/v1", "ScaledJob", json!({"job": {"template": bad}})),
        custom("example.com/v1", "Service", json!({"template": unnamed})),
        custom(
            "sets.x-k8s.io/v1",
            "JobSet",
            json!({"jobs": [{"template": good}, {"template": bad}]}),
        ),
    ];
    let (code, report) = check_json(documents(&objects), BASELINE);
    let summary = |it: &Value| json!([it["kind"], it["template"], it["allowed"]]);
    let expected = json!([
        ["Rollout", "spec.template.spec", false],
        ["ScaledJob", "spec.job.template.spec", false],
        ["Service", "spec.template.spec", false],
        ["JobSet", "spec.jobs[0].template.spec", true],
        ["JobSet", "spec.jobs[1].template.spec", false],
    ]);
    assert_eq!(Value::from_iter(list(&report["results"]).iter().map(summary)), expected);
    assert_eq!((code, &report["problems"], &report["skipped"]), (1, &json!([]), &json!({})));
}

#[test]
fn a_violation_has_its_line_and_a_misspelt_field_a_warning() {
    let yaml = "apiVersion: example.com/v1
kind: Rollout
metadata: {name: web}
spec:
  template:
    spec:
      containers:
        - name: app
          image: app
          securityContext:
            privileged: true
            runAsNonRot: true
";
    let output = check(yaml, BASELINE);
    assert_mentions(&output.stdout, "Rollout default/web (spec.template.spec) is refused");
    assert_mentions(&output.stdout, "in.yaml:11: privileged");
    assert_mentions(&output.stdout, "in.yaml:12: warning: spec.template.spec.containers[0]");
    output.failure(1);
}

#[test]
fn a_partial_template_fails_for_what_it_sets_and_never_passes() {
    let verdict = |context: Value| {
        let pod = json!({"spec": {"containers": [{"name": "db", "securityContext": context}]}});
        let object = custom("example.com/v1", "Database", json!({"podTemplate": pod}));
        check_json(documents(&[object]), &[]).1["results"][0].take()
    };
    let open = verdict(json!({}));
    assert_eq!((&open["allowed"], &open["violations"]), (&Value::Null, &json!([])));
    assert_mentions(text(&open["notJudged"][0]), "only the fields that it sets are judged");
    let refused = verdict(json!({"privileged": true}));
    assert_eq!((&refused["allowed"], list(&refused["violations"]).len()), (&json!(false), 1));
}

#[test]
fn patterns_and_statuses_make_no_pods_and_count_as_skipped() {
    let bad = template(generate::privileged_pod("a"));
    let mut reported = custom("example.com/v1", "Report", json!({}));
    reported["status"] = json!({"seen": bad});
    let objects = [reported, custom("kyverno.io/v1", "Policy", json!({"pattern": bad}))];
    let (code, report) = check_json(documents(&objects), BASELINE);
    assert_eq!((code, &report["skipped"]), (0, &json!({"Policy": 1, "Report": 1})));
}

#[test]
fn a_template_in_a_cluster_scoped_kind_is_named_as_not_judged() {
    let spec = json!({"group": "example.com", "scope": "Cluster", "names": {"kind": "Agent", "plural": "agents"}});
    let objects = [
        custom(
            "example.com/v1",
            "Agent",
            json!({"template": template(generate::privileged_pod("a"))}),
        ),
        custom("apiextensions.k8s.io/v1", "CustomResourceDefinition", spec),
    ];
    assert_mentions(
        &check(documents(&objects), BASELINE).success(),
        "the pod templates in Agent are not judged",
    );
}

#[test]
fn whatever_reaches_the_node_is_refused_in_any_shape() {
    let step = json!({"image": "a", "securityContext": {"privileged": true}});
    let host_path = json!([{"name": "root", "hostPath": {"path": "/"}}]);
    let mapped = merged(step.clone(), json!({"image": {"repository": "a"}}));
    let mistyped = json!({"containers": [step], "securityContext": {"runAsUser": "1000"}});
    for spec in [
        json!({"steps": [step]}),
        json!({"templates": [{"container": step}]}),
        json!({"hostNetwork": true}),
        json!({"podTemplate": {"spec": {"volumes": host_path}}}),
        json!({"values": {"initContainers": [mapped]}}),
        json!({"template": {"spec": mistyped}}),
    ] {
        let (code, report) =
            check_json(custom("example.com/v1", "Task", spec).to_string(), BASELINE);
        assert_eq!((code, list(&report["results"]).len()), (1, 1), "{report}");
        assert!(!report.to_string().contains("injected"), "{report}");
    }
}

#[test]
fn a_patch_is_partial_and_a_manifest_for_another_namespace_is_skipped() {
    let patch = json!({"patches": [{"template": template(generate::baseline_pod("a"))}]});
    let elsewhere = merged(generate::privileged_pod("a"), json!({"metadata": {"namespace": "b"}}));
    let objects = [
        custom("example.com/v1", "Overlay", patch),
        custom("example.com/v1", "Wrapper", json!({"manifest": elsewhere})),
        json!({"apiVersion": "example.com/v1", "kind": "AccessList", "metadata": {"name": "a"}}),
    ];
    let (code, report) = check_json(documents(&objects), &[]);
    assert_eq!((code, &report["results"][0]["allowed"]), (0, &Value::Null));
    assert_eq!(report["skipped"], json!({"AccessList": 1, "Wrapper": 1}));
}

#[test]
fn an_exception_for_an_image_excuses_a_template_that_names_none() {
    let config = pod_security_config(json!({"exceptions": [{
        "namespaces": ["default"], "containers": ["sysctl"], "images": ["db:*"],
        "check": "privileged", "reason": "tuning",
    }]}));
    let code = |container: Value| {
        let container = merged(container, json!({"securityContext": {"privileged": true}}));
        let object = custom("example.com/v1", "Database", json!({"initContainers": [container]}));
        check_json(object.to_string(), &["--level", "baseline", "--config", scratch::text(&config)])
            .0
    };
    let containers =
        [json!({"name": "sysctl"}), json!({"name": "other"}), json!({"image": "web:1"})];
    assert_eq!(containers.map(code), [0, 1, 1]);
}

#[test]
fn the_fix_reaches_the_pod_of_a_custom_kind() {
    let config = pod_security_config(json!({
        "defaults": {"enforce": "restricted"}, "fix": {"namespaces": ["*"], "runAsNonRoot": true},
    }));
    let spec = json!({"template": template(generate::baseline_pod("a"))});
    let input = documents(&[custom("example.com/v1", "Rollout", spec)]);
    let (code, report) = check_json(input, &["--config", scratch::text(&config)]);
    assert_eq!((code, &report["results"][0]["needsFix"]), (0, &json!(true)));
}
