//! What `ravelin` does before it needs a cluster.

use harness::environment::config_file;
use harness::{cli, scratch};
use serde_json::json;

use crate::support::*;

#[test]
fn the_version_is_printed() {
    for arguments in [&["--version"][..], &["serve", "--version"]] {
        let printed = cli::run(arguments).success();
        assert!(printed.starts_with("ravelin"), "{printed}");
        assert!(printed.trim_end().ends_with(env!("CARGO_PKG_VERSION")), "{printed}");
    }
}

#[test]
fn bad_usage_exits_with_2() {
    for (arguments, cause) in [
        (&["register"][..], "--url"),
        (&["register", "--dry-run", "--url", "http://127.0.0.1:0"], "https"),
        (&["register", "--dry-run", "--service", "no-namespace"], "no-namespace"),
        (&["rbac", "--config", "missing.yaml"], "missing.yaml"),
    ] {
        assert_mentions(&cli::run(arguments).failure(2), cause);
    }
}

#[test]
fn an_unknown_key_is_refused_with_its_line() {
    let config = scratch::file(
        "ravelin.yaml",
        "apiVersion: ravelin/v1\nkind: Configuration\npodSecurity:\n  warnOnly: true\n  warnOnyl: true\n",
    );
    let error = cli::run(&["rbac", "--config", scratch::text(&config)]).failure(2);
    for part in ["ravelin.yaml:5:", "podSecurity.warnOnyl", "unknown field"] {
        assert_mentions(&error, part);
    }
}

#[test]
fn serve_does_not_start_for_no_cluster() {
    let config = config_file(json!({"podSecurity": {}, "clusters": {}}));
    let output =
        cli::run(&["serve", "--bind-address", "127.0.0.1", "--config", scratch::text(&config)]);
    assert_mentions(&output.failure(2), "`clusters` is empty, so no one would be answered");
}

#[test]
fn suspend_all_does_not_succeed_without_knowing_the_clusters() {
    let (kubeconfig, empty) = (kubeconfig_for("127.0.0.1:1"), config_file(json!({"clusters": {}})));
    for flags in [&[][..], &["--config", scratch::text(&empty)]] {
        let output = cli::run_on(&kubeconfig, &[&["suspend", "--all"], flags].concat());
        assert_mentions(&output.failure(2), "--all needs a --config that lists the clusters");
    }
}

#[test]
fn register_reports_a_floor_on_a_namespace_that_it_leaves_out() {
    let config = pod_security_config(json!({
        "floors": [{"namespaces": ["kube-*"], "enforce": "baseline"}],
        "exemptions": {"namespaces": ["kube-public", "other"]},
    }));
    let warnings = |more: &[&str]| {
        let flags = [
            "register",
            "--url",
            "https://127.0.0.1:1",
            "--dry-run",
            "--config",
            scratch::text(&config),
        ];
        cli::run(&[&flags, more].concat()).stderr
    };
    let floor = r#"warning: the floor "baseline:latest" does not hold in namespace"#;
    let exempt = format!("{floor} \"kube-public\": it is exempt\n");
    let system = format!("{floor} \"kube-system\": it is left out without --include-kube-system\n");
    assert_eq!(warnings(&[]), system + &exempt);
    assert_eq!(warnings(&["--include-kube-system"]), exempt);
}
