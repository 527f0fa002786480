//! `ravelin validate`.

use std::fs;
use std::path::PathBuf;

use harness::process::{self, Output};
use harness::{cli, programs, scratch};
use shared::callers::Digest;

use crate::support::*;

const HEADER: &str = "apiVersion: ravelin/v1\nkind: Configuration\n";

/// A checkout with the template, this configuration, and a `samconfig.toml` if there are overrides.
fn checkout(sections: &str, overrides: Option<&str>) -> PathBuf {
    let folder = scratch::folder("checkout");
    fs::create_dir(folder.join("config")).expect("the folder is writable");
    scratch::write(&folder.join("config/ravelin.yaml"), format!("{HEADER}{sections}"));
    fs::copy(programs::repository().join("template.yaml"), folder.join("template.yaml"))
        .expect("the template is readable");
    if let Some(overrides) = overrides {
        let text = format!("[default.deploy.parameters]\nparameter_overrides = {overrides}\n");
        scratch::write(&folder.join("samconfig.toml"), text);
    }
    folder
}

fn validate(folder: &std::path::Path, config: &str) -> Output {
    process::run(cli::command().current_dir(folder).args(["validate", "--config", config]))
}

/// Asserts that the lines of one `kind` hold these parts, one each and in order.
#[track_caller]
fn assert_lines(output: &Output, kind: &str, parts: &[&str]) {
    let lines: Vec<_> = output.stdout.lines().filter(|line| line.starts_with(kind)).collect();
    assert_eq!(lines.len(), parts.len(), "{}{}", output.stdout, output.stderr);
    lines.iter().zip(parts).for_each(|(line, part)| assert_mentions(line, part));
}

#[track_caller]
fn assert_problems(sections: &str, overrides: Option<&str>, parts: &[&str]) {
    let output = validate(&checkout(sections, overrides), "config/ravelin.yaml");
    assert_lines(&output, "problem", parts);
    assert_mentions(&output.failure(1), &format!("error: {} problem", parts.len()));
}

fn guarded(token: &str) -> String {
    format!("callers: {{pathTokens: [\"{}\"]}}", Digest::of(token))
}

#[test]
fn the_shipped_configuration_and_every_example_pass() {
    let root = programs::repository();
    let shipped = validate(root, "config/ravelin.yaml").success();
    assert_mentions(&shipped, "checked      0 clusters, for the stack of samconfig.toml\n");
    for name in ["controller-mesh", "dispatch", "fluent-pvc", "game-servers", "pod-security"] {
        let report = validate(root, &format!("examples/{name}/ravelin.yaml")).success();
        assert_mentions(&report, "1 cluster, for `ravelin serve`");
        assert_mentions(&report, "not checked  agreement with a stack's parameters");
    }
}

#[test]
fn every_bad_key_and_section_of_every_cluster_is_listed_once() {
    let sections = "podSecurity: {}\nfluentPVC: {nope: 1}\nclustres: {}\nclusters:\n  \
        a: {podSecurity: {defaults: {enforce: strict}}, contxt: a}\n  \
        b: {callers: {pathTokens: [plain]}, dispatch: {webhookConfigurations: [missing.yaml]}}\n";
    let parts = [
        ":5: clustres: unknown key",
        ":7: clusters.a.contxt: unknown key",
        ":8: clusters.b.callers.pathTokens[0]: must be a digest",
        ":4: fluentPVC.nope",
        ":7: clusters.a.podSecurity.defaults.enforce",
        "missing.yaml",
    ];
    assert_problems(sections, None, &parts);
    assert_problems("clusters:\n", None, &["turns no endpoint on"]);
}

#[test]
fn two_names_on_one_context_are_refused_though_the_file_loads() {
    let sections = "podSecurity: {}\nclusters:\n  eu: {context: eu}\n  trial: {context: eu}\n";
    assert_problems(sections, None, &["clusters eu and trial both have context \"eu\""]);
    let config = checkout(sections, None).join("config/ravelin.yaml");
    cli::run(&["rbac", "--cluster=eu", "--config", scratch::text(&config)]).success();
}

#[test]
fn the_configuration_is_held_to_the_parameters_in_samconfig() {
    let sections = format!("podSecurity: {{}}\nclusters:\n  a: {{{}}}\n", guarded("a"));
    validate(&checkout(&sections, Some("['Clusters=a']")), "config/ravelin.yaml").success();

    let sections = format!("{sections}  b: {{}}\n  c: {{{}, fluentPVC: {{}}}}\n", guarded("c"));
    let overrides =
        "{Clusters = 'a', MemorySiz = 512, FluentPvcMutate = true, GameServerSet = 'true'}";
    let parts = [
        "sets FluentPvcMutate to \"True\", which is none of true, false",
        "sets MemorySiz to \"512\", but template.yaml has no such parameter",
        "set Clusters=\"a,b,c\"",
        "cluster b has no caller check",
        "fluent-pvc-mutate writes to cluster \"c\"",
        "the parameter FluentPvcMutate is false",
        "the parameter FluentPvcValidate is false",
        "the parameter GameServerSet is true",
    ];
    assert_problems(&sections, Some(overrides), &parts);

    let private =
        "'Clusters=a,b,c VpcEndpointId=vpce-1 FluentPvcMutate=true FluentPvcValidate=true'";
    validate(&checkout(&sections, Some(private)), "config/ravelin.yaml").success();
}

#[test]
fn parameters_are_held_to_the_templates_constraints_and_rules() {
    let overrides = "'MemorySize=12 RateLimit=many VpcEndpointId=1 SubnetIds=subnet-1'";
    let parts = [
        "MemorySize to \"12\", which is not a number of at least 128",
        "RateLimit to \"many\", which is not a number",
        "VpcEndpointId to \"1\", which does not match (vpce-",
        "SubnetIds needs SecurityGroupIds",
    ];
    assert_problems("podSecurity: {}\nclusters:\n", Some(overrides), &parts);
}

#[test]
fn what_only_a_stack_cannot_do_is_a_problem_for_a_stack_and_otherwise_a_warning() {
    let sections = "dispatch: {webhookConfigurations: [../hooks.yaml]}\n\
        callers: {trustNetwork: true}\nclusters: {eu-1: {}, eu1: {}}\n";
    let parts = ["cannot tell cluster eu-1 from eu1", "would not find \"../hooks.yaml\""];
    let overrides = "'Clusters=eu-1,eu1 PodSecurity=false DispatchValidate=true'";
    for (overrides, kind, code) in [(Some(overrides), "problem", 1), (None, "warning", 0)] {
        let folder = checkout(sections, overrides);
        let hooks = programs::repository().join("examples/dispatch/hooks.yaml");
        fs::copy(hooks, folder.join("hooks.yaml")).unwrap();
        let output = validate(&folder, "config/ravelin.yaml");
        assert_lines(&output, kind, &parts);
        assert_eq!(output.code, Some(code));
    }
}

#[test]
fn a_file_that_cannot_be_read_is_bad_usage() {
    for (sections, overrides, config, cause) in [
        ("", None, "missing.yaml", "missing.yaml"),
        ("podSecurity: [\n", None, "config/ravelin.yaml", "config/ravelin.yaml:"),
        ("podSecurity: {}\n", Some("'no pairs'"), "config/ravelin.yaml", "parameter_overrides"),
    ] {
        assert_mentions(&validate(&checkout(sections, overrides), config).failure(2), cause);
    }
    assert_mentions(&cli::run(&["validate"]).failure(2), "give --config");
}
