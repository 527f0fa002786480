//! Reading webhook configurations, and the registration that follows from them.

#![allow(clippy::unwrap_used, reason = "the helpers of tests")]

use std::sync::Arc;

use dispatch::{DispatchMutate, DispatchValidate};
use serde_json::{Value, json};
use shared::config::{Configuration, Sections};
use shared::description::Description;
use shared::{Endpoint, Instance};

const HEADER: &str = "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: checks}
webhooks:
";

const HOOK: &str = "\
- name: a.example.com
  clientConfig:
    url: https://example.com/s3cr3t
  rules:
  - {operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}
  sideEffects: None
  admissionReviewVersions: [v1]
";

fn load(hooks: impl AsRef<[u8]>, settings: &str) -> Result<Vec<Instance>, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("hooks.yaml"), hooks).unwrap();
    let text = format!(
        "apiVersion: ravelin/v1\nkind: Configuration\ndispatch:\n  \
         webhookConfigurations: [hooks.yaml]\n  {settings}"
    );
    let file = folder.path().join("ravelin.yaml");
    let configuration = Configuration::parse_as(
        &file,
        &text,
        &Sections::Own(Endpoint::of::<DispatchValidate>().section),
    )
    .unwrap();
    let endpoints = [Endpoint::of::<DispatchValidate>(), Endpoint::of::<DispatchMutate>()];
    let instances = Instance::all(&endpoints, configuration.top_level());
    let prefix = format!("{}/", folder.path().display());
    instances.map_err(|error| error.to_string().replace(&prefix, ""))
}

fn describe(stage: &str, differences: &[&str], settings: &str) -> Description {
    Arc::into_inner(configure(stage, differences, settings).description).unwrap()
}

/// One file of hooks that differ from [`HOOK`] in a few lines each.
fn configure(stage: &str, differences: &[&str], settings: &str) -> Instance {
    let hooks = differences.iter().enumerate().map(|(index, lines)| {
        format!(
            "{}  {}\n",
            HOOK.replace("a.example", &format!("h{index}.example")),
            lines.replace('\n', "\n  ")
        )
    });
    load(HEADER.replace("Validating", stage) + &hooks.collect::<String>(), settings)
        .unwrap()
        .remove(0)
}

#[test]
fn a_bad_hook_is_refused_by_name_and_line_without_its_url() {
    let url = "url: https://example.com/s3cr3t";
    let more = |lines: &str| ("[v1]\n", format!("[v1]\n  {lines}\n"));
    let cel = |text: &str| more(&format!("matchConditions: [{{name: a, expression: \"{text}\"}}]"));
    let instead = |text: &str| (url, text.to_owned());
    for ((from, to), line, field, problem) in [
        (
            instead("service: {namespace: a, name: b}"),
            7,
            "clientConfig.service",
            "a Service cannot be reached",
        ),
        (
            instead("url: http://example.com/s3cr3t"),
            7,
            "clientConfig.url",
            "must start with https://",
        ),
        (
            instead("url: https://a:s3cr3t@example.com"),
            7,
            "clientConfig.url",
            "may not have a query",
        ),
        (instead("url: https://example.com?s3cr3t"), 7, "clientConfig.url", "may not have a query"),
        (
            instead("url: https://example.com:99999/s3cr3t"),
            7,
            "clientConfig.url",
            "has an invalid port",
        ),
        (
            instead("url: https://example.com/{Cluster}"),
            7,
            "clientConfig.url",
            "may hold no placeholder",
        ),
        (
            instead("url: https://example.com/dispatch/mutate"),
            7,
            "clientConfig.url",
            "leads to the dispatcher itself",
        ),
        (
            instead("url: https://example.com/live/dispatch//validate/a/s3cr3t"),
            7,
            "clientConfig.url",
            "leads to the dispatcher",
        ),
        (instead("https://example.com/s3cr3t"), 6, "clientConfig", "must be a map with a url"),
        (instead(&format!("{url}\n    caBundle: Cg==")), 8, "clientConfig.caBundle", "must be PEM"),
        (("[CREATE]", "[PATCH]".into()), 9, "rules[0].operations", "must be CREATE, UPDATE"),
        (("[apps]", "[]".into()), 9, "rules[0].apiGroups", "may not be empty"),
        (("  sideEffects: None\n", String::new()), 5, "sideEffects", "must be None or"),
        (("[v1]\n", "[v2]\n".into()), 11, "admissionReviewVersions", "must include v1 or v1beta1"),
        (more("timeoutSeconds: 31"), 12, "timeoutSeconds", "must be from 1 to 30"),
        (more("reinvocationPolicy: Never"), 12, "reinvocationPolicy", "only a mutating"),
        (
            more("objectSelector: {matchExpressions: [{key: a, operator: in}]}"),
            12,
            "objectSelector.matchExpressions[0].operator",
            "must be In,",
        ),
        (
            cel("objet.kind == 'a'"),
            12,
            "matchConditions[0].expression",
            "is not valid CEL at 1:1: undeclared reference to 'objet'",
        ),
        (
            cel("object.kind.matches('a(?=b)')"),
            12,
            "matchConditions[0].expression",
            "is not valid CEL at 1:13: error parsing regexp",
        ),
        (cel("object.kind =="), 12, "matchConditions[0].expression", "is not valid CEL at 1:"),
    ] {
        let error = load(HEADER.to_owned() + &HOOK.replace(from, &to), "").err().unwrap();
        let start =
            format!("hooks.yaml:{line}: webhooks[0].{field}: webhook \"a.example.com\": {problem}");
        assert!(error.starts_with(&start) && !error.contains("s3cr3t"), "{to}: {error}");
    }
}

