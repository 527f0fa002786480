//! What makes `ravelin check` fail: empty input, and what `--fail-on` chooses.

use harness::support::check::*;
use harness::{cli, generate, scratch};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn empty_input_is_an_error_unless_it_is_allowed() {
    for empty in ["", "---\n# Source: chart/templates/a.yaml\n", "kind: List\nitems: []\n"] {
        let output = check(empty, &[]);
        assert_mentions(&output.stdout, "in.yaml: error: holds no object");
        assert_mentions(&output.stdout, "--allow-empty");
        output.failure(2);
        assert_mentions(&check(empty, &["--allow-empty"]).success(), "0 workloads checked");
    }
    let folder = scratch::folder("empty");
    for path in ["-", scratch::text(&folder)] {
        cli::run(&["check", path]).failure(2);
        cli::run(&["check", path, "--allow-empty"]).success();
    }
}

#[test]
fn an_empty_path_among_others_is_an_error_and_an_empty_file_in_a_folder_a_warning() {
    let (other, folder) = (scratch::file("pod.yaml", POD), scratch::folder("rendered"));
    let [other, path] = [&other, &folder].map(|it| scratch::text(it));
    check("", &[other, "--level", "baseline"]).failure(2);
    let with_folder = || cli::run(&["check", "--level", "baseline", other, path]);
    with_folder().failure(2);
    scratch::write(&folder.join("chart.yaml"), "");
    assert_mentions(&with_folder().success(), "chart.yaml: warning: holds no object");
}

#[test]
fn each_value_of_fail_on_includes_those_before_it() {
    let privileged = generate::privileged_pod("web");
    let partial = json!({
        "apiVersion": "example.com/v1", "kind": "Database", "metadata": {"name": "db"},
        "spec": {"containers": [{"name": "exporter", "image": "exporter"}]},
    });
    let mut unknown_field = generate::restricted_pod("web");
    unknown_field["spec"]["somethingNew"] = json!(1);
    let enforcing = json!({"defaults": {"enforce": "baseline"}});
    let cases = [
        (enforcing.clone(), &privileged, [1, 1, 1, 1]),
        (merged(enforcing.clone(), json!({"warnOnly": true})), &privileged, [0, 1, 1, 1]),
        (enforcing.clone(), &partial, [0, 0, 1, 1]),
        (json!({"defaults": {"warn": "baseline"}}), &privileged, [0, 0, 0, 1]),
        (enforcing.clone(), &unknown_field, [0, 0, 0, 1]),
        (enforcing, &generate::restricted_pod("web"), [0, 0, 0, 0]),
    ];
    for (section, object, expected) in cases {
        let config = pod_security_config(section.clone());
        let codes = ["refusal", "would-be-refusal", "not-judged", "warning"].map(|least| {
            let flags = ["--config", scratch::text(&config), "--fail-on", least, "-o", "junit"];
            let output = check(object.to_string(), &flags);
            let has_failed = output.stdout.contains("<failure") || output.stdout.contains("<error");
            assert_eq!(has_failed, output.code == Some(1), "{}", output.stdout);
            output.code.unwrap()
        });
        assert_eq!(codes, expected, "{section} {object}");
    }
}

#[test]
fn what_only_warn_only_lets_in_is_not_counted_as_allowed() {
    let config =
        pod_security_config(json!({"warnOnly": true, "defaults": {"enforce": "baseline"}}));
    let report = |format| {
        check(privileged_if("true"), &["--config", scratch::text(&config), "-o", format]).success()
    };
    assert_mentions(&report("text"), "0 allowed, 0 refused, 1 would be refused without warnOnly");
    assert_mentions(&report("junit"), r#"<skipped message="would be refused without warnOnly"#);
}

#[test]
fn a_configuration_that_allows_everything_draws_a_warning() {
    let problems = |config: &str, objects: &[Value]| {
        let config = scratch::file("ravelin.yaml", config);
        let input = documents(&[objects, &[generate::privileged_pod("web")]].concat());
        check_json(input, &["--config", scratch::text(&config)]).1["problems"].take()
    };
    for config in
        ["", "apiVersion: ravelin/v1\nkind: Configuration\npodSecurity: {fix: {namespaces: [a]}}\n"]
    {
        assert_mentions(text(&problems(config, &[])[0]["message"]), "allows everything");
    }
    let labelled = namespace_object("default", json!({ENFORCE: "baseline"}));
    assert_eq!(problems("", &[labelled]), json!([]));

    let floor = "apiVersion: ravelin/v1\nkind: Configuration\n\
                 podSecurity: {floors: [{namespaces: [shop], enforce: baseline}]}\n";
    let in_shop = merged(generate::baseline_pod("a"), json!({"metadata": {"namespace": "shop"}}));
    assert_mentions(
        text(&problems(floor, &[in_shop])[0]["message"]),
        r#"everything in namespace "default""#,
    );
}
