//! `ravelin check` reads files as kubectl does.

use harness::generate;

use super::*;

#[test]
fn kubectl_and_check_find_the_same_pods_with_the_same_verdicts() {
    let cluster = plugin_cluster();
    let namespace = cluster.namespace(&[(ENFORCE, "baseline")]);
    let (bad, json) = (privileged_if("true"), generate::privileged_pod("web"));
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", bad.replace('\n', "\r\n")).encode_utf16().flat_map(unit).collect()
    };
    let context = |inside: &str| format!("{POD}      securityContext:\n        {inside}\n");
    let texts = [
        format!("---\n---\n# only a comment\n--- # note\n{POD}---\n# Source: chart/a.yaml\n{bad}...\n"),
        format!("\u{feff}{POD}---\n{bad}").replace('\n', "\r\n"),
        context("seLinuxOptions:\n          type: a\n            b").replace('\n', "\r\r\n"),
        format!("{json:#}\n{}\n", generate::baseline_pod("web")).replace("  ", "\t"),
        json.to_string().replace(r#""name":"web""#, r#""name":"web","annotations":{"a":"\ud83d\ude00\/"}"#),
        json!({"apiVersion": "v1", "kind": "List", "items": [json, generate::baseline_pod("b")]}).to_string(),
        json!({"apiVersion": "v1", "kind": "PodList", "items": [{"metadata": {"name": "a"}, "spec": json["spec"]}]}).to_string(),
        ["yes", "on", "Y", "Off", "n", "!!bool 'true'", "~"].map(privileged_if).join("---\n"),
        format!("{POD}      securityContext: &a {{privileged: true}}\n    - {{name: b, image: b, securityContext: {{<<: *a}}}}\n"),
        context("<<: {privileged: true}\n        privileged: false"),
        context("privileged: false\n        <<: {privileged: true}"),
        context("<<: [{privileged: true}, {privileged: false}]"),
        context("privileged: false\n        privileged: true"),
        ["!!merge <<", "! <<"].map(|key| context(&format!("{key}: {{privileged: true}}"))).join("---\n"),
        format!("{POD}  !!binary aG9zdFBJRA==: true\n"),
        format!("{POD}      ports: [{{containerPort: 1, hostPort: 0120}}, {{containerPort: 2, hostPort: 0x51}}, {{containerPort: 3, hostPort: 1_0.0}}]\n"),
        format!("{POD}      resources: {{limits: {{cpu: 0.5, memory: 1e9}}}}\n      securityContext:\n      env:\n  nodeSelector: {{a: }}\n  volumes: [{{name: a, secret: {{secretName: a, defaultMode: 0644}}}}, {{name: b, emptyDir: }}]\n"),
        format!("{POD}      args: [\"a\n        b\", 2027-06-30, 1:30, '{{{{ x }}}}']\n      command:\n        - |\n          ---\n"),
    ];
    let files = texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]);
    for bytes in files {
        let (file, shown) = (scratch::file("in.yaml", &bytes), String::from_utf8_lossy(&bytes));
        let real = cluster.kubectl(&[
            "create",
            "--dry-run=server",
            "-n",
            &namespace,
            "-f",
            scratch::text(&file),
        ]);
        let denials =
            real.stderr.lines().map(|line| line.split_once("latest\": ").map_or(line, |it| it.1));

        let (code, report) = check_json(&bytes, BASELINE);
        let (allowed, refused): (Vec<_>, Vec<_>) =
            list(&report["results"]).iter().partition(|it| it["allowed"] == true);
        let refused: Vec<_> = refused.into_iter().map(details).collect();
        assert_eq!(refused, denials.collect::<Vec<_>>(), "{shown}\n{report}");
        assert_eq!(
            (allowed.len(), Some(code)),
            (real.stdout.lines().count(), real.code),
            "{shown}\n{report}"
        );
    }
}