#[test]
fn a_service_that_the_proxy_cannot_call_is_refused() {
    let token = "hooks: {a.example.com: {bearerTokenSecret: a}}";
    for (fields, more, settings, field, problem) in [
        ("name: b", "", "", "service.namespace", "must be a lowercase RFC 1123 label"),
        ("namespace: a, name: 'b:80'", "", "", "service.name", "must be a lowercase"),
        ("namespace: a, name: b, port: 0", "", "", "service.port", "must be from 1 to 65535"),
        ("namespace: a, name: b, port: 65536", "", "", "service", "must be a map with a namespace"),
        ("namespace: a, name: b, path: s3cr3t", "", "", "service.path", "must start with a slash"),
        ("namespace: a, name: b, path: /../s3cr3t", "", "", "service.path", "must start with a"),
        ("namespace: a, name: b, path: '/a?b'", "", "", "service.path", "must start with a slash"),
        ("namespace: a, name: b, path: /dispatch/mutate", "", "", "service.path", "leads to the"),
        ("namespace: a, name: b", "url: https://example.com", "", "url", "may not be set beside"),
        ("namespace: a, name: b", "", token, "service", "the apiserver's proxy passes no token on"),
    ] {
        let target = format!("service: {{{fields}}}\n    {more}");
        let hooks = HEADER.to_owned() + &HOOK.replace("url: https://example.com/s3cr3t", &target);
        let error = load(hooks, &format!("serviceProxy: true\n  {settings}")).err().unwrap();
        let text =
            format!("webhooks[0].clientConfig.{field}: webhook \"a.example.com\": {problem}");
        assert!(error.contains(&text) && !error.contains("s3cr3t"), "{target}: {error}");
    }
}

#[test]
fn a_service_counts_as_writing_and_its_unused_ca_bundle_is_pointed_out() {
    let target = "service: {namespace: a, name: b}\n    caBundle: Cg==";
    let hooks = HEADER.to_owned() + &HOOK.replace("url: https://example.com/s3cr3t", target);
    let instance = load(hooks, "serviceProxy: true").unwrap().remove(0);
    assert!(instance.writes());
    let warning = "the apiserver's proxy verifies no certificate, so the caBundle of \
        \"a.example.com\" has no effect";
    assert_eq!(instance.description.warnings(), [warning]);
}

