//! Conditions whose cost grows with a list in the object.

use harness::connection::on_wire;
use harness::endpoint::{Request, verdict};
use harness::support::dispatch::*;
use harness::webhooks::{Call, Webhooks};
use harness::{Endpoint, Environment, Review, Server, wait};
use serde_json::json;

use crate::support::{assert_allowed, assert_mentions, text};

#[test]
fn a_quadratic_one_stops_at_the_deadline_and_the_next_large_review_is_decided() {
    let webhooks = Webhooks::start(Call::allow);
    let expression = "object.items.all(a, object.items.all(b, a == b))";
    let conditions = json!({"matchConditions": [{"name": "pairs", "expression": expression}]});
    let section = section(&[with(webhooks.entry("a"), conditions)], &[]);
    let review = |items: usize, padding: usize| {
        let fields = json!({"items": vec![0; items], "padding": "x".repeat(padding)});
        Review::create("shop", with(config_map("settings"), fields))
    };

    let hosts: [&dyn Endpoint; 2] =
        [&serve(&section), &function(VALIDATE, &section, Environment::new())];
    for host in hosts {
        for costly in [review(5000, 0), review(5000, 100_000)] {
            // So little time can also be over before the body has arrived.
            let answer = wait::for_value("the review is read", || {
                let answer = host.send(&Request::review(VALIDATE, &costly).timeout("50ms"));
                (answer.status != 408).then_some(answer)
            });
            let message = "Internal error occurred: dispatch-validate did not decide in time";
            assert_eq!(verdict(&costly, &answer)["status"]["message"], message);
            assert_allowed(&host.review(VALIDATE, &review(1, 100_000)));
            assert_eq!(paths(&webhooks.take_calls()), "a");
        }
    }
}

/// A server whose one hook refuses the ConfigMaps for which `expression` holds.
fn refusing_if(expression: &str) -> Server {
    let conditions = json!({"matchConditions": [{"name": "only", "expression": expression}]});
    let hook = Webhooks::start(|call| call.deny(403, "no")).entry("a");
    serve(&section(&[with(hook, conditions)], &[]))
}

fn with_images(images: impl Iterator<Item = &'static str>) -> Review {
    let containers: Vec<_> = images.map(|image| json!({"image": image})).collect();
    Review::create("shop", with(config_map("settings"), json!({"containers": containers})))
}

#[test]
fn an_ordinary_one_is_decided_for_a_very_long_list() {
    let server = refusing_if(r"object.containers.exists(c, c.image.matches(r'^[\w.]+/old:'))");
    let images = std::iter::repeat_n("example.com/app:1", 40_000);
    assert_allowed(&server.review(VALIDATE, &with_images(images.clone())));
    let verdict = server.review(VALIDATE, &with_images(images.chain(["example.com/old:1"])));
    assert_mentions(text(&verdict["status"]["message"]), "denied the request: no");
}

#[test]
fn a_cubic_one_ends_in_an_apiservers_error_while_others_are_answered() {
    let server = refusing_if(
        "!object.containers.all(a, object.containers.all(b, object.containers.all(c, a == c)))",
    );
    let costly = with_images(std::iter::repeat_n("app", 5000));
    let mut connection = server.connect();
    connection.write(&on_wire(&Request::review(VALIDATE, &costly).timeout("30s")));
    assert_allowed(&server.review(VALIDATE, &with_images(["app"].into_iter())));
    assert_eq!(server.get("/healthz").status, 200);

    let status = &verdict(&costly, &connection.response())["status"];
    assert_eq!(status["code"], 403);
    assert_mentions(text(&status["message"]), "operation cancelled: actual cost limit exceeded");
}
