//! What the dispatcher reads from the cluster and from Secrets Manager.

use harness::endpoint::{Request, verdict};
use harness::environment::config_file;
use harness::support::dispatch::*;
use harness::webhooks::{Answer, Call, Webhooks};
use harness::{Emulator, Endpoint, Environment, cli, programs, scratch, wait};
use serde_json::{Value, json};

use crate::support::{assert_allowed, assert_mentions, moto, shared_cluster, text};

/// The path that the validating dispatcher's first entry is registered with.
fn first_entry_path(section: &Value) -> String {
    let (config, base) = (config(section), "https://ravelin.example.com");
    let output =
        cli::run(&["register", "--dry-run", "--url", base, "--config", scratch::text(&config)])
            .success();
    let mut paths = output.lines().filter_map(|line| Some(line.split_once(base)?.1));
    paths.find(|path| path.starts_with(VALIDATE)).expect("it has an entry").to_owned()
}

#[test]
fn the_namespace_is_read_once_and_only_if_nothing_else_tells() {
    let (cluster, webhooks) = (shared_cluster(), Webhooks::start(Call::allow));
    let namespace = cluster.namespace(&[("team", "a")]);
    let entry = |name, key: &str, value: &str| {
        ignoring(with(
            webhooks.entry(name),
            json!({"namespaceSelector": {"matchLabels": {key: value}}}),
        ))
    };
    let by_name = entry("named", "kubernetes.io/metadata.name", &namespace);
    let hooks = [entry("a", "team", "a"), entry("b", "team", "b"), by_name.clone()];
    let (section, by_name) = (section(&hooks, &hooks), section(&[], &[by_name]));
    let review = creation().with("namespace", json!(namespace));

    // These have no kubeconfig, so a lookup fails, whatever the failure policy.
    let blind = function(VALIDATE, &section, Environment::new());
    let message = format!("Internal error occurred: failed to look up namespace \"{namespace}\"");
    assert_eq!(blind.review(VALIDATE, &review)["status"]["message"], message);
    assert_allowed(&blind.review(VALIDATE, &review.clone().with("operation", json!("DELETE"))));
    assert_allowed(&blind.review(&first_entry_path(&section), &review));
    assert_allowed(&function(MUTATE, &by_name, Environment::new()).review(MUTATE, &review));
    assert_eq!(paths(&webhooks.take_calls()), "a named");

    let seeing = function(MUTATE, &section, Environment::new().kubeconfig(&cluster.reader));
    assert_allowed(&seeing.review(&format!("{MUTATE}/default.outdated"), &review));
    assert_eq!(paths(&webhooks.take_calls()), "a named");
    let missing = scratch::unique("missing");
    let status = &seeing.review(MUTATE, &creation().with("namespace", json!(missing)))["status"];
    assert_eq!(
        (&status["code"], text(&status["message"])),
        (&json!(404), &*format!("namespaces \"{missing}\" not found"))
    );
    let reads = |name: &str| {
        let is_read = |event: &&Value| event["requestURI"] == format!("/api/v1/namespaces/{name}");
        cluster.audit_events().iter().filter(is_read).count()
    };
    wait::until("the last read is in the audit log", || reads(&missing) > 0);
    assert_eq!(reads(&namespace), 1);
}

#[test]
fn each_cluster_has_its_own_url_and_token_which_follows_a_rotation() {
    let webhooks = Webhooks::start(|call| match call.authorization.as_deref() {
        Some("Bearer old-t0ken") if call.request()["name"] == "rotated" => {
            Answer::Http(401, String::new(), String::new())
        }
        _ => call.allow(),
    });
    let entry =
        with(webhooks.entry("a"), json!({"clientConfig": webhooks.client_config("for/{cluster}")}));
    let (mut section, secret) = (section(&[entry], &[]), scratch::unique("ravelin/dispatch/a"));
    section["hooks"] =
        json!({"a.example.com": {"bearerTokenSecret": format!("{secret}/{{cluster}}")}});
    moto().create_secret(&format!("{secret}/east"), "old-t0ken\n");
    let start = |callers: Value| {
        let config =
            json!({"dispatch": section, "callers": callers, "clusters": {"east": {}, "west": {}}});
        let environment =
            Environment::new().config(&config_file(config)).set("AWS_ENDPOINT_URL", moto().url());
        Emulator::start(&programs::binary("dispatch-validate"), &environment)
    };
    let function = start(json!({"trustNetwork": true}));
    let ask = |cluster: &str, name: &str| {
        let review = creation().with("name", json!(name));
        verdict(
            &review,
            &function.send(&Request::review(&format!("{VALIDATE}/{cluster}"), &review)),
        )
    };
    assert_allowed(&ask("east", "first"));
    moto().put_secret(&format!("{secret}/east"), "new-t0ken");
    assert_allowed(&ask("east", "cached"));
    assert_allowed(&ask("east", "rotated"));
    assert_mentions(
        text(&ask("west", "first")["status"]["message"]),
        "its bearer token cannot be read",
    );

    let calls = webhooks.take_calls();
    let tokens: Vec<_> = calls.iter().map(|call| call.authorization.as_deref().unwrap()).collect();
    assert_eq!(tokens, ["old", "old", "old", "new"].map(|age| format!("Bearer {age}-t0ken")));
    assert!(calls.iter().all(|call| call.path == "for/east"));
    assert!(!function.process().stdout().contains("t0ken"));

    let open = start(json!({}));
    open.invoke(&json!({}));
    assert_mentions(&open.process().stdout(), "dispatch-validate writes to cluster");
}
