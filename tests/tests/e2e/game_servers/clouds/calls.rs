//! How many calls the apiserver gets for a new Service.

use harness::{Endpoint, Review, Server};

use super::service_per_pod::TYPES;
use super::shared_service::{SHARED_NLB, SHARED_SLB};
use super::*;
use crate::game_servers::fixture::{NLB, holders};
use crate::support::assert_allowed;

#[test]
fn a_new_service_takes_at_most_five_calls() {
    let cluster = &clouds().cluster;
    let user = cluster.user("counted");
    cluster.grant(&user, &json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    let config = game::config_with(game::ALL_PROVIDERS);
    let server = Server::on(&cluster.kubeconfig(&user))
        .config(&config)
        .flags(&["--client-qps-limit", "0"])
        .start();
    let calls = || {
        let events = cluster.audit_events_of(&user);
        events.iter().filter(|it| it["objectRef"]["resource"] != "namespaces").count()
    };

    let types = TYPES.map(|(name, ids, _)| (name, ids)).into_iter();
    let rows = types.chain([
        (NLB, "NlbARNs"),
        (MULTI, "NlbIdNames"),
        (SHARED_SLB, "SlbIds"),
        (SHARED_NLB, "NlbIds"),
    ]);
    for ((network_type, ids), fixed) in
        rows.map(|row| (row, "false")).chain([((SLB, "SlbIds"), "true")])
    {
        let id = new_id() + if network_type == MULTI { "/a" } else { "" };
        let case = clouds()
            .own_case(network_type, &[(ids, &id), ("PortProtocols", "80"), ("Fixed", fixed)]);
        let [first, pod] = [0, 1].map(|ordinal| waiting(&case, ordinal));
        let update =
            |pod: &GamePod| {
                let stored = pod.get("pods");
                assert_allowed(&server.review(
                    game::POD_PATH,
                    &Review::update(&pod.namespace, stored.clone(), stored),
                ));
            };
        // That builds the ledgers, and in a large pool only the one that is needed.
        update(&first);
        update(&pod);
        for name in case.names("services") {
            case.api.delete(&format!("{}/{name}", case.collection("services"))).success();
        }
        case.api.delete(&case.collection("targetgroups")).success();
        for ledger in case
            .api
            .list(game::LEDGERS)
            .iter()
            .filter(|it| text(&it["data"]["pool"]).ends_with(id.trim_end_matches("/a")))
        {
            let claims = holders(std::slice::from_ref(ledger)).into_keys();
            case.fixture.patch_ledger(
                ledger,
                claims.map(|port| (format!("p.{port}"), Value::Null)).collect(),
            );
        }

        let before = calls();
        update(&pod);
        let made = calls() - before;
        println!("{network_type}, Fixed {fixed}: {made}");
        assert_eq!(case.list("services").len(), 1);
        assert!(made <= 5, "{network_type} made {made} calls");
    }
}
