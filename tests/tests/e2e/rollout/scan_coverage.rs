//! `ravelin scan` looks everywhere, and says what it could not read or had to assume.

use harness::generate;
use harness::process::Output;

use super::*;

fn create(cluster: &Cluster, namespace: &str, object: &Value) {
    cluster.api().post(&harness::api::collection_of(namespace, object), object).success();
}

fn scan(cluster: &Cluster, namespace: &str, flags: &[&str]) -> Output {
    cli::run_on(cluster.admin_kubeconfig(), &[&["scan", "-n", namespace], flags].concat())
}

fn row(cluster: &Cluster, namespace: &str, flags: &[&str]) -> Value {
    let report = scan(cluster, namespace, &[flags, &["-o", "json"]].concat()).stdout;
    report.parse::<Value>().expect("the report is JSON")["namespaces"][0].take()
}

fn floor_everywhere() -> std::path::PathBuf {
    pod_security_config(json!({"floors": [{"namespaces": ["*"], "enforce": "baseline"}]}))
}

fn crd(kind: &str, spec: Value) -> Value {
    let (plural, schema) =
        (harness::api::plural(kind), json!({"type": "object", "properties": {"spec": spec}}));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.example.com")},
        "spec": {
            "group": "example.com", "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

#[test]
fn it_finds_templates_in_custom_kinds_and_is_incomplete_where_it_may_not_list() {
    let cluster = &Cluster::start();
    let crds = [
        crd("ScaledJob", json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})),
        crd("Route", json!({"type": "object", "properties": {"host": {"type": "string"}}})),
    ];
    cluster.install_crds(&scratch::file("crds.yaml", documents(&crds)));
    harness::wait::until("the schemas are published", || {
        cluster.api().get("/openapi/v3/apis/example.com/v1").body.contains("com.example.v1.Route")
    });
    let namespace = cluster.namespace(&[]);
    let template = json!({"spec": generate::privileged_pod("a")["spec"]});
    let object = |name, spec| json!({"apiVersion": "example.com/v1", "kind": "ScaledJob", "metadata": {"name": name}, "spec": spec});
    create(cluster, &namespace, &object("worker", json!({"job": {"template": template}})));
    create(cluster, &namespace, &object("sidecar", json!({"containers": [{"image": "a"}]})));
    // Its controller may have made the template up, and none of its pods runs.
    let owner = json!({"apiVersion": "example.com/v1", "kind": "Backup", "name": "db", "uid": "1", "controller": true});
    let job = generate::workload("Job", &generate::privileged_pod("dump"));
    create(cluster, &namespace, &merged(job, json!({"metadata": {"ownerReferences": [owner]}})));

    let found = row(cluster, &namespace, &[]);
    let owners: Vec<_> = list(&found["blockers"]).iter().map(|it| text(&it["owner"])).collect();
    assert_eq!(owners, ["Backup/db", "ScaledJob/worker"]);
    assert_eq!(found["judgedInPart"], json!(["ScaledJob/sidecar"]));
    assert_eq!((&found["passes"], &found["complete"]), (&json!("privileged"), &json!(true)));

    let step = json!({"securityContext": {"privileged": true}});
    create(cluster, "default", &object("unnamed", json!({"steps": [step]})));
    create(cluster, "default", &object("opaque", json!({"script": "true"})));
    assert_mentions(&scan(cluster, "default", &[]).success(), "show no pod template");
    let exceptions = scan(cluster, "default", &["--exceptions"]).success();
    let config = scratch::file(
        "ravelin.yaml",
        format!("apiVersion: ravelin/v1\nkind: Configuration\n{exceptions}"),
    );
    assert_eq!(
        row(cluster, "default", &["--config", scratch::text(&config)])["passes"],
        "restricted"
    );

    let user = cluster.user("scanner");
    cluster.grant(
        &user,
        &json!([{"apiGroups": ["", "apps"], "resources": ["*"], "verbs": ["get", "list"]}]),
    );
    let limited = |flags: &[&str]| {
        let output =
            cli::run_on(&cluster.kubeconfig(&user), &[&["scan", "-n", &namespace], flags].concat());
        let report = output.stdout.clone();
        assert_mentions(&output.failure(1), "the scan is incomplete: cannot read cronjobs");
        report
    };
    let report: Value = limited(&["-o", "json"]).parse().unwrap();
    let unread =
        list(&report["unread"]).iter().map(|it| text(it).split([' ', ':']).nth(2).unwrap());
    assert_eq!(Vec::from_iter(unread), ["cronjobs", "jobs", "scaledjobs.example.com"]);
    assert_eq!([&report["complete"], &report["namespaces"][0]["complete"]], [false, false]);
    assert_mentions(&limited(&[]), "restricted (incomplete)");
    assert!(limited(&["--exceptions"]).starts_with("# Incomplete: cannot read cronjobs"));
}

