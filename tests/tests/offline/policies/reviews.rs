//! What an apiserver does not offer: `warnOnly`, exceptions, and settings for each cluster.

use std::path::Path;

use harness::connection::on_wire;
use harness::endpoint::{Request, verdict};
use harness::environment::config_file;
use harness::support::check::documents;
use harness::support::policies::*;
use harness::{Emulator, Endpoint, Environment, Review, Server, programs, scratch};
use serde_json::{Value, json};

use crate::support::{
    assert_allowed, assert_mentions, kubeconfig_for, logged_decision, merged, text,
};

fn function(config: &Path) -> Emulator {
    Emulator::start(&programs::binary("policies"), &Environment::new().config(config))
}

fn bound(name: &str, spec: Value) -> [Value; 2] {
    [policy(name, spec), binding(name, json!({}))]
}

fn review(namespace: &str, name: &str) -> Review {
    Review::create(namespace, config_map(name, json!({"password": "hunter2"})))
}

#[test]
fn warn_only_refuses_nothing_and_the_log_names_each_failure_without_the_object() {
    let quoting = json!({"validations": [{"expression": "false", "messageExpression": "'' + object.data.password"}]});
    let function = function(&policies_config(
        &[bound("b", json!({})), bound("a", quoting)].concat(),
        json!({"warnOnly": true}),
    ));
    let review = review("shop", "web");
    let verdict = function.review(POLICIES_PATH, &review);
    assert_eq!(verdict["allowed"], true);
    let warning = text(&verdict["warnings"][0]);
    assert!(
        warning.starts_with("would be denied without warnOnly")
            && warning.ends_with("'a' denied request: hunter2"),
        "{warning}"
    );
    assert_eq!(logged_decision(&function, &review)["wouldDeny"], "a/a[0] [Deny], b/b[0] [Deny]");
    assert!(!function.process().stdout().contains("hunter2"));
}

#[test]
fn an_exception_excuses_its_own_policy_namespaces_kinds_and_names_until_it_ends() {
    let exception = |patch: Value| merged(json!({"policy": "a", "reason": "why"}), patch);
    let exceptions = json!([
        exception(
            json!({"namespaces": ["team-*"], "names": ["old-*"], "kinds": ["ConfigMap"], "expires": "2999-01-01"})
        ),
        exception(json!({"namespaces": ["ended"], "expires": "2020-01-01"})),
        exception(json!({"namespaces": ["other-kind"], "kinds": ["Secret"]})),
    ]);
    let by_name = json!({"validations": [{"expression": "object.metadata.name != 'old-b'"}]});
    let function = function(&policies_config(
        &[bound("a", json!({})), bound("b", by_name)].concat(),
        json!({"exceptions": exceptions}),
    ));
    let ask = |namespace, name| function.review(POLICIES_PATH, &review(namespace, name));

    let excused = ask("team-1", "old-a");
    assert_eq!(
        (&excused["allowed"], &excused["auditAnnotations"]["exceptions"]),
        (&json!(true), &json!("exceptions[0] (a: why)"))
    );
    for (namespace, name, policy) in [
        ("team-1", "new", "a"),
        ("shop", "old-a", "a"),
        ("other-kind", "x", "a"),
        ("ended", "x", "a"),
        ("team-1", "old-b", "b"),
    ] {
        assert_mentions(
            text(&ask(namespace, name)["status"]["message"]),
            &format!("Policy '{policy}' with"),
        );
    }
    assert_eq!(
        ask("ended", "x")["warnings"],
        json!(["exceptions[1] (a: why) expired on 2020-01-01"])
    );
}

#[test]
fn each_cluster_has_its_own_settings() {
    let clusters = json!({
        "prod": {},
        "staging": {"policies": {"warnOnly": true}},
        "edge": {"policies": {"files": ["edge.yaml"]}},
        "sandbox": {"policies": {"files": []}},
    });
    let config = config_file(json!({"policies": {"files": ["all.yaml"]}, "clusters": clusters}));
    for name in ["all", "edge"] {
        scratch::write(
            &config.with_file_name(format!("{name}.yaml")),
            documents(&bound(name, json!({}))),
        );
    }
    let environment = Environment::new().config(&config).set("RAVELIN_EXPOSURE", "private");
    let function = Emulator::start(&programs::binary("policies"), &environment);
    let ask =
        |cluster| function.review(&format!("{POLICIES_PATH}/{cluster}"), &review("shop", "web"));
    assert_mentions(text(&ask("prod")["status"]["message"]), "Policy 'all'");
    assert_mentions(text(&ask("edge")["status"]["message"]), "Policy 'edge'");
    assert_mentions(text(&ask("staging")["warnings"][0]), "would be denied");
    let request = Request::review(&format!("{POLICIES_PATH}/sandbox"), &review("shop", "web"));
    assert_eq!(function.send(&request).status, 403);
}

