//! `ravelin check` reads folders and pipes, and names what it cannot read.

use harness::support::check::*;
use harness::{cli, generate, process, programs, scratch};
use serde_json::json;

use crate::support::*;

#[test]
fn a_folder_is_read_to_the_end_although_one_file_is_a_template() {
    let folder = scratch::folder("chart");
    std::fs::create_dir(folder.join("sub")).unwrap();
    std::os::unix::fs::symlink(&folder, folder.join("sub/loop")).unwrap();
    let mut old = generate::workload("Deployment", &generate::privileged_pod("old"));
    old["apiVersion"] = json!("extensions/v1beta1");
    for (name, contents) in [
        ("a.yaml", POD.replace("image: app", "image: {{ .Values.image }}")),
        ("README.md", "{{ not read".to_owned()),
        ("values.yaml", "replicas: 2".to_owned()),
        (
            "sub/b.yml",
            "{apiVersion: v1, kind: Service}\n---\n{apiVersion: a.example/v1, kind: Job}"
                .to_owned(),
        ),
        ("sub/c.json", old.to_string()),
    ] {
        scratch::write(&folder.join(name), contents);
    }
    let output = process::run(
        cli::command().current_dir(&folder).args(["check", ".", "gone.yaml"]).args(BASELINE),
    );
    assert_eq!(
        output.stdout,
        format!(
            "sub/c.json:1: Deployment default/old is refused by baseline:latest
  sub/c.json:1: {PRIVILEGED} [privileged]
    remedy: remove securityContext.privileged

a.yaml:7: error: {{{{ begins a template that is not rendered; render it first
gone.yaml: error: No such file or directory (os error 2)
sub/c.json:1: warning: clusters serve a Deployment only as apiVersion apps/v1
1 workload checked: 0 allowed, 1 refused; 3 other objects skipped (1 Job, 1 Service, 1 without a kind)
"
        )
    );
    assert_eq!(output.failure(2), "error: 2 errors in the input\n");
}

#[test]
fn standard_input_is_read_from_a_pipe() {
    let file = scratch::file("in.yaml", format!("\n# note\n{}", privileged_if("true")));
    let mut shell = programs::command("sh");
    shell
        .args(["-c", r#"cat "$1" | "$0" check --level baseline -"#])
        .arg(programs::binary("ravelin"))
        .arg(file);
    let output = process::run(&mut shell);
    assert!(
        output.stdout.starts_with(
            "<stdin>:3: Pod default/web is refused by baseline:latest\n  <stdin>:10: "
        ),
        "{}",
        output.stdout
    );
    assert_eq!(output.failure(1), "error: 1 workload would be refused\n");
}

#[test]
fn a_pipe_that_brings_nothing_is_an_error() {
    let mut shell = programs::command("sh");
    shell.args(["-c", r#"false | "$0" check -"#]).arg(programs::binary("ravelin"));
    let output = process::run(&mut shell);
    assert_mentions(&output.stdout, "<stdin>: error: holds no object");
    output.failure(2);
}

#[test]
fn nothing_that_is_wrong_with_a_file_passes_in_silence() {
    let with = |line: &str| format!("{POD}{line}\n");
    let levels = (1..30).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let bomb = format!("a0: &a0 x\n{}", levels.collect::<String>());
    let container = "8: error: spec.containers[0]";
    for (contents, expected) in [
        (
            with("      securityContext: {privilged: true}"),
            format!(
                "{container}.securityContext.privilged: unknown field; did you mean privileged?"
            ),
        ),
        (
            with("      SecurityContext: {}"),
            format!("{container}.SecurityContext: unknown field; did you mean securityContext?"),
        ),
        (
            with("      securityContext: {root: true}"),
            format!("{container}.securityContext.root: unknown field"),
        ),
        (
            with("      privileged: true"),
            format!("{container}.privileged: this field does not belong here"),
        ),
        (
            privileged_if("'true'"),
            format!(
                r#"{container}.securityContext.privileged: invalid type: string "true", expected a boolean"#
            ),
        ),
        (
            with("  hostPid: true"),
            "8: error: spec.hostPid: unknown field; did you mean hostPID?".into(),
        ),
        (
            with("  volumes: [{name: a, hostpath: {path: /}}]"),
            "8: error: spec.volumes[0].hostpath: unknown field; did you mean hostPath?".into(),
        ),
        (
            with("  securityContext: {capabilities: {}}"),
            "8: error: spec.securityContext.capabilities: this field does not belong".into(),
        ),
        (
            with("hostNetwork: true"),
            "8: error: hostNetwork: this field does not belong here".into(),
        ),
        (POD.replace("kind: Pod", "kind: pod"), "2: error: kind must be Pod".into()),
        (POD.replace("kind: Pod", "kind: Pdo"), r#"2: error: "Pdo" holds a pod, but is no"#.into()),
        (
            json!({"kind": "List", "Items": [generate::privileged_pod("web")]}).to_string(),
            r#"1: error: "List" holds a pod, but not in a list of items"#.into(),
        ),
        ("kind: namespace".into(), "1: error: kind must be Namespace".into()),
        (POD.replace("kind: Pod", "Kind: Pod"), "1: error: not an object with a kind".into()),
        (
            POD.replace("v1\nkind: Pod", "apps/v1\nkind: Deployment"),
            "5: error: spec.containers: this field does not belong".into(),
        ),
        (
            "apiVersion: batch/v1\nkind: Job\nspec: {}".into(),
            "3: error: spec.template.spec.containers: is required".into(),
        ),
        (privileged_if("true") + POD, r#"10: error: "kind" is set twice"#.into()),
        (
            namespace_object("a", json!({ENFORCE: "Baseline"})).to_string(),
            format!("1: error: metadata.labels[{ENFORCE}]: Invalid value"),
        ),
        (
            namespace_object("a", json!({format!("{ENFORCE}d"): "baseline"})).to_string(),
            format!("1: error: metadata.labels[{ENFORCE}d]: not a Pod"),
        ),
        (
            "kind: Namespace\nmetadata: {name: a, Labels: {}}".into(),
            "2: error: metadata.Labels: unknown field; did you mean labels?".into(),
        ),
        (
            "kind: Namespace\nmetadata: {name: a, labels: {b: yes}}".into(),
            "2: error: metadata.labels.b: invalid type: boolean".into(),
        ),
        (bomb, "8: error: aliases expand to more than 1000000 values".into()),
        ("[".repeat(200) + &"]".repeat(200), "1: error: nested more than 100 levels deep".into()),
        (with("  # note\u{2028}  hostPID: true"), "8: error: U+2028 is a line break to".into()),
        (with("  # note\u{85}  hostPID: true"), "8: error: U+0085 is a line break to".into()),
        (format!("# note\n{POD}").replace('\n', "\r"), "1: error: U+000D is a line break".into()),
        (
            privileged_if("true, !!str <<: {privileged: false}"),
            format!("{container}.securityContext.<<: unknown field"),
        ),
        ("a: !!binary '?'".into(), "1: error: !!binary takes base64".into()),
        ("a: &a [*a]".into(), "1: error: an anchor contains itself".into()),
        (format!("{POD}\0"), " error: not UTF-8 or UTF-16 text".into()),
        (" ".repeat((64 << 20) + 1), " error: larger than 64 MiB".into()),
    ] {
        let output = check(&contents, BASELINE);
        assert!(
            output.stdout.contains(&format!("in.yaml:{expected}")),
            "{expected}\n{}",
            output.stdout
        );
        output.failure(2);
    }
    let newer = check(with("  fieldOfNextYear: 1"), BASELINE).success();
    assert!(
        newer.starts_with("in.yaml:8: warning: spec.fieldOfNextYear: unknown field\n"),
        "{newer}"
    );
}

#[test]
fn no_value_of_the_wrong_shape_makes_it_panic() {
    let mut generator = generate::Generator::new(5);
    let junk = [
        json!(null),
        json!(1.5),
        json!("x"),
        json!([]),
        json!([null, 1, []]),
        json!({}),
        json!(true),
    ];
    let objects = (0..600).map(|_| {
        let mut object = generate::workload("StatefulSet", &generator.pod("web"));
        let mut place = &mut object["spec"];
        while generator.chance(0.85) {
            let keys = place.as_object().map(|map| map.keys().cloned().collect::<Vec<_>>());
            place = match keys.filter(|keys| !keys.is_empty()) {
                Some(keys) => &mut place[generator.pick(&keys)],
                None if place.get(0).is_some() => &mut place[0],
                None => break,
            };
        }
        *place = generator.pick(&junk);
        object
    });
    let objects: Vec<_> = objects.collect();
    let config = pod_security_config(json!({"fix": {"namespaces": ["*"], "runAsNonRoot": true}}));
    let (code, report) = check_json(documents(&objects), &["--config", scratch::text(&config)]);
    let entries = list(&report["results"]).iter().chain(list(&report["problems"]));
    let lines: std::collections::BTreeSet<_> =
        entries.filter_map(|entry| entry["line"].as_u64()).collect();
    assert_eq!((code, lines.len()), (2, objects.len()), "each is judged or reported");
}

#[test]
fn the_configuration_gets_the_same_tolerance() {
    let config = "\u{feff}--- # note
apiVersion: ravelin/v1
kind: Configuration
podSecurity:
  warnOnly: off
  exemptions:
  floors: [{namespaces: &all ['*'], enforce: baseline}]
  exceptions:
    - &first {namespaces: *all, check: hostPorts, values: [0120], reason: why, expires: 2999-01-01}
    - {<<: *first, check: privileged, values: [yes]}
---
# nothing more
";
    let bytes: Vec<_> =
        config.replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let config = scratch::file("ravelin.yaml", bytes);
    let pod = privileged_if("true") + "      ports: [{containerPort: 80, hostPort: 80}]";
    let (code, report) = check_json(pod, &["--config", scratch::text(&config)]);
    let used = json!(["exceptions[0] (hostPorts: why)", "exceptions[1] (privileged: why)"]);
    assert_eq!((code, &report["results"][0]["exceptions"]), (0, &used));
}
