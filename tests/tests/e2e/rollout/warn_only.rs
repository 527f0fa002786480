//! A rollout under `warnOnly`: what a cluster, the log, the metrics and `scan` show.

use harness::process::json_lines;
use harness::{Endpoint, Environment, Review, generate, wait};

use super::*;

fn with_floor_and_fix(warn_only: bool) -> std::path::PathBuf {
    pod_security_config(json!({
        "warnOnly": warn_only,
        "floors": [{"namespaces": ["*"], "enforce": "restricted"}],
        "fix": {"namespaces": ["*"], "runAsNonRoot": true},
    }))
}

#[test]
fn a_pod_is_stored_as_written_with_warnings_and_an_outage_refuses_none() {
    let cluster = exclusive_cluster();
    let namespace = cluster.namespace(&[]);
    let plain = generate::baseline_pod("web");
    let as_written = dry_run(&cluster, &namespace, &plain).success()["spec"].take();
    let server = guard(&cluster, &with_floor_and_fix(true));
    let mut on_host = plain.clone();
    on_host["spec"]["hostPID"] = json!(true);
    let refusal = wait::for_value("both endpoints are called", || {
        dry_run(&cluster, &namespace, &on_host).warnings().get(4).cloned()
    });
    assert_eq!(
        refusal,
        "would be denied without warnOnly: pods \"web\" is forbidden: violates PodSecurity \
         \"restricted:latest\": host namespaces (hostPID=true); this is the namespace's floor, \
         which no label lowers"
    );

    let created = cluster.api().post(&format!("/api/v1/namespaces/{namespace}/pods"), &plain);
    assert_eq!(created.success()["spec"], as_written);
    let changes = [
        "allowPrivilegeEscalation=false",
        r#"capabilities.drop=["ALL"]"#,
        "runAsNonRoot=true",
        r#"seccompProfile.type="RuntimeDefault""#,
    ];
    let warning = |change| {
        format!(
            r#"without warnOnly, pod-security-fix would set securityContext.{change} in container "app""#
        )
    };
    assert_eq!(created.warnings(), changes.map(warning));

    drop(server);
    dry_run(&cluster, &namespace, &generate::privileged_pod("other")).success();
}

#[test]
fn would_be_refusals_and_exceptions_are_logged_and_counted() {
    let cluster = shared_cluster();
    let [strict, excused] = [(); 2].map(|()| cluster.baseline_namespace());
    let exception = json!({"namespaces": [excused], "check": "privileged", "reason": "a driver"});
    let config = pod_security_config(json!({"warnOnly": true, "exceptions": [exception]}));
    let mislabelled = namespace_object("shop", json!({ENFORCE: "strict"}));
    let cases = [
        (privileged(&strict), json!(["violates baseline:latest: privileged", null])),
        (privileged(&excused), json!([null, "exceptions[0] (privileged: a driver)"])),
        (Review::create(&strict, generate::baseline_pod("web")), json!([null, null])),
        (Review::create("shop", mislabelled), json!(["invalid Pod Security labels", null])),
        (privileged(&strict).with("object", json!([])), json!(["failed to decode object", null])),
    ];
    let send_all = |endpoint: &dyn Endpoint| {
        for (review, expected) in &cases {
            let line = decision(endpoint, review);
            assert_eq!(&json!([line["wouldDeny"], line["exceptions"]]), expected, "{line}");
            assert_eq!(line["verdict"], "allow");
        }
    };

    let environment = Environment::new().kubeconfig(&cluster.reader).config(&config);
    let function = function(&environment.set("RAVELIN_METRICS_NAMESPACE", "Ravelin/test"));
    send_all(&function);
    let mut lines = json_lines(&function.process().stdout());
    lines.retain(|line| line.get("_aws").is_some() && line["cluster"] == "default");
    let values = |name: &str| Vec::from_iter(lines.iter().filter_map(|line| line[name].as_f64()));
    assert_eq!(values("ravelin_would_deny_total"), [1.0, 0.0, 0.0, 1.0, 1.0]);
    assert_eq!(values("ravelin_exception_uses_total"), [1.0]);

    let server = Server::on(&cluster.reader).config(&config).start();
    let assert_totals = |would_deny: u8, uses: u8| {
        let (page, labels) =
            (server.get("/metrics").body, r#"cluster="default",endpoint="pod-security""#);
        assert_mentions(&page, &format!("ravelin_would_deny_total{{{labels}}} {would_deny}\n"));
        assert_mentions(&page, &format!("ravelin_exception_uses_total{{{labels}}} {uses}\n"));
    };
    assert_totals(0, 0);
    send_all(&server);
    assert_totals(3, 1);
}

#[test]
fn scan_says_what_would_be_refused_and_what_the_built_in_plugin_refuses_anyway() {
    let cluster = shared_cluster();
    let namespace = cluster.namespace(&[]);
    let create = |pod| {
        let workload = generate::workload("Deployment", &pod);
        cluster.api().post(&harness::api::collection_of(&namespace, &workload), &workload).success()
    };
    let scan = |warn_only, format| {
        let config = with_floor_and_fix(warn_only);
        let flags = ["scan", "-n", &namespace, "-o", format, "--config", scratch::text(&config)];
        cli::run_on(cluster.admin_kubeconfig(), &flags)
    };
    let flags = |warn_only| {
        let report: Value = serde_json::from_str(&scan(warn_only, "json").stdout).unwrap();
        ["warnOnly", "failsEnforced", "failsBuiltin"]
            .map(|key| report["namespaces"][0][key] == true)
    };

    create(generate::baseline_pod("repairable"));
    assert_mentions(
        &scan(true, "text").success(),
        "restricted:latest (floor, warnOnly, assumed)  restricted (by the fix)",
    );

    cluster.label(&namespace, &[(ENFORCE, "restricted")]);
    assert_eq!([flags(true), flags(false)], [[true, false, true], [false; 3]]);
    assert_mentions(&scan(true, "text").stdout, "the built-in plugin enforces despite warnOnly");

    cluster.label(&namespace, &[(ENFORCE, "privileged")]);
    create(generate::privileged_pod("beyond-repair"));
    assert_eq!(flags(true), [true, true, false]);
    let output = scan(true, "text");
    assert_mentions(&output.stdout, "their next pods would be refused without warnOnly");
    assert!(!output.stdout.contains("are refused"), "{}", output.stdout);
    assert_mentions(&output.failure(1), "workloads that fail their level");
}
