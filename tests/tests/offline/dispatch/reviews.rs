//! What the two endpoints send and answer.

use std::sync::atomic::{AtomicUsize, Ordering};

use harness::endpoint::Request;
use harness::environment::config_file;
use harness::support::dispatch::*;
use harness::webhooks::{Answer, Call, Webhooks, configuration, dispatch_section, rule};
use harness::{Emulator, Endpoint, Environment, Review, programs, wait};
use serde_json::json;

use crate::support::{assert_allowed, assert_mentions, text};

#[test]
fn validators_run_at_once_and_the_first_refusal_in_order_lists_the_others() {
    let arrived = AtomicUsize::new(0);
    let webhooks = Webhooks::start(move |call| {
        arrived.fetch_add(1, Ordering::SeqCst);
        wait::until("all three are being called", || arrived.load(Ordering::SeqCst) >= 3);
        let (allowed, status) = match call.path.as_str() {
            "first" => (false, json!({"code": 409, "reason": "Conflict", "message": "taken"})),
            "second" => (false, json!(null)),
            _ => (true, json!(null)),
        };
        call.respond(json!({
            "allowed": allowed,
            "status": status,
            "warnings": [call.path, "by all"],
            "auditAnnotations": {"seen": "yes", "k".repeat(63): call.path},
        }))
    });
    let section = dispatch_section(&[
        configuration("Validating", "b", &[webhooks.entry("second"), webhooks.entry("third")]),
        configuration("Validating", "a", &[webhooks.entry("first")]),
    ]);
    let verdict = function(VALIDATE, &section, Environment::new()).review(VALIDATE, &creation());

    let message = "admission webhook \"first.example.com\" denied the request: taken; \
        admission webhook \"second.example.com\" denied the request without explanation";
    let status = json!({"metadata": {}, "status": "Failure", "code": 409, "reason": "Conflict", "message": message});
    assert_eq!(verdict["status"], status);
    assert_eq!(verdict["warnings"], json!(["first", "by all", "second", "third"]));
    let annotations = verdict["auditAnnotations"].as_object().unwrap();
    assert_eq!((annotations.len(), &annotations["third.example.com.seen"]), (6, &json!("yes")));
    assert!(annotations.keys().all(|key| key.len() <= 63), "{annotations:?}");
}

#[test]
fn mutators_are_reinvoked_as_by_an_apiserver_and_answered_as_one_patch() {
    let webhooks = Webhooks::start(|call| {
        let is_wanted = text(&call.request()["name"]).contains(&call.path);
        let path = format!("/data/{}", if is_wanted { &call.path } else { "a" });
        let value =
            if is_wanted { "set" } else { call.request()["object"]["data"]["a"].as_str().unwrap() };
        call.patch(&json!([{"op": "add", "path": path, "value": value}]))
    });
    let again = |name| with(webhooks.entry(name), json!({"reinvocationPolicy": "IfNeeded"}));
    let section = section(&[], &[again("a"), again("b"), webhooks.entry("c")]);
    let function = function(MUTATE, &section, Environment::new());
    let ask = |changers: &str| function.review(MUTATE, &creation().with("name", json!(changers)));

    for (changers, order) in
        [("-", "a b c"), ("a", "a b c"), ("b", "a b c a"), ("abc", "a b c a b")]
    {
        assert_eq!(ask(changers).get("patch").is_some(), changers != "-");
        assert_eq!(paths(&webhooks.take_calls()), order, "{changers}");
    }
    let patch = json!([
        {"op": "replace", "path": "/data/a", "value": "set"},
        {"op": "add", "path": "/data/c", "value": "set"},
    ]);
    assert_eq!(patch_of(&ask("ac")), patch);
}