#[test]
fn a_debugging_container_is_named_until_it_ends_and_gets_no_exception() {
    let cluster = shared_cluster();
    let (namespace, config) = (cluster.namespace(&[]), floor_everywhere());
    let flags = ["--config", scratch::text(&config), "--level", "baseline"];
    create(cluster, &namespace, &generate::baseline_pod("web"));
    let pod = format!("/api/v1/namespaces/{namespace}/pods/web");
    let debugger =
        json!({"name": "debugger", "image": "a", "securityContext": {"privileged": true}});
    let patch = json!({"spec": {"ephemeralContainers": [debugger]}});
    cluster.api().patch_strategically(&format!("{pod}/ephemeralcontainers"), &patch).success();

    let output = scan(cluster, &namespace, &flags);
    assert_mentions(&output.stdout, "debugging containers of Pod/web");
    assert_mentions(&output.stdout, r#"privileged (container "debugger" must not set"#);
    assert!(!output.stdout.contains("next pods"), "{}", output.stdout);
    output.failure(1);
    let exceptions = scan(cluster, &namespace, &[&flags[..], &["--exceptions"]].concat()).success();
    assert!(!exceptions.contains("allow:"), "{exceptions}");

    let ended = json!({"name": "debugger", "state": {"terminated": {"exitCode": 0}}});
    let status = json!({"status": {"ephemeralContainerStatuses": [ended]}});
    cluster.api().patch(&format!("{pod}/status"), &status).success();
    assert!(!scan(cluster, &namespace, &flags).success().contains("debug"));
}

#[test]
fn an_object_that_cannot_be_read_is_named_and_the_scan_goes_on() {
    let cluster = &Cluster::start();
    let namespace = cluster.namespace(&[]);
    let mut wide = generate::baseline_pod("wide");
    wide["spec"]["volumes"] = (0..10_001).map(|n| json!({"name": format!("v{n}")})).collect();
    let mut deep = generate::workload("Deployment", &generate::baseline_pod("deep"));
    let fields = (0..130).fold(json!({}), |inner, _| json!({"f:a": inner}));
    deep["metadata"]["managedFields"] = json!([{
        "manager": "odd", "operation": "Apply", "apiVersion": "apps/v1", "fieldsType": "FieldsV1", "fieldsV1": fields,
    }]);
    for object in [generate::workload("Deployment", &wide), deep, generate::privileged_pod("web")] {
        let path = harness::api::collection_of(&namespace, &object);
        assert_eq!(cluster.api().post(&path, &object).status, 201);
    }
    let output = scan(cluster, &namespace, &[]);
    for name in ["deep", "wide"] {
        assert_mentions(
            &output.stdout,
            &format!("incomplete: cannot read Deployment/{name} in {namespace}: "),
        );
    }
    assert_mentions(&output.stdout, "  Pod/web (1 pod)\n");
    output.failure(1);
}

#[test]
fn it_says_what_passes_only_with_help_and_which_exceptions_have_expired() {
    let cluster = shared_cluster();
    let [excused, fixed, exempt] = [(); 3].map(|()| cluster.namespace(&[]));
    let config = pod_security_config(json!({
        "exemptions": {"namespaces": [exempt]},
        "fix": {"namespaces": [fixed], "runAsNonRoot": true},
        "exceptions": [
            {"namespaces": [excused], "check": "privileged", "reason": "agent"},
            {"namespaces": ["gone"], "check": "privileged", "reason": "old", "expires": "2025-01-01"},
        ],
    }));
    let flags = ["--config", scratch::text(&config)];
    create(cluster, &excused, &generate::privileged_pod("agent"));
    create(cluster, &fixed, &generate::baseline_pod("web"));
    create(cluster, &fixed, &generate::restricted_pod("tidy"));

    let report = scan(cluster, &excused, &flags).success();
    assert_mentions(&report, "baseline (by exception)");
    assert_mentions(
        &report,
        "passes baseline only with help\n  Pod/agent: exceptions[0] (privileged: agent)",
    );
    assert_mentions(&report, "expired: podSecurity.exceptions[1] (privileged: old) on 2025-01-01");
    let relief = json!([{"owner": "Pod/web", "exceptions": [], "fix": true, "exemption": false}]);
    assert_eq!(row(cluster, &fixed, &flags)["passesOnlyBy"], relief);
    assert_eq!(row(cluster, &exempt, &flags)["passes"], Value::Null);
}

#[test]
fn what_is_in_force_is_read_from_the_registration_or_marked_as_assumed() {
    let cluster = &Cluster::start();
    let (namespace, config) = (cluster.namespace(&[]), floor_everywhere());
    let flags = ["--config", scratch::text(&config)];
    let in_force = |namespace: &str, flags: &[&str]| {
        let row = row(cluster, namespace, flags);
        format!("{} {} {}", text(&row["enforced"]), text(&row["enforcement"]), row["failsEnforced"])
    };
    for namespace in [&namespace, "kube-system"] {
        create(cluster, namespace, &generate::privileged_pod("agent"));
    }
    assert_eq!(in_force(&namespace, &flags), "baseline:latest assumed true");

    let _server = guard(cluster, &config);
    assert_eq!(in_force(&namespace, &flags), "baseline:latest registered true");
    assert_eq!(in_force("kube-system", &flags), "privileged:latest leftOut false");
    assert_eq!(in_force(&namespace, &[]), "privileged:latest assumed false");
    assert_mentions(&scan(cluster, &namespace, &[]).success(), "pass --config");

    cli::run_on(cluster.admin_kubeconfig(), &["suspend"]).success();
    assert_eq!(in_force(&namespace, &flags), "baseline:latest suspended true");
    assert_mentions(&scan(cluster, &namespace, &flags).stdout, "are refused once it is in force");
}

#[test]
fn the_fix_counts_only_where_the_cluster_calls_it() {
    let cluster = &Cluster::start();
    let config = pod_security_config(json!({"fix": {"namespaces": ["*"], "runAsNonRoot": true}}));
    let passes =
        |namespace| row(cluster, namespace, &["--config", scratch::text(&config)])["passes"].take();
    for namespace in ["default", "kube-system"] {
        create(
            cluster,
            namespace,
            &generate::workload("Deployment", &generate::baseline_pod("web")),
        );
    }
    let _server = guard(cluster, &config);
    assert_eq!(["default", "kube-system"].map(passes), ["restricted", "baseline"]);
    cluster.api().delete(&format!("{MUTATING}/ravelin-pod-security-fix")).success();
    assert_eq!(passes("default"), "baseline");
}
