//! The manual's examples that need no cluster.

use std::fs;
use std::path::Path;

use catalog::Catalog;
use harness::support::manual::{self, Block};
use harness::{cli, process, programs, scratch};
use serde_json::{Value, json};

/// A command that names nothing in `examples/` is about the reader's own files, and is not run.
#[test]
fn check_and_validate_print_what_the_pages_show() {
    let mut examples = manual::examples();
    examples.retain(|it| {
        ["ravelin check ", "ravelin validate "].iter().any(|start| it.command.starts_with(start))
            && it.command.contains(" examples/")
            && !it.command.contains("--online")
    });
    assert!(!examples.is_empty(), "the manual has no such example");
    let differences =
        examples.iter().filter_map(|it| it.difference(&process::run(&mut it.shell("2>&1")).stdout));
    let differences = Vec::from_iter(differences);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn validate_accepts_each_configuration_and_each_part_of_one() {
    let folder = scratch::folder("manual");
    let sections = copy_examples(&folder);
    let (mut found, mut refusals) = (0, Vec::new());
    for Block { place, text } in manual::blocks("yaml") {
        let written = parse(&text).unwrap_or_else(|| panic!("{place} is not YAML"));
        let refusal = if written["apiVersion"] == "ravelin/v1" {
            refusal(&folder, &written)
        } else if is_part(&written, &text) {
            // A part may leave out what its section requires. The examples then supply that.
            let mut alone = json!({"apiVersion": "ravelin/v1", "kind": "Configuration"});
            let mut completed = alone.clone();
            for (name, section) in sections.iter().filter(|it| text.contains(&it.0)) {
                completed[name] = section.clone();
            }
            json_patch::merge(&mut alone, &written);
            json_patch::merge(&mut completed, &written);
            refusal(&folder, &alone).and_then(|_| refusal(&folder, &completed))
        } else {
            continue;
        };
        found += 1;
        refusals.extend(refusal.map(|it| format!("{place}\n{it}")));
    }
    assert!(found > 0, "the manual has no configuration");
    assert!(refusals.is_empty(), "{}", refusals.join("\n"));
}

fn parse(text: &str) -> Option<Value> {
    Some(shared::yaml::documents(text).next()?.ok()?.root.to_value())
}

/// Whether a block has a key of the configuration's top level, and is not indented below another.
fn is_part(written: &Value, text: &str) -> bool {
    let catalog = Catalog::builtin();
    let sections = catalog.endpoints().iter().map(|it| it.section.name);
    !text.starts_with(' ')
        && sections.chain(["clusters", "callers"]).any(|key| written.get(key).is_some())
}

/// Copies the examples' files into `folder`, and returns the sections of their configurations.
fn copy_examples(folder: &Path) -> Vec<(String, Value)> {
    let entries = |folder: &Path| {
        fs::read_dir(folder).expect("it is a folder").map(|it| it.expect("it is readable").path())
    };
    let mut sections = Vec::new();
    for file in entries(&programs::repository().join("examples")).flat_map(|it| entries(&it)) {
        if file.ends_with("ravelin.yaml") {
            let configuration = parse(&scratch::read(&file)).expect("an example is YAML");
            sections.extend(configuration.as_object().expect("it is a map").clone());
        } else if file.is_file() {
            fs::copy(&file, folder.join(file.file_name().expect("it has a name")))
                .expect("it is copied");
        }
    }
    sections
}

/// What `validate` says against a configuration, unless it only misses files of the reader's own.
fn refusal(folder: &Path, configuration: &Value) -> Option<String> {
    let file = folder.join("ravelin.yaml");
    scratch::write(&file, configuration.to_string());
    let output = cli::run(&["validate", "--config", scratch::text(&file)]);
    let problems = Vec::from_iter(output.stdout.lines().filter(|it| it.starts_with("problem")));
    let only_misses_files =
        !problems.is_empty() && problems.iter().all(|it| it.contains("No such file"));
    (output.code != Some(0) && !only_misses_files).then(|| output.stdout.clone() + &output.stderr)
}
