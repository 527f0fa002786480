//! How fast `check` is: beside release 0.1.0, beside Kyverno, and as one workload grows.

use std::path::{Path, PathBuf};
use std::time::Instant;

use harness::generate::{self, Generator};
use harness::{process, programs, scratch};
use serde_json::{Value, json};

use crate::markdown::{self, NONE, at_most, figure, with_spread};
use crate::program::Binaries;
use crate::statistics::{in_turn, median};

const WORKLOADS: usize = 10_000;
const WORKLOADS_FOR_KYVERNO: usize = 1000;
/// A version of the standards that both know.
const VERSION: &str = "v1.29";
const RUNS: usize = 7;
/// Ten times the input may take this many times as long, since caches hold less of it.
const LINEAR: f64 = 12.0;

type Row = [String; 3];

pub fn run(binaries: &Binaries) {
    let ravelin = binaries.ours("ravelin");
    markdown::section(
        "Check",
        &format!(
            "The inputs are generated, and are judged at `restricted`. Commands that are compared \
             run in turn, {RUNS} times. Kyverno has one `podSecurity` rule, and passes or fails each \
             Deployment."
        ),
    );
    let mut rows = beside_the_release(&ravelin, binaries.released_command.as_deref());
    rows.extend(beside_kyverno(&ravelin));
    rows.push(growth(&ravelin, "containers", 1000, with_containers));
    rows.push(growth(&ravelin, "claim templates", 300, with_claims));
    markdown::table(["Measure", "Result", "Target"], rows);
}

fn deployments(count: usize) -> PathBuf {
    let mut generator = Generator::new(1);
    let workload =
        |index| generate::workload("Deployment", &generator.pod(&format!("web-{index}")));
    scratch::file("workloads.yaml", in_block_style(&Vec::from_iter((0..count).map(workload))))
}

