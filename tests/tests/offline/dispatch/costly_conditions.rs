//! A condition whose cost grows with the square of a list in the object.

use harness::endpoint::{Request, verdict};
use harness::support::dispatch::*;
use harness::webhooks::{Call, Webhooks};
use harness::{Endpoint, Environment, Review, wait};
use serde_json::json;

use crate::support::assert_allowed;

#[test]
fn it_stops_at_the_deadline_and_the_next_large_review_is_decided() {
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
