//! The SAM CLI on the template and `samconfig.toml`.

use std::path::{Path, PathBuf};
use std::process::Command;

use harness::{process, programs, scratch};

use super::stack::expand;
use super::{ENDPOINTS, checkout};
use crate::support::assert_mentions;

fn sam(folder: &Path) -> Command {
    let mut sam = programs::command(programs::tool("sam"));
    sam.current_dir(folder);
    sam
}

/// A checkout after `sam build`, in which each function's code is its own name.
fn built() -> PathBuf {
    let (folder, binaries) = (checkout("", "", ""), scratch::folder("binaries"));
    for name in ENDPOINTS.iter().map(|endpoint| endpoint.name).chain(["registrar"]) {
        scratch::write(&binaries.join(name), name);
    }
    process::run(sam(&folder).arg("build").env("RAVELIN_BINARIES", binaries)).success();
    folder
}

#[test]
fn sam_deploys_only_a_build() {
    let refusal = process::run(sam(&checkout("", "", "")).arg("deploy")).failure(1);
    assert_mentions(&refusal, "Template file not found");
}

#[test]
fn a_build_gives_each_function_its_own_binary_and_keeps_what_only_aws_may_resolve() {
    let build = built().join(".aws-sam/build");
    for endpoint in ENDPOINTS.iter() {
        let code = build.join(format!("{}Function/bootstrap", endpoint.template_name()));
        assert_eq!(scratch::read(&code), endpoint.name);
    }
    let template = scratch::read(&build.join("template.yaml"));
    for part in ["Fn::ForEach::Registrations:", "Fn::Sub: https://${HttpApi}.", "../../config"] {
        assert_mentions(&template, part);
    }
    let parsed = expand("parsed", &build.join("template.yaml"), &[]);
    assert!(!parsed.contains(r#"{"Condition": {"#), "Condition became a statement's first key");
}

/// Nothing listens for AWS here, so a deployment that gets as far as its first call has asked nothing.
#[test]
fn a_deployment_asks_nothing_even_when_it_is_given_the_built_template() {
    let folder = built();
    for flags in [&[][..], &["--template", ".aws-sam/build/template.yaml"]] {
        let mut deploy = sam(&folder);
        deploy.arg("deploy").args(flags).env("AWS_MAX_ATTEMPTS", "1");
        assert_mentions(&process::run(&mut deploy).failure(1), "Could not connect to the endpoint");
    }
}