/// The seconds that `check` takes for a file with so many workloads.
fn time(ravelin: &Path, file: &Path, workloads: usize) -> f64 {
    let (mut command, started) = (programs::command("bash"), Instant::now());
    let output =
        command.args(["-c", r#""$0" check "$1" | tail -n 1"#]).arg(ravelin).arg(file).output();
    let seconds = started.elapsed().as_secs_f64();
    let summary = output.expect("bash runs").stdout;
    assert!(summary.starts_with(format!("{workloads} workload").as_bytes()), "check failed");
    seconds
}

fn beside_the_release(ravelin: &Path, released: Option<&Path>) -> Vec<Row> {
    let file = deployments(WORKLOADS);
    let commands = Vec::from_iter([ravelin].into_iter().chain(released));
    let times = in_turn(RUNS, &commands, |command| time(command, &file, WORKLOADS));
    let mut rows = vec![[
        format!("{WORKLOADS} Deployments, in {} MiB of YAML", scratch::read(&file).len() >> 20),
        with_spread(&times[0], "s"),
        at_most(1.0, "s", median(&times[0])),
    ]];
    if let Some(theirs) = times.get(1) {
        let ratio = median(&times[0]) / median(theirs);
        rows.push([
            "The same with release 0.1.0".to_owned(),
            with_spread(theirs, "s"),
            NONE.to_owned(),
        ]);
        rows.push([
            "The time, over the release's".to_owned(),
            figure(ratio),
            at_most(0.5, "", ratio),
        ]);
    }
    rows
}

fn beside_kyverno(ravelin: &Path) -> [Row; 3] {
    let rule = json!({
        "name": "restricted",
        "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
        "validate": {"failureAction": "Enforce", "podSecurity": {"level": "restricted", "version": VERSION}},
    });
    let policy = json!({
        "apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "pod-security"},
        "spec": {"rules": [rule]},
    });
    let files = [
        deployments(WORKLOADS_FOR_KYVERNO),
        scratch::file("policy.yaml", in_block_style(&[policy])),
    ];
    let [manifests, policy] = files.each_ref().map(|file| scratch::text(file));
    let commands = [
        (ravelin.to_owned(), vec!["check", manifests, "--policy-version", VERSION]),
        (programs::tool("kyverno"), vec!["apply", policy, "--resource", manifests]),
    ];
    let runs = in_turn(RUNS, &commands, |(program, arguments)| cpu_seconds(program, arguments));
    let summary = runs[1][0].0.lines().last().unwrap_or_default();
    let counts = summary.split([' ', ',']).filter_map(|word| word.parse::<usize>().ok());
    assert_eq!(counts.take(2).sum::<usize>(), WORKLOADS_FOR_KYVERNO, "Kyverno says {summary}");
    assert!(runs[0][0].0.contains(&format!("{WORKLOADS_FOR_KYVERNO} workloads checked")));
    let [own, theirs] = [0, 1].map(|it| Vec::from_iter(runs[it].iter().map(|run| run.1)));
    let percent = 100.0 * median(&own) / median(&theirs);
    [
        [
            format!("CPU for {WORKLOADS_FOR_KYVERNO} Deployments"),
            with_spread(&own, "s"),
            NONE.to_owned(),
        ],
        ["The same with `kyverno apply`".to_owned(), with_spread(&theirs, "s"), NONE.to_owned()],
        [
            "The CPU, as a share of Kyverno's".to_owned(),
            format!("{} %", figure(percent)),
            at_most(2.0, "%", percent),
        ],
    ]
}

fn growth(ravelin: &Path, what: &str, few: usize, workload: fn(usize) -> Value) -> Row {
    let files =
        [few, 10 * few].map(|it| scratch::file("large.yaml", in_block_style(&[workload(it)])));
    let times = in_turn(RUNS, &files, |file| time(ravelin, file, 1));
    let ratio = median(&times[1]) / median(&times[0]);
    [
        format!("The time for {} {what}, over that for {few}", 10 * few),
        figure(ratio),
        at_most(LINEAR, "", ratio),
    ]
}

fn with_containers(count: usize) -> Value {
    let mut pod = generate::baseline_pod("web");
    pod["spec"]["containers"] =
        (0..count).map(|n| json!({"name": format!("c{n}"), "image": "app"})).collect();
    pod
}

fn with_claims(count: usize) -> Value {
    let (mut pod, names) = (generate::baseline_pod("web"), (0..count).map(|n| format!("v{n}")));
    pod["spec"]["volumes"] = names.clone().map(|name| json!({"name": name})).collect();
    let mut set = generate::workload("StatefulSet", &pod);
    set["spec"]["volumeClaimTemplates"] =
        names.map(|name| json!({"metadata": {"name": name}})).collect();
    set
}

/// A YAML stream in the block style that people write.
pub fn in_block_style(objects: &[Value]) -> String {
    let mut yaml = String::new();
    for object in objects {
        yaml += "---";
        write_block(object, 0, &mut yaml);
        yaml += "\n";
    }
    yaml
}

fn write_block(value: &Value, indent: usize, yaml: &mut String) {
    let entries: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(key, it)| (format!("{key}:"), it)).collect(),
        Value::Array(items) => items.iter().map(|item| ("-".to_owned(), item)).collect(),
        _ => Vec::new(),
    };
    if entries.is_empty() {
        *yaml += &format!(" {value}");
    }
    for (lead, value) in entries {
        *yaml += &format!("\n{:indent$}{lead}", "");
        write_block(value, indent + 2, yaml);
    }
}

/// What a command prints, and its user and system time.
pub fn cpu_seconds(program: &Path, arguments: &[&str]) -> (String, f64) {
    let mut command = programs::command("bash");
    command
        .args(["-c", r#"TIMEFORMAT='%U %S'; time "$@" 2>&1"#, "bash"])
        .arg(program)
        .args(arguments);
    let output = process::run(&mut command);
    let seconds =
        output.stderr.split_whitespace().map(|it| it.parse::<f64>().expect("bash prints seconds"));
    (output.stdout.clone(), seconds.sum())
}
