//! Commands, flags, exit codes, and the paths that users type.

use std::os::unix::fs::PermissionsExt;

use compatibility::fixtures::{input, ravelin, unreachable_cluster};
use compatibility::recording::{assert_as_recorded, set};
use harness::{cli, process, programs, scratch};
use serde_json::{Value, json};

const COMMANDS: &str = "onboard register unregister rbac status suspend resume serve check scan \
                        completions schema";

/// The arguments and flags in a command's help, each on one line.
fn help_entries(command: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in ravelin(&format!("{command} -h")).success().lines() {
        let (words, indent) = (line.trim(), line.len() - line.trim_start().len());
        if (2..=6).contains(&indent) && words.starts_with(['-', '<', '[']) {
            entries.push(words.to_owned());
        } else if let (7.., Some(entry)) = (indent, entries.last_mut()) {
            *entry += &format!("  {words}");
        }
    }
    entries
}

/// What a script depends on in one entry, without its prose.
fn describe(entry: &str) -> (String, Value) {
    let (usage, prose) = entry.split_once("  ").unwrap_or((entry, ""));
    let prose = prose.split_whitespace().collect::<Vec<_>>().join(" ");
    let note = |name: &str| Some(prose.split_once(&format!("[{name}: "))?.1.split_once(']')?.0);
    let words: Vec<_> = usage.split([' ', ',']).collect();
    let long = words.iter().find(|word| word.starts_with("--"));
    let facts = [
        ("value", json!(long.map(|_| words.iter().find(|word| word.starts_with(['<', '[']))))),
        ("short", json!(words.iter().find(|word| word.len() == 2))),
        // A default of several words is a description.
        ("default", json!(note("default").filter(|default| !default.contains(' ')))),
        ("env", json!(note("env"))),
        ("possible", json!(note("possible values").map(|values| set(values.split(", "))))),
    ];
    // A flag may gain a short form or a variable, but a switch may not gain a value.
    let facts = facts.into_iter().filter(|(name, fact)| *name == "value" || !fact.is_null());
    ((*long.unwrap_or(&usage)).to_owned(), facts.collect())
}

#[test]
fn every_command_has_its_arguments_and_flags() {
    let flags = |command| help_entries(command).iter().map(|it| describe(it)).collect::<Value>();
    let commands = COMMANDS.split(' ').chain([""]);
    let observed = commands.map(|it| (format!("ravelin {it}").trim().to_owned(), flags(it)));
    assert_as_recorded("commands", &observed.collect());
}

#[test]
fn exit_codes_tell_success_findings_and_bad_usage_apart() {
    let offline = [
        (0, "--version"),
        (0, "help check"),
        (0, "completions bash"),
        (0, "--config upstream.yaml rbac"),
        (0, "check --level privileged --policy-version v1.30 -n shop manifests.yaml"),
        (1, "check manifests.yaml"),
        (2, ""),
        (2, "no-such-command"),
        (2, "check --no-such-flag manifests.yaml"),
        (2, "check no-such-file.yaml"),
        (2, "rbac --config manifests.yaml"),
        (2, "rbac --config everything.yaml --cluster unlisted"),
        (2, "register --dry-run"),
        (2, "register --dry-run --url http://hooks.example.com"),
        (2, "suspend --all"),
        (2, "onboard prod"),
    ];
    for (code, arguments) in offline {
        let output = ravelin(arguments);
        assert_eq!(output.code, Some(code), "ravelin {arguments}: {}", output.stderr);
    }
    let kubeconfig = unreachable_cluster();
    for command in ["status", "suspend", "resume", "unregister", "scan"] {
        assert_eq!(cli::run_on(&kubeconfig, &[command]).code, Some(1), "{command}");
    }
}

#[test]
fn commands_read_ravelin_config() {
    let mut command = cli::command();
    command.env("RAVELIN_CONFIG", input("everything.yaml")).args(["rbac", "--cluster", "prod"]);
    let by_flag = ravelin("rbac --config everything.yaml --cluster prod").success();
    assert_eq!(process::run(&mut command).success(), by_flag);
}

#[test]
fn the_paths_that_users_type_are_in_place() {
    let root = programs::repository();
    for script in ["bench", "burst", "demo", "fuzz", "install-tools", "sam-local", "soak", "test"] {
        let metadata = root.join("scripts").join(script).metadata();
        assert!(metadata.is_ok_and(|it| it.permissions().mode() & 0o100 != 0), "scripts/{script}");
    }
    for file in ["cli/Cargo.toml", "events/env.json", "samconfig.toml"] {
        assert!(root.join(file).is_file(), "{file}");
    }
    let (config, folder) = (root.join("config/ravelin.yaml"), scratch::folder("tokens"));
    let flags = ["--config", scratch::text(&config), "--folder", scratch::text(&folder)];
    cli::run_on(&unreachable_cluster(), &[&["onboard", "new"], &flags[..]].concat()).success();
}
