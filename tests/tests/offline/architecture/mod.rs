//! The rules of docs/architecture.md that the compiler does not enforce.

mod imports;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use catalog::Catalog;
use harness::{process, programs, scratch};
use serde_json::Value;

use crate::support::text;

/// A package that is released, as opposed to a test or an example.
struct Package {
    name: String,
    /// From the repository's root.
    folder: String,
    dependencies: Vec<String>,
    /// The Rust files, by their names in `src`.
    sources: Vec<(String, String)>,
}

static PACKAGES: LazyLock<Vec<Package>> = LazyLock::new(|| {
    let mut cargo = programs::command(env!("CARGO"));
    programs::with_toolchain(&mut cargo).current_dir(programs::repository());
    let json = process::run(cargo.args(["metadata", "--no-deps", "--format-version=1"])).success();
    let metadata: Value = serde_json::from_str(&json).expect("cargo prints JSON");
    let all = metadata["packages"].as_array().into_iter().flatten();
    let released = all.filter(|package| package["publish"].is_null()).map(|package| {
        let folder = Path::new(text(&package["manifest_path"])).with_file_name("");
        let relative = folder.strip_prefix(text(&metadata["workspace_root"])).expect("a member");
        let dependencies = package["dependencies"].as_array().into_iter().flatten();
        let linked = dependencies.filter(|dependency| dependency["kind"].is_null());
        Package {
            name: text(&package["name"]).to_owned(),
            folder: scratch::text(relative).to_owned(),
            dependencies: linked.map(|dependency| text(&dependency["name"]).to_owned()).collect(),
            sources: sources(&folder.join("src"), ""),
        }
    });
    let released: Vec<_> = released.collect();
    assert!(released.len() >= 10);
    released
});

fn entries(folder: &Path) -> impl Iterator<Item = String> {
    let entries = std::fs::read_dir(folder).expect("the folder is readable").flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned())
}

fn sources(src: &Path, below: &str) -> Vec<(String, String)> {
    let read = |name: String| match src.join(&name) {
        path if path.is_dir() => sources(src, &format!("{name}/")),
        path if name.ends_with(".rs") => vec![(name, scratch::read(&path))],
        _ => Vec::new(),
    };
    entries(&src.join(below)).map(|name| format!("{below}{name}")).flat_map(read).collect()
}

/// The files, tests in them aside, with a line of which `is_found` holds. One entry for each line.
fn files_with(is_found: impl Fn(&str) -> bool) -> Vec<String> {
    let mut files = Vec::new();
    for Package { folder, sources, .. } in PACKAGES.iter() {
        for (name, text) in sources {
            let lines = text.lines().take_while(|line| {
                !line.starts_with("#[cfg(test") && !line.starts_with("#[cfg(all(test")
            });
            files.extend(
                lines.filter(|line| is_found(line)).map(|_| format!("{folder}/src/{name}")),
            );
        }
    }
    files.sort();
    files
}

#[test]
fn the_top_level_has_nine_folders() {
    let root = programs::repository();
    let ignored = scratch::read(&root.join(".gitignore"));
    let is_ignored = |name: &str| ignored.lines().any(|line| line.trim_start_matches('/') == name);
    let folders = entries(root).filter(|name| root.join(name).is_dir());
    let folders: BTreeSet<_> =
        folders.filter(|it| !it.starts_with('.') && !is_ignored(it)).collect();
    assert_eq!(
        Vec::from_iter(folders),
        ["cli", "config", "docs", "events", "examples", "functions", "scripts", "shared", "tests"]
    );
}

#[test]
fn shared_stands_on_the_packages_of_the_design() {
    let shared = PACKAGES.iter().find(|package| package.folder == "shared").unwrap();
    for name in [
        "aws-config",
        "json-patch",
        "k8s-openapi",
        "kube",
        "lambda_http",
        "serde_json",
        "tokio",
        "tracing-subscriber",
    ] {
        assert!(shared.dependencies.iter().any(|it| it == name), "{name}");
    }
}

#[test]
fn dependencies_point_one_way_and_no_family_imports_another() {
    let layer = |package: &Package| match package.folder.as_str() {
        "cli" | "functions/registrar" => 4,
        "functions/catalog" => 3,
        "shared" => 0,
        folder if folder.starts_with("shared/") => 1,
        _ => 2,
    };
    for package in PACKAGES.iter() {
        for other in PACKAGES.iter().filter(|other| package.dependencies.contains(&other.name)) {
            assert!(layer(other) < layer(package), "{} imports {}", package.name, other.name);
        }
    }
}

#[test]
fn no_modules_import_each_other() {
    for Package { name, sources, .. } in PACKAGES.iter() {
        let circles = imports::Crate::parse(sources.clone()).circular_imports();
        assert!(circles.is_empty(), "in {name}:\n{}", circles.join("\n"));
    }
}

#[test]
fn shared_names_no_family() {
    let catalog = Catalog::builtin();
    let names = catalog.endpoints().iter().flat_map(|endpoint| {
        [format!("{:?}", endpoint.section.name), format!("{:?}", endpoint.name)]
    });
    let names: Vec<_> = names.chain(["PodSecurity".to_owned()]).collect();
    let mut files = files_with(|line| names.iter().any(|name| line.contains(name)));
    assert!(!files.is_empty());
    files.retain(|file| file.starts_with("shared/"));
    // Every family's exceptions have a key that is spelt like the section `images`.
    assert_eq!(files, ["shared/src/exception/entry.rs"]);
}

#[test]
fn what_is_not_supported_is_behind_a_feature_and_not_hidden() {
    assert_eq!(files_with(|line| line.contains("#[doc(hidden)]")), ["shared/src/lib.rs"]);
}

#[test]
fn each_piece_of_plumbing_is_in_one_place() {
    for (code, places) in [
        ("kube::Client::new(", &["shared/src/cluster/client.rs"][..]),
        ("HttpsConnectorBuilder::new(", &["shared/src/https.rs"]),
        // For commands, through kube, with a renewal; and for reviews, through their `Cluster`.
        (
            ".continue_token",
            &["cli/src/paging.rs", "cli/src/paging.rs", "shared/src/cluster/call.rs"],
        ),
        ("\"CronJob\"", &["shared/src/workload.rs"; 2]),
        ("struct Meta", &["shared/src/view.rs"]),
        ("File::open(", &["shared/src/file.rs"; 2]),
        // A file that is edited keeps its encoding, so its bytes have to be known.
        ("fs::read(", &["cli/src/edit/text_file.rs"]),
        ("fs::read_to_string(", &[]),
        ("-----BEGIN", &[]),
        ("Result<bool, String>", &[]),
    ] {
        assert_eq!(files_with(|line| line.contains(code)), places, "{code}");
    }
}

#[test]
fn names_that_were_metaphors_stay_gone() {
    let metaphors = [
        "arrival", "ballot", "duty", "namesake", "passage", "patrol", "recipe", "room", "roster",
        "standing", "turn", "void", "seat", "seats", "tally", "vital",
    ];
    let files = files_with(|line| {
        let code = line.split(['/', '"']).next().unwrap_or_default();
        let code = code.chars().fold(String::new(), |spaced, letter| {
            let is_new_word = letter.is_uppercase() && spaced.ends_with(char::is_lowercase);
            format!("{spaced}{}{letter}", if is_new_word { " " } else { "" })
        });
        let mut words = code.split(|it: char| !it.is_alphabetic());
        words.any(|word| metaphors.iter().any(|metaphor| word.eq_ignore_ascii_case(metaphor)))
    });
    assert_eq!(files, [""; 0]);
}