#[test]
fn a_hook_gets_the_whole_request_under_a_new_uid_over_a_kept_connection() {
    let webhooks = Webhooks::start(Call::allow);
    let beta = json!({"admissionReviewVersions": ["v1beta1"], "timeoutSeconds": 5});
    let function =
        function(VALIDATE, &section(&[with(webhooks.entry("a"), beta)], &[]), Environment::new());
    let user = json!({"username": "alice", "uid": "7", "groups": ["a"], "extra": {"b": ["c"]}});
    let review = creation().with("userInfo", user).with("options", json!({"fieldManager": "x"}));
    (0..5).for_each(|_| assert_allowed(&function.review(VALIDATE, &review)));

    let calls = webhooks.take_calls();
    let uid = &calls[0].request()["uid"];
    assert!(uid != review.uid() && *uid != calls[1].request()["uid"]);
    let mut expected = review.with("uid", uid.clone()).0;
    expected["apiVersion"] = json!("admission.k8s.io/v1beta1");
    assert_eq!((&calls[0].review, calls[0].query.as_str()), (&expected, "timeout=5s"));
    assert_eq!(calls.iter().map(|call| call.connection).collect::<Vec<_>>(), [0; 5]);
}

#[test]
fn a_connection_that_died_between_reviews_is_replaced() {
    let count = AtomicUsize::new(0);
    let webhooks = Webhooks::start(move |call| match count.fetch_add(1, Ordering::SeqCst) {
        1 => Answer::Reset,
        _ => call.allow(),
    });
    let server = serve(&section(&[webhooks.entry("a")], &[]));
    assert_allowed(&server.review(VALIDATE, &creation()));
    // The pause is the input: only a connection that has been idle is doubted.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert_allowed(&server.review(VALIDATE, &creation()));
    assert_eq!(webhooks.take_calls().iter().map(|c| c.connection).collect::<Vec<_>>(), [0, 0, 1]);
}

