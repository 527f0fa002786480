//! `examples/require-owner`: a command and a function that know an endpoint which Ravelin does not.

use harness::environment::config_file;
use harness::process::{self, Output};
use harness::{Endpoint, Environment, Review, generate, programs, scratch};
use serde_json::{Value, json};

use crate::support::*;

fn command(arguments: &[&str]) -> Output {
    let mut command = programs::command(programs::binary("ravelin-with-owner"));
    let example = programs::repository().join("examples/require-owner");
    process::run(command.current_dir(example).args(arguments))
}

#[test]
fn check_runs_it_on_the_objects_that_it_has_a_rule_for() {
    let pod = scratch::file("pod.json", generate::restricted_pod("web").to_string());
    let arguments =
        ["check", "--config", "config/ravelin.yaml", "namespaces.yaml", scratch::text(&pod)];
    let output = command(&arguments);
    assert_mentions(&output.stdout, "namespaces.yaml:7: Namespace scratch is refused");
    assert_mentions(&output.stdout, "set the label team to your team");
    assert_mentions(&output.stdout, "3 objects checked: 2 allowed, 1 refused");
    assert_eq!(output.failure(1), "error: 1 object would be refused\n");
}

#[test]
fn its_section_is_known_to_its_own_command_only() {
    let schema: Value = serde_json::from_str(&command(&["schema"]).success()).unwrap();
    assert_eq!(schema["properties"]["requireOwner"]["$ref"], "#/definitions/requireOwner");
    assert_eq!(schema["definitions"]["requireOwner"]["properties"]["label"]["default"], "owner");

    let misspelt = config_file(json!({"requireOwnr": {}}));
    let error = command(&["rbac", "--config", scratch::text(&misspelt)]).failure(2);
    assert_mentions(&error, "requireOwnr: unknown key");
    let config = config_file(json!({"requireOwner": {}}));
    let error = harness::cli::run(&["rbac", "--config", scratch::text(&config)]).failure(2);
    assert_mentions(&error, "requireOwner: unknown key");
}

#[test]
fn a_function_that_is_told_the_sections_refuses_every_other_key() {
    let config = config_file(json!({"podSecurity": {}, "requireOwner": {}}));
    let mut refusing = programs::command(programs::binary("pod-security"));
    refusing.env("RAVELIN_CONFIG", &config).env("RAVELIN_SECTIONS", "podSecurity,dispatch");
    let output = process::run(&mut refusing);
    let known = "apiVersion, kind, callers, clusters, podSecurity, dispatch";
    assert_mentions(
        &output.stdout,
        &format!(r#"requireOwner: unknown key, expected one of {known}""#),
    );
    output.failure(1);

    let told = Environment::new().config(&config).set("RAVELIN_SECTIONS", "dispatch, requireOwner");
    let review = Review::create("any", generate::restricted_pod("web"));
    assert_allowed(&function(&told).review(PATH, &review));
}

#[test]
fn a_built_in_function_starts_beside_its_section_and_not_beside_a_misspelt_one() {
    let config = config_file(json!({"podSecurity": {}, "requireOwner": {}}));
    let review = Review::create("any", generate::restricted_pod("web"));
    assert_allowed(&function(&Environment::new().config(&config)).review(PATH, &review));

    for key in ["podSecurty", "pod-security", "defaults"] {
        let config = config_file(json!({"podSecurity": {}, "clusters": {"prod": {key: {}}}}));
        let mut function = programs::command(programs::binary("pod-security"));
        let output = process::run(function.env("RAVELIN_CONFIG", config));
        assert_mentions(&output.stdout, &format!("clusters.prod.{key}: unknown key"));
        output.failure(1);
    }
}
