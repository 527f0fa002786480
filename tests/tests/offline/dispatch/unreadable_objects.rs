//! Objects that an apiserver can send and Ravelin cannot parse.

use harness::endpoint::{Request, verdict};
use harness::support::dispatch::*;
use harness::webhooks::{Call, Webhooks};
use harness::{Endpoint, Review};
use serde_json::json;

use crate::support::{assert_allowed, assert_mentions, text};

/// Objects with the key `forbidden` and the label `team`, which neither parse nor are null.
fn objects() -> Vec<String> {
    let nested = |depth| format!(r#""extra":{}{}"#, "[".repeat(depth), "]".repeat(depth));
    let fields =
        [nested(130), nested(100_000), r#""extra":1e999"#.to_owned(), r#""\ud800":1"#.to_owned()];
    let rest = r#""forbidden":true,"metadata":{"labels":{"team":"a"}}"#;
    fields.map(|field| format!("{{{field},{rest}}}")).into()
}

fn ask(host: &impl Endpoint, path: &str, object: &str) -> serde_json::Value {
    let review: Review = creation().with("object", json!("here"));
    let body = review.0.to_string().replace(r#""here""#, object);
    verdict(&review, &host.send(&Request::new(path, body)))
}

#[test]
fn a_hook_that_might_be_for_such_an_object_gets_it_unchanged() {
    let webhooks = Webhooks::start(|call| call.deny(403, "no"));
    let narrowed = json!({
        "objectSelector": {"matchLabels": {"team": "a"}},
        "matchConditions": [{"name": "only", "expression": "has(object.forbidden)"}],
    });
    let hook = with(webhooks.entry("a"), narrowed);
    for hooks in [[hook.clone()], [ignoring(hook)]] {
        let server = serve(&section(&hooks, &hooks));
        for (_, path) in STAGES {
            for object in objects() {
                let message = r#"admission webhook "a.example.com" denied the request: no"#;
                assert_eq!(ask(&server, path, &object)["status"]["message"], message);
                let [call] = webhooks.take_calls().try_into().unwrap();
                assert!(call.body.contains(&object));
            }
        }
    }
}

#[test]
fn such_an_object_may_be_allowed_but_not_patched() {
    let patch = |call: &Call| call.patch(&json!([{"op": "remove", "path": "/forbidden"}]));
    let [allows, patches] = [Webhooks::start(Call::allow), Webhooks::start(patch)];
    let server = serve(&section(&[allows.entry("a")], &[ignoring(patches.entry("b"))]));
    for object in objects() {
        assert_allowed(&ask(&server, VALIDATE, &object));
        let status = &ask(&server, MUTATE, &object)["status"];
        assert_mentions(text(&status["message"]), "Ravelin cannot parse the object");
    }
}
