//! Reviews that nothing stored bears out.

use harness::game::{CONF, POD_PATH};
use harness::{Endpoint, Review};

use super::by_ordinal::ZONES;
use super::shared_service::{SHARED_NLB, SHARED_SLB};
use super::*;
use crate::support::assert_allowed;

#[test]
fn a_forged_update_puts_nothing_on_a_balancer() {
    for network_type in [SLB, MULTI, SHARED_SLB, SHARED_NLB, AUTO, AUTO_V2] {
        let id = new_id();
        let ids = [("SlbIds", &*id), ("NlbIds", &id), ("NlbIdNames", &format!("{id}/a"))];
        let case =
            clouds().case(network_type, &[&ids[..], &[ZONES, ("PortProtocols", "80")]].concat());
        let stored = waiting(&case, 0).get("pods");
        let conf = text(&stored["metadata"]["annotations"][CONF]).replace(&id, "victim");
        let mut forgeries = vec![json!({"uid": "another"}), json!({"annotations": {CONF: conf}})];
        forgeries
            .extend((network_type == SHARED_SLB).then(|| json!({"labels": {ID_LABEL: "victim"}})));
        for metadata in forgeries {
            let pod = crate::support::merged(stored.clone(), json!({"metadata": metadata}));
            let answer = case
                .fixture
                .server
                .review(POD_PATH, &Review::update(&case.namespace, pod.clone(), pod));
            assert_allowed(&answer);
            assert!(text(&answer["warnings"][0]).starts_with("the network was left"), "{answer}");
        }
        assert_eq!(json!([case.snapshot(), case.list("eips")]), json!([[], []]), "{network_type}");
    }
}