#[test]
fn files_and_settings_that_cannot_be_meant_are_refused() {
    let one = format!("{HEADER}{HOOK}");
    let shadow = "hooks: {a.example.com: {shadow: true}}";
    for (hooks, settings, start) in [
        (
            format!("{one}---\n{one}"),
            "",
            "hooks.yaml:17: webhooks[0].name: webhook \"a.example.com\": the name is already used in \"checks\"",
        ),
        (
            format!("---\n# none\n---\n{one}---\n---\nkind: Pod\n"),
            "",
            "hooks.yaml:17: kind: must be Validating",
        ),
        (
            format!("{one}  objectSelector: {{matchLabel: {{a: b}}}}"),
            "",
            "hooks.yaml:12: webhooks[0].objectSelector.matchLabel: unknown field",
        ),
        (one.replace("webhooks:", "webhook:"), "", "hooks.yaml:4: webhook: unknown key"),
        (
            String::new(),
            "",
            "ravelin.yaml:4: dispatch.webhookConfigurations[0]: \"hooks.yaml\" holds no webhooks",
        ),
        (
            one.clone(),
            "hooks:\n    b.example.com: {shadow: true}",
            "ravelin.yaml:6: dispatch.hooks.b.example.com: cluster \"default\" has no such webhook",
        ),
        (
            one.replace("None", "Unknown"),
            shadow,
            "hooks.yaml:10: webhooks[0].sideEffects: webhook \"a.example.com\": a shadow hook",
        ),
    ] {
        let error = load(&hooks, settings).err().unwrap();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn lists_and_windows_files_read_as_a_plain_object_does() {
    let plain = format!("{HEADER}{HOOK}");
    let indented = |text: &str| text.replace('\n', "\n  ");
    let (_, untyped) = plain.split_once("Configuration\n").unwrap();
    let utf16 = format!("\u{feff}{plain}").replace('\n', "\r\n");
    let entries = |bytes: &[u8]| format!("{:?}", load(bytes, "").unwrap()[0].description);
    for variant in [
        format!("apiVersion: v1\nkind: List\nitems:\n- {}", indented(&plain)).into_bytes(),
        format!(
            "apiVersion: admissionregistration.k8s.io/v1\n\
             kind: ValidatingWebhookConfigurationList\nitems:\n- {}",
            indented(untyped),
        )
        .into_bytes(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        assert_eq!(entries(&variant), entries(plain.as_bytes()));
    }
}

#[test]
fn validating_hooks_share_an_entry_only_if_they_are_registered_alike() {
    let differences = [
        "timeoutSeconds: 2",
        "timeoutSeconds: 3",
        "failurePolicy: Ignore",
        "# in shadow mode",
        "objectSelector: {matchLabels: {a: b}}",
        "namespaceSelector: {matchLabels: {a: b}}",
        "matchPolicy: Exact\ntimeoutSeconds: 30",
    ];
    let instance = configure("Validating", &differences, "hooks: {h3.example.com: {shadow: true}}");
    let entries = instance
        .description
        .hooks()
        .iter()
        .map(|e| (e.fail_closed, e.timeout_seconds, e.exact_versions));
    let expected = [
        (true, 5, false),
        (false, 15, false),
        (true, 15, false),
        (true, 15, false),
        (true, 30, true),
    ];
    assert_eq!(entries.collect::<Vec<_>>(), expected);
    assert!(instance.reads_namespaces() && !instance.writes());
}

#[test]
fn an_entry_is_renamed_when_its_hooks_change_so_that_the_old_one_runs_them_all() {
    let name =
        |differences: &[&str]| describe("Validating", differences, "").hooks()[0].name.clone();
    assert_eq!(name(&["", ""]), name(&["", "timeoutSeconds: 1"]));
    assert_ne!(name(&["", ""]), name(&["", "objectSelector: {matchLabels: {a: b}}"]));
}

#[test]
fn the_mutating_chain_is_one_entry_that_is_reinvoked_only_if_every_hook_may_be() {
    let first = "reinvocationPolicy: IfNeeded\nnamespaceSelector: {matchLabels: {team: a}}";
    let second = "failurePolicy: Ignore\nnamespaceSelector: {matchLabels: {team: b}}";
    let [entry] = describe("Mutating", &[first, second], "").hooks().to_vec().try_into().unwrap();
    let teams: Value =
        json!({"matchExpressions": [{"key": "team", "operator": "In", "values": ["a", "b"]}]});
    assert_eq!(json!(entry.namespace_selector), teams);
    assert_eq!((entry.rules.len(), entry.fail_closed, entry.reinvoke), (1, true, false));
    assert!(describe("Mutating", &[first, first], "").hooks()[0].reinvoke);
}

#[test]
fn a_shadow_mutator_leaves_the_entry_of_the_chain_as_it_was() {
    let enforced = "timeoutSeconds: 2\nobjectSelector: {matchLabels: {a: b}}";
    let [alone] = describe("Mutating", &[enforced], "").hooks().to_vec().try_into().unwrap();
    let settings = "hooks: {h1.example.com: {shadow: true}}";
    let hooks = describe("Mutating", &[enforced, "reinvocationPolicy: IfNeeded"], settings)
        .hooks()
        .to_vec();
    let [chain, shadow] = hooks.try_into().unwrap();
    assert_eq!(format!("{chain:?}"), format!("{alone:?}"));
    assert_eq!((shadow.fail_closed, shadow.reinvoke), (false, false));
}

#[test]
fn a_token_or_a_side_effect_counts_as_writing() {
    let writes = |effects, extras: &str| {
        let settings = format!("hooks: {{a.example.com: {{{extras}}}}}");
        load(format!("{HEADER}{}", HOOK.replace("None", effects)), &settings).unwrap()[0].writes()
    };
    assert!(writes("NoneOnDryRun", "") && writes("None", "bearerTokenSecret: a, shadow: true"));
    assert!(!writes("None", "") && !writes("NoneOnDryRun", "shadow: true"));
}

#[test]
fn hooks_of_one_name_get_entries_and_settings_of_their_own() {
    let other = format!("{}{HOOK}  matchPolicy: Exact\n", HEADER.replace("checks", "others"));
    let hooks = format!("{HEADER}{HOOK}---\n{other}");
    let entries = |settings| load(&hooks, settings).unwrap()[0].description.hooks().to_vec();
    let [first, second] = entries("").try_into().unwrap();
    assert_ne!(first.name, second.name);
    for (settings, fail_closed) in [
        ("hooks: {a.example.com: {shadow: true}}", [false, false]),
        ("hooks: {others/a.example.com: {shadow: true}}", [true, false]),
        ("hooks: {a.example.com: {shadow: true}, others/a.example.com: {}}", [false, true]),
    ] {
        let found: Vec<_> = entries(settings).iter().map(|entry| entry.fail_closed).collect();
        assert_eq!(found, fail_closed, "{settings}");
    }
}

#[test]
fn the_chain_is_cut_only_where_the_apiserver_has_to_convert() {
    let entries = |hooks: &[(&str, &str, &str)]| {
        let hook = |(index, (group, version, more)): (usize, &(&str, &str, &str))| {
            let rule = format!("['{group}'], apiVersions: ['{version}']");
            let hook = HOOK.replace("[apps], apiVersions: [v1]", &rule);
            format!("{}  {more}\n", hook.replace("a.example", &format!("h{index}.example")))
        };
        let hooks: String = hooks.iter().enumerate().map(hook).collect();
        let instances = load(HEADER.replace("Validating", "Mutating") + &hooks, "").unwrap();
        instances[0].description.hooks().iter().map(|entry| entry.reinvoke).collect::<Vec<_>>()
    };
    let (all, exact, again) =
        (("*", "*", ""), "matchPolicy: Exact", "reinvocationPolicy: IfNeeded");
    assert_eq!(entries(&[("apps", "v1", ""), all]).len(), 1);
    assert_eq!(entries(&[("a.io", "v1", ""), ("b.io", "v2", "")]).len(), 1);
    assert_eq!(entries(&[("a.io", "v1", exact), all]).len(), 1);
    assert_eq!(entries(&[("a.io", "v1", ""), all, all]).len(), 2);
    let hooks = [("a.io", "v1", again), ("a.io", "v1", ""), ("a.io", "v2", "")];
    assert_eq!(entries(&hooks), [true, false, false]);
}

#[test]
fn a_condition_that_is_too_long_gives_up_its_last_terms_with_a_warning() {
    let described = |count| {
        let hook = |index| {
            let expression = format!("request.name != '{}{index}'", "x".repeat(1000));
            format!(
                "objectSelector: {{matchLabels: {{team: t{index}}}}}\n\
                 matchConditions: [{{name: a, expression: \"{expression}\"}}]"
            )
        };
        let hooks: Vec<_> = (0..count).map(hook).collect();
        let description = describe("Mutating", &Vec::from_iter(hooks.iter().map(|it| &**it)), "");
        let expression = &description.hooks()[0].match_conditions[0].expression;
        assert!(expression.len() <= 100_000 && expression.contains("\"t7\""));
        (expression.contains("request.name"), description.warnings().join("\n"))
    };
    assert_eq!(described(50), (true, String::new()));
    let (has_conditions, warning) = described(100);
    assert!(
        !has_conditions && warning.contains("are too long for one match condition"),
        "{warning}"
    );
}
