//! The digest of an endpoint's settings, which its probe gives and `status` compares.

use std::collections::BTreeMap;

use catalog::Catalog;
use harness::support::dispatch::{VALIDATE, section, serve};
use harness::webhooks::{Call, Webhooks};
use harness::{Endpoint, Review, scratch};
use serde_json::json;
use shared::callers::Digest;
use shared::config::{ConfigError, Configuration, Section, Sections};
use shared::description::Description;
use shared::{Context, Failure, Instance, Request, Verdict, Webhook};

use crate::support::*;

const CONFIG: &str = "\
apiVersion: ravelin/v1
kind: Configuration
podSecurity: {warnOnly: true, defaults: {enforce: baseline}}
dispatch: {webhookConfigurations: [hooks.yaml]}
gameServers: {providerConfig: providers.toml}
clusters:
  prod: {context: one, callers: {sourceAddresses: [192.0.2.1]}}
  test: {podSecurity: {newestVersion: v1.30}}
";
const HOOKS: &str = "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: checks}
webhooks:
- name: a.example.com
  clientConfig: {url: 'https://127.0.0.1:1/'}
  rules: [{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [pods]}]
  sideEffects: None
  admissionReviewVersions: [v1]
";
const PROVIDERS: &str =
    "[kubernetes]\nenable = true\n[kubernetes.hostPort]\nmin_port = 8000\nmax_port = 9000\n";

/// The digests for `prod` by section, after each file was saved by `save` in a new folder.
fn digests(save: impl Fn(&str) -> Vec<u8>) -> BTreeMap<&'static str, Digest> {
    let folder = scratch::folder("config");
    for (name, text) in
        [("ravelin.yaml", CONFIG), ("hooks.yaml", HOOKS), ("providers.toml", PROVIDERS)]
    {
        scratch::write(&folder.join(name), save(text));
    }
    let catalog = Catalog::builtin();
    let configuration = catalog.load(Some(&folder.join("ravelin.yaml"))).expect("it is valid");
    let instances = catalog.instances(&configuration.clusters()[0]).expect("it is valid");
    instances.iter().map(|it| (it.endpoint.section.name, it.settings.digest())).collect()
}

/// The sections whose digests change if the files are saved by `save`.
fn changed(save: impl Fn(&str) -> Vec<u8>) -> Vec<&'static str> {
    let (before, after) = (digests(|text| text.into()), digests(save));
    before.keys().copied().filter(|section| before[section] != after[section]).collect()
}

#[test]
fn it_changes_with_what_is_in_force_and_with_nothing_else() {
    for (old, new, expected) in [
        ("warnOnly: true", "warnOnly: false", &["podSecurity"][..]),
        ("context: one", "podSecurity: {defaults: {enforce: restricted}}", &["podSecurity"]),
        ("127.0.0.1:1", "127.0.0.1:2", &["dispatch"]),
        ("9000", "9001", &["gameServers"]),
        ("192.0.2.1", "192.0.2.2", &["dispatch", "gameServers", "podSecurity"]),
        ("v1.30", "v1.31", &[]),
        ("context: one", "context: two", &[]),
        ("context: one", "podSecurity: {warnOnly: true}", &[]),
        ("warnOnly: true", "warnOnly: true, fix: null", &[]),
        (
            "warnOnly: true, defaults: {enforce: baseline}",
            "defaults: {enforce: 'baseline'}, warnOnly: true",
            &[],
        ),
        ("min_port = 8000\nmax_port = 9000", "max_port = 9_000\nmin_port = 8000", &[]),
        ("\n", " # a comment\r\n", &[]),
    ] {
        assert!([CONFIG, HOOKS, PROVIDERS].concat().contains(old), "{old}");
        assert_eq!(changed(|text| text.replace(old, new).into()), expected, "{new}");
    }
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(changed(utf16), [""; 0]);
}

#[test]
fn its_input_stays_the_same_in_every_release() {
    let input = r#"{"callers":{"sourceAddresses":["192.0.2.1"]},"section":{"defaults":{"enforce":"baseline"},"warnOnly":true}}"#;
    assert_eq!(digests(|text| text.into())["podSecurity"], Digest::of(input));
}

struct OwnFile;

impl Webhook for OwnFile {
    const NAME: &'static str = "own";
    const PATH: &'static str = "/own";
    const SECTION: &'static str = "own";
    type Answer = Verdict;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(section.resolve("list.txt").exists().then_some(Self))
    }

    fn describe(&self) -> Description {
        Description::default()
    }

    async fn review(&self, _: &Request, _: &Context<'_>) -> Result<Verdict, Failure> {
        Ok(Verdict::allow())
    }
}

#[test]
fn a_file_that_a_users_own_endpoint_resolves_counts_as_it_was_at_the_start() {
    let endpoints = [shared::Endpoint::of::<OwnFile>()];
    let digest = |text: &str| {
        let list = scratch::file("list.txt", text);
        let config = "{apiVersion: ravelin/v1, kind: Configuration, own: {}}";
        let (file, sections) =
            (list.with_file_name("ravelin.yaml"), Sections::Own(endpoints[0].section));
        let configuration = Configuration::parse_as(&file, config, &sections).unwrap();
        let instances = Instance::all(&endpoints, configuration.top_level()).unwrap();
        scratch::write(&list, "edited later");
        instances[0].settings.digest()
    };
    assert_eq!(digest("a\n"), digest("a\r\n"));
    assert_ne!(digest("a\n"), digest("b\n"));
}

#[test]
fn a_probe_that_does_not_ask_for_it_gets_the_words_of_the_first_release() {
    let server = serve(&section(&[Webhooks::start(Call::allow).entry("a")], &[]));
    let answer = |probe| {
        let review = Review::create("default", probe).with("dryRun", json!(true));
        text(&server.review(VALIDATE, &review)["status"]["message"]).to_owned()
    };
    let (asking, passed) =
        (shared::probe::object("1", "uid"), "ravelin probe passed: dispatch-validate");
    assert_eq!(answer(merged(asking.clone(), json!({"data": {"reportSettings": null}}))), passed);
    assert!(answer(asking).starts_with(&format!("{passed} settings=sha256:")));
}
