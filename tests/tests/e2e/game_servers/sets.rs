//! The validation of GameServerSets.

use harness::game;
use harness::http::Response;
use serde_json::{Value, json};

use super::fixture::*;
use crate::support::{denied_by, text};

const ONE_OF: &str = "network type must be one of [AmazonWebServices-NLB Kubernetes-HostPort \
                      Kubernetes-Ingress Kubernetes-NodePort]";

#[track_caller]
fn assert_denied(answer: &Response, message: &str) {
    let expected = format!("{}{message}", denied_by("validate.game-server-set.ravelin"));
    assert_eq!((answer.status, text(&answer.json()["message"])), (403, &*expected));
}

#[test]
fn a_new_set_needs_a_type_that_is_served() {
    let case = fixture().case(NODE_PORT, &[]);
    let create = |name| case.api.post(&case.collection("gameserversets"), &game::set(name, &[]));
    assert_denied(&create(""), "network type is required");
    let alias = create("NLB-Network");
    assert_denied(&alias, ONE_OF);
    assert!(alias.warnings()[0].starts_with(r#"nothing serves network type "NLB-Network""#));
}

#[test]
fn a_network_may_be_removed_and_added_but_its_type_may_not_change() {
    let case = fixture().case(NODE_PORT, &[]);
    let path = format!("{}/gs", case.collection("gameserversets"));
    let update = |network| case.api.patch(&path, &json!({"spec": {"network": network}}));
    for other in [INGRESS, ""] {
        assert_denied(&update(json!({"networkType": other})), "change network type is not allowed");
    }
    update(json!({"networkConf": [{"name": "Fixed", "value": "perhaps"}]})).success();
    update(Value::Null).success();
    assert_denied(&update(json!({"networkType": "Unheard-Of"})), ONE_OF);
    update(json!({"networkType": INGRESS})).success();
}

#[test]
fn bad_reserved_ids_are_a_warning() {
    let case = fixture().case(NODE_PORT, &[]);
    let path = format!("{}/gs", case.collection("gameserversets"));
    let answer = case.api.patch(&path, &json!({"spec": {"reserveGameServerIds": [4, "3-5", -1]}}));
    answer.success();
    assert_eq!(answer.warnings(), ["reserveGameServerIds should not be repeat. Now it is 3-5"]);
}
