//! `ravelin scan --all`.

use harness::environment::config_file;
use harness::generate;

use super::*;

#[test]
fn it_covers_every_cluster_with_its_own_settings_and_goes_on_past_a_dead_one() {
    let cluster = shared_cluster();
    let namespace = cluster.namespace(&[]);
    let pods = format!("/api/v1/namespaces/{namespace}/pods");
    cluster.api().post(&pods, &generate::privileged_pod("web")).success();
    let kubeconfig = cluster.kubeconfig_with_dead_context();
    let scan = |clusters: Value, format: &str| {
        let config = config_file(json!({"clusters": clusters}));
        let flags =
            ["scan", "--all", "-n", &namespace, "-o", format, "--config", scratch::text(&config)];
        cli::run_on(&kubeconfig, &flags)
    };
    let lax = json!({"context": "local", "podSecurity": {}});
    let strict = json!({"context": "local", "podSecurity": {"defaults": {"enforce": "baseline"}}});
    let clusters = json!({"dead": {"context": "dead"}, "lax": lax, "strict": strict});

    let output = scan(clusters.clone(), "text");
    assert_mentions(&output.stdout, "Cluster lax\nNAMESPACE");
    assert_mentions(&output.stdout, "dead     nothing was scanned: cannot read namespaces");
    assert_mentions(
        &output.stdout,
        "lax      no problem in 1 namespace, at levels that are assumed",
    );
    assert_mentions(&output.stderr, "] strict: 1 pod in 1 namespace\n");
    assert_mentions(&output.failure(1), "a problem in 2 clusters: dead, strict");

    let report: Value = scan(clusters, "json").stdout.parse().unwrap();
    let summary =
        |it: &Value| json!([it["name"], it["complete"], it["namespaces"][0]["failsEnforced"]]);
    let summaries = Value::from_iter(list(&report["clusters"]).iter().map(summary));
    assert_eq!(
        summaries,
        json!([["dead", false, null], ["lax", true, false], ["strict", true, true]])
    );
    assert_eq!(report["complete"], false);
    scan(json!({"lax": lax}), "text").success();
}
