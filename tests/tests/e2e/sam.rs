//! What `sam build` produces.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use catalog::Catalog;
use harness::process::{self, Process};
use harness::{Emulator, Endpoint, programs, scratch};

use crate::support::*;

#[test]
#[ignore = "needs `sam build`, which is a release build; scripts/test --release runs it"]
fn the_artifact_of_sam_build_refuses_a_privileged_pod() {
    let artifact = programs::repository().join(".aws-sam/build/PodSecurityFunction");
    let bootstrap = artifact.join("bootstrap");
    assert!(bootstrap.is_file(), "{} is missing: run sam build", bootstrap.display());
    let cluster = shared_cluster();
    let environment =
        from_secret(&cluster.reader).set("LAMBDA_TASK_ROOT", scratch::text(&artifact));

    let function = Emulator::start(&bootstrap, &environment);
    assert_violation(&function.review(PATH, &privileged(&cluster.baseline_namespace())));
}

/// A checkout with the real template, build script and settings, whose functions are empty programs.
fn checkout_with_empty_functions() -> PathBuf {
    let folder = scratch::folder("checkout");
    let mut copy = programs::command("cp");
    copy.current_dir(programs::repository()).args(["-r", "--parents", "template.yaml"]);
    process::run(copy.args(["samconfig.toml", "config", "scripts/sam-build"]).arg(&folder))
        .success();

    let manifest = scratch::read(&programs::repository().join("Cargo.toml"));
    let settings = manifest.find("[workspace.metadata.lambda.build]").expect("it has settings");
    let package = "[package]\nname = 'empty'\nedition = '2024'\n";
    scratch::write(&folder.join("Cargo.toml"), format!("{package}{}", &manifest[settings..]));
    let lock = "version = 4\n\n[[package]]\nname = \"empty\"\nversion = \"0.0.0\"\n";
    scratch::write(&folder.join("Cargo.lock"), lock);
    std::fs::create_dir_all(folder.join("src/bin")).expect("the folder is writable");
    for name in Catalog::builtin().endpoints().iter().map(|it| it.name).chain(["registrar"]) {
        scratch::write(&folder.join(format!("src/bin/{name}.rs")), "fn main() {}");
    }
    folder
}

#[test]
fn sam_build_compiles_each_function_once_and_optimises_only_those_that_are_on() {
    let folder = checkout_with_empty_functions();
    let (wrapper, log) = (folder.join("log-rustc"), folder.join("log"));
    let script = "#!/bin/sh\necho \"$CARGO_BIN_NAME $*\" >>\"${0%-rustc}\"\nexec \"$@\"\n";
    scratch::write(&wrapper, script);
    std::fs::set_permissions(&wrapper, Permissions::from_mode(0o755)).unwrap();
    // Each binary that a build compiles, with whether it gets link-time optimisation.
    let build = || {
        scratch::write(&log, "");
        let mut sam = programs::command(programs::tool("sam"));
        programs::with_toolchain(&mut sam).current_dir(&folder).env("RUSTC_WRAPPER", &wrapper);
        Process::spawn(sam.arg("build")).finish_within(Duration::from_mins(10)).success();
        let log = scratch::read(&log);
        let calls = log.lines().filter_map(|line| line.split_once(' '));
        let calls = calls.filter(|(binary, _)| !binary.is_empty());
        Vec::from_iter(calls.map(|(binary, flags)| (binary.to_owned(), flags.contains("lto=fat"))))
    };

    let first = build();
    assert_eq!(first.len(), Catalog::builtin().endpoints().len() + 1, "{first:?}");
    let optimised = first.iter().filter(|(_, is_optimised)| *is_optimised);
    assert_eq!(Vec::from_iter(optimised.map(|(binary, _)| binary)), ["pod-security"]);

    let samconfig = folder.join("samconfig.toml");
    let switch = "parameter_overrides = 'ControllerMesh=true'\n";
    scratch::write(&samconfig, scratch::read(&samconfig) + switch);
    assert_eq!(build(), [("controller-mesh".to_owned(), true)]);
}