#[test]
fn a_shadow_hook_is_sent_a_dry_run_and_counted_and_changes_nothing() {
    let webhooks = Webhooks::start(|call| match call.path.as_str() {
        "deny" => {
            call.respond(json!({"allowed": false, "status": {"message": "no"}, "warnings": ["w"]}))
        }
        "patch" => call.patch(&json!([{"op": "remove", "path": "/data"}])),
        "error" => Answer::Reset,
        _ => call.allow(),
    });
    let hooks = ["deny", "patch", "error", "real"].map(|name| webhooks.entry(name));
    let mut section = section(&hooks[..1], &hooks);
    for name in ["deny", "patch", "error"] {
        section["hooks"][format!("{name}.example.com")] = json!({"shadow": true});
    }
    let server = serve(&section);
    let review = creation().with("options", json!({"kind": "CreateOptions"}));
    for (_, path) in STAGES {
        let verdict = server.review(path, &review);
        assert_allowed(&verdict);
        assert_eq!((verdict.get("patch"), verdict.get("warnings")), (None, None));
        let would_deny = &verdict["auditAnnotations"]["would-deny.deny.example.com"];
        assert_eq!(would_deny, r#"admission webhook "deny.example.com" denied the request: no"#);
    }
    let calls = webhooks.take_calls();
    assert_eq!(paths(&calls), "deny deny patch error real");
    for call in &calls {
        let is_shadow = call.path != "real";
        assert_eq!(call.request()["dryRun"], is_shadow);
        assert_eq!(call.request()["options"]["dryRun"], json!(is_shadow.then_some(["All"])));
        assert_eq!(call.request()["object"], review.0["request"]["object"]);
    }
    let logged = server.process().logged("shadow");
    let verdicts: Vec<_> = logged.iter().map(|line| text(&line["verdict"])).collect();
    assert_eq!(verdicts, ["deny", "deny", "patch", "error"]);
    let metrics = server.get("/metrics").body;
    let series = r#"ravelin_shadow_verdicts_total{name="deny.example.com",type="validating",verdict="deny"} 1"#;
    assert_mentions(&metrics, series);
    assert!(!metrics.contains("rejection_count"), "{metrics}");
}

#[test]
fn an_outdated_registration_runs_the_chain_once() {
    let webhooks = Webhooks::start(Call::allow);
    let mut section = section(&[], &["real", "trial"].map(|name| webhooks.entry(name)));
    section["hooks"] = json!({"trial.example.com": {"shadow": true}});
    let server = serve(&section);
    for (entry, called) in [("fail-00000000", "real trial"), ("shadow-00000000", "trial")] {
        assert_allowed(&server.review(&format!("{MUTATE}/default.{entry}"), &creation()));
        assert_eq!(paths(&webhooks.take_calls()), called, "{entry}");
    }
}

#[test]
fn a_false_condition_outweighs_an_error_which_otherwise_falls_to_the_policy() {
    let webhooks = Webhooks::start(Call::allow);
    let entry = |name, other: &str| {
        let conditions = [("a", "object.data.absent == 'x'"), ("b", other)]
            .map(|(name, expression)| json!({"name": name, "expression": expression}));
        with(webhooks.entry(name), json!({"matchConditions": conditions}))
    };
    let hooks = [
        webhooks.entry("plain"),
        ignoring(entry("lax", "true")),
        entry("strict", "request.dryRun"),
    ];
    let server = serve(&section(&hooks, &[]));
    assert_allowed(&server.review(VALIDATE, &creation()));
    let status = &server.review(VALIDATE, &creation().with("dryRun", json!(true)))["status"];
    let message = "configmaps \"settings\" is forbidden: expression 'object.data.absent == 'x'' \
        resulted in error: no such key: absent";
    assert_eq!((&status["code"], text(&status["message"])), (&json!(403), message));
    assert_eq!(paths(&webhooks.take_calls()), "plain");
    let metrics = server.get("/metrics").body;
    let labels =
        r#"{kind="webhook",name="strict.example.com",operation="CREATE",type="validating"}"#;
    for (name, count) in
        [("exclusions_total", 1), ("evaluation_errors_total", 1), ("evaluation_seconds_count", 2)]
    {
        assert_mentions(
            &metrics,
            &format!("apiserver_admission_match_condition_{name}{labels} {count}"),
        );
    }
}

/// The apiserver of the other tests refuses it in a new expression.
#[test]
fn a_condition_may_use_the_lists_extension() {
    let webhooks = Webhooks::start(Call::allow);
    let expression =
        "lists.range(3).reverse().slice(0, 2).sort() == [[1], [2, 2]].flatten().distinct()";
    let conditions = json!({"matchConditions": [{"name": "only", "expression": expression}]});
    let server = serve(&section(&[with(webhooks.entry("a"), conditions)], &[]));
    assert_allowed(&server.review(VALIDATE, &creation()));
    assert_eq!(paths(&webhooks.take_calls()), "a");
}

#[test]
fn v1beta1_hooks_have_their_own_defaults() {
    let webhooks = Webhooks::start(|_| Answer::Reset);
    let entry =
        with(webhooks.entry("old"), json!({"sideEffects": null, "admissionReviewVersions": null}));
    let version = json!({"apiVersion": "admissionregistration.k8s.io/v1beta1"});
    let server =
        serve(&dispatch_section(&[with(configuration("Validating", "old", &[entry]), version)]));

    let status = &server.review(VALIDATE, &creation().with("dryRun", json!(true)))["status"];
    let message = r#"admission webhook "old.example.com" does not support dry run"#;
    assert_eq!((&status["code"], text(&status["message"])), (&json!(400), message));
    assert_allowed(&server.review(VALIDATE, &creation()));
    let [call] = webhooks.take_calls().try_into().unwrap();
    assert_eq!(call.review["apiVersion"], "admission.k8s.io/v1beta1");
}

#[test]
fn wildcards_spare_what_a_cluster_runs_on_unless_it_is_named() {
    let webhooks = Webhooks::start(Call::allow);
    let hooks = [
        ("all", "*", "*"),
        ("leases", "*", "leases"),
        ("core", "", "*"),
        ("nodes", "", "nodes/*"),
        ("authn", "authentication.k8s.io", "*"),
    ]
    .map(|(name, group, resource)| {
        with(webhooks.entry(name), json!({"rules": [rule(&["*"], group, &[resource])]}))
    });
    let server = serve(&section(&[], &hooks));
    for (api_version, kind, called) in [
        ("v1", "Secret", "all core"),
        ("v1", "Node", "nodes"),
        ("coordination.k8s.io/v1", "Lease", "leases"),
        ("authentication.k8s.io/v1", "TokenReview", "authn"),
        ("authorization.k8s.io/v1", "SubjectAccessReview", ""),
        ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", ""),
    ] {
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}});
        assert_allowed(&server.review(MUTATE, &Review::create("", object)));
        assert_eq!(paths(&webhooks.take_calls()), called, "{kind}");
    }
}

