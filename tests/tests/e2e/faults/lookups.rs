//! The way from the function to the apiserver is broken.

use std::thread;
use std::time::Duration;

use harness::fault::dead_address;
use harness::throttle::Throttle;
use harness::wait;

use super::fixture::{Fixture, bind, unbind};
use crate::support::*;

#[test]
fn while_the_apiserver_cannot_be_reached_only_compliant_pods_start() {
    let fixture = Fixture::warm();
    fixture.lookups.replace_server(&dead_address());
    fixture.assert_fails_closed("cannot reach the apiserver");
    fixture.lookups.replace_server(fixture.cluster.url());
    fixture.assert_works();
}

#[test]
fn a_slow_lookup_is_waited_for_but_not_past_the_deadline() {
    let fixture = Fixture::warm();
    // Longer than a connection may stay silent before a second one is tried.
    fixture.lookups.delay_replies(Duration::from_millis(300));
    fixture.assert_works();
    fixture.lookups.delay_replies(Duration::from_secs(10));
    fixture.assert_fails_closed("timed out");
    fixture.lookups.delay_replies(Duration::ZERO);
    fixture.assert_works();
}

#[test]
fn a_throttled_lookup_is_repeated_when_the_apiserver_says() {
    let fixture = Fixture::warm();
    let throttle = Throttle::start(&fixture.cluster, &fixture.user);
    thread::scope(|scope| {
        scope.spawn(move || wait::until("the lookup is throttled", || throttle.rejected() > 0));
        fixture.assert_denied(403, &violation());
    });
}

#[test]
fn throttling_that_outlasts_the_deadline_is_named_and_not_made_worse() {
    let fixture = Fixture::warm();
    let throttle = Throttle::start(&fixture.cluster, &fixture.user);
    fixture.assert_fails_closed("too many requests");
    // One a second, each perhaps on two connections.
    assert!(throttle.rejected() <= 6, "{} lookups", throttle.rejected());
    drop(throttle);
    fixture.assert_works();
}

#[test]
fn while_the_role_is_unbound_only_compliant_pods_start() {
    let fixture = Fixture::warm();
    unbind(&fixture.cluster, &fixture.user);
    fixture.assert_fails_closed(r#"cannot get resource "namespaces""#);
    bind(&fixture.cluster, &fixture.user);
    fixture.assert_works();
}

#[test]
fn a_connection_that_died_during_a_freeze_costs_one_more_connection_and_no_pod() {
    let fixture = Fixture::warm();
    for is_silent in [true, true, true, false] {
        let before = fixture.lookups.connections();
        fixture.freeze(|| match is_silent {
            true => fixture.lookups.forget_connections(),
            false => fixture.lookups.close_connections(),
        });
        fixture.assert_denied(403, &violation());
        // The pool replaces a closed connection itself, and that may be slow enough to be hedged.
        assert!(!is_silent || fixture.lookups.connections() == before + 1);
    }
    fixture.assert_works();
}