#[test]
fn the_namespace_is_looked_up_only_when_needed_and_a_failed_lookup_refuses_only_what_would_deny() {
    let reading = |name: &str| {
        let expression =
            format!("object.metadata.name != '{name}' || has(namespaceObject.metadata.labels)");
        json!({"validations": [{"expression": expression}]})
    };
    let objects = [
        policy("denies", reading("denied")),
        binding("denies", json!({})),
        policy("a-warns", reading("warned")),
        binding("a-warns", json!({"validationActions": ["Warn"]})),
    ];
    // The function has no kubeconfig, so every lookup fails.
    let function = function(&policies_config(&objects, json!({})));
    let plain = review("shop", "plain");
    assert_allowed(&function.review(POLICIES_PATH, &plain));
    assert_eq!(logged_decision(&function, &plain)["error"], Value::Null);

    let warned = review("shop", "warned");
    assert_allowed(&function.review(POLICIES_PATH, &warned));
    assert_mentions(
        text(&logged_decision(&function, &warned)["error"]),
        "failed to look up namespace",
    );
    let status = &function.review(POLICIES_PATH, &review("shop", "denied"))["status"];
    assert_eq!(status["code"], 500);
    assert_mentions(text(&status["message"]), "failed to look up namespace \"shop\"");
}

#[test]
fn costly_validations_end_in_an_apiservers_errors() {
    let costly = json!({"expression": "object.data.all(key, object.data[key].replace('a', object.data[key]) != '')"});
    for (count, expected) in [
        (1, "resulted in error: operation cancelled: actual cost limit exceeded"),
        (11, "denied request: validation failed due to running out of cost budget"),
    ] {
        let function = function(&policies_config(
            &bound("p", json!({"validations": vec![&costly; count]})),
            json!({}),
        ));
        let review = Review::create("shop", config_map("large", json!({"a": "a".repeat(20_000)})));
        assert_mentions(
            text(&function.review(POLICIES_PATH, &review)["status"]["message"]),
            expected,
        );
    }
}

#[test]
fn an_object_that_is_nested_deeply_is_judged_or_refused_but_never_let_past() {
    let ignoring = |expression: &str| json!({"failurePolicy": "Ignore", "validations": [{"expression": expression}]});
    let objects = [
        bound("a", ignoring("object.ok")),
        bound("b", ignoring("!object.looks || object.deep == object.deep")),
    ];
    let function = function(&policies_config(&objects.concat(), json!({})));
    let message = |ok: bool, looks: bool, depth: usize| {
        let review =
            review("shop", "web").with("object", json!({"ok": ok, "looks": looks, "deep": "here"}));
        let body = review
            .0
            .to_string()
            .replace(r#""here""#, &format!("{}{}", "[".repeat(depth), "]".repeat(depth)));
        verdict(&review, &function.send(&Request::new(POLICIES_PATH, body)))["status"]["message"]
            .take()
    };
    assert_eq!([message(true, true, 110), message(true, false, 9000)], [Value::Null, Value::Null]);
    assert_mentions(text(&message(false, false, 9000)), "failed expression: object.ok");
    assert_mentions(
        text(&message(true, true, 130)),
        "needs a part of the object that is nested too deeply",
    );
}

#[test]
fn serve_answers_others_while_a_small_review_is_costly() {
    let costly = json!({"expression": "object.items.all(a, object.items.all(b, a == b))"});
    let config = policies_config(&bound("p", json!({"validations": vec![costly; 9]})), json!({}));
    let server =
        Server::on(&kubeconfig_for(&harness::fault::dead_address())).config(&config).start();
    let with_items = |count| review("shop", "web").with("object", json!({"items": vec![0; count]}));
    let (slow, quick, mut connection) = (with_items(1000), with_items(1), server.connect());
    connection.write(&on_wire(&Request::review(POLICIES_PATH, &slow).timeout("30s")));
    assert_allowed(&server.review(POLICIES_PATH, &quick));
    assert_eq!(verdict(&slow, &connection.response())["allowed"], false);
    logged_decision(&server, &slow);
    assert_eq!(&server.process().logged("decision")[0]["uid"], quick.uid());
}