#[test]
fn a_mutator_that_needs_another_version_fails_aloud() {
    let webhooks = Webhooks::start(Call::allow);
    let rules = json!({"rules": [rule(&["*"], "autoscaling", &["*"])]});
    let exact = with(with(webhooks.entry("exact"), rules.clone()), json!({"matchPolicy": "Exact"}));
    let server = serve(&section(&[], &[exact, with(webhooks.entry("equivalent"), rules)]));
    let object = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"});
    let verdict = server.review(MUTATE, &Review::create("shop", object));
    assert_mentions(
        text(&verdict["status"]["message"]),
        r#""equivalent.example.com": a dispatcher cannot convert"#,
    );
    assert_eq!(paths(&webhooks.take_calls()), "");
}

#[test]
fn naming_an_entry_gets_no_caller_past_the_checks() {
    const DIGEST_OF_ABC: &str =
        "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let webhooks = Webhooks::start(|call| call.deny(403, "no"));
    let config = config_file(json!({
        "dispatch": section(&[webhooks.entry("a")], &[]),
        "clusters": {"prod": {"callers": {"pathTokens": [DIGEST_OF_ABC]}}},
    }));
    let binary = programs::binary("dispatch-validate");
    let function = Emulator::start(&binary, &Environment::new().config(&config));
    for rest in ["prod.a", "prod.a/wrong", "prod.abc", "prod/abc.a", "a.prod/abc", ".prod/abc"] {
        let request = Request::review(&format!("{VALIDATE}/{rest}"), &creation());
        assert_eq!(function.send(&request).status, 403, "{rest}");
    }
    assert!(webhooks.take_calls().is_empty());
    for rest in ["prod/abc", "prod./abc", "prod.a.b/abc", "prod.shadow-00000000/abc"] {
        let verdict = function.review(&format!("{VALIDATE}/{rest}"), &creation());
        let message = r#"admission webhook "a.example.com" denied the request: no"#;
        assert_eq!(verdict["status"]["message"], message, "{rest}");
    }
}

#[test]
fn defaults_that_no_patch_rests_on_are_left_to_the_cluster() {
    let webhooks = Webhooks::start(|call| {
        call.patch(&json!([{"op": "add", "path": format!("/spec/{}", call.path), "value": "a"}]))
    });
    let hook =
        |name| with(webhooks.entry(name), json!({"rules": [rule(&["CREATE"], "", &["pods"])]}));
    let server = serve(&section(&[], &["hostname", "subdomain"].map(hook)));
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": {}});
    let patch = json!([
        {"op": "add", "path": "/spec/hostname", "value": "a"},
        {"op": "add", "path": "/spec/subdomain", "value": "a"},
    ]);
    assert_eq!(patch_of(&server.review(MUTATE, &Review::create("shop", pod))), patch);
    assert_eq!(webhooks.take_calls()[1].request()["object"]["spec"]["dnsPolicy"], "ClusterFirst");
}
