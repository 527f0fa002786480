//! Load balancer ports: who keeps them, and when they come back.

use harness::game::{self, GamePod};
use harness::{Server, wait};
use serde_json::{Value, json};

use super::fixture::*;

/// A set whose pods need one port each, on load balancers that have two.
fn small(arns: &str, fixed: &str) -> (Case<'static>, Server) {
    let conf = [("NlbARNs", arns), ("PortProtocols", "80"), ("Fixed", fixed)];
    let case = fixture().own_case(NLB, &conf);
    let server = case.fixture.serve(&game::config([1, 2], [30001, 30002]));
    case.route(0, &server);
    (case, server)
}

#[track_caller]
fn assert_refused(pod: &GamePod) {
    let full = format!("no NLB has 1 enough available ports for {}/{}", pod.namespace, pod.name);
    assert_eq!(denial(&pod.trigger()), full);
}

fn age(arn: &str) {
    fixture().age(&fixture().ledgers(arn, [0, 0]));
}

fn hold(case: &Case, plural: &str, name: &str, finalizers: Value) {
    let path = format!("{}/{name}", case.collection(plural));
    case.api.patch(&path, &json!({"metadata": {"finalizers": finalizers}})).success();
}

#[test]
fn balancers_fill_in_order_and_a_pod_moves_only_when_it_has_to() {
    let [a, b, c] = [(); 3].map(|()| game::new_arn());
    let (case, _server) = small(&format!("{a},{b}"), "false");
    let arn_of = |pod: &GamePod| pod.get("services")["metadata"]["annotations"][ARN].clone();
    let pods = [0, 1, 2].map(|ordinal| waiting(&case, ordinal));
    pods.iter().for_each(|pod| drop(pod.trigger().success()));
    assert_eq!(json!(pods.each_ref().map(arn_of)), json!([a, a, b]));

    let (arns, port) = (format!("{c},{b},{a}"), service_ports(&pods[0], "port"));
    pods[0].reconfigure(&[("NlbARNs", &arns), ("PortProtocols", "80")]).success();
    assert_eq!((arn_of(&pods[0]), service_ports(&pods[0], "port")), (json!(a), port));
    pods[0].reconfigure(&[("NlbARNs", &arns), ("PortProtocols", "80,81")]).success();
    let mut groups = case.list("targetgroups");
    groups.retain(|group| group["metadata"]["labels"][POD_NAME] == "gs-0");
    let arns: Vec<_> = groups.iter().map(|group| &group["metadata"]["annotations"][ARN]).collect();
    assert_eq!(json!([arn_of(&pods[0]), arns]), json!([c, [c, c]]));
}

#[test]
fn a_port_comes_back_only_when_it_is_old_and_nothing_uses_it() {
    let arn = game::new_arn();
    let (case, _server) = small(&arn, "false");
    let [stays, leaves, late] = [0, 1, 2].map(|ordinal| waiting(&case, ordinal));
    stays.trigger().success();
    leaves.trigger().success();
    let port = service_ports(&leaves, "port");
    case.sync_target_groups();
    let name = format!("gs-1-{}", port[0]);
    for plural in ["targetgroups", "listeners"] {
        hold(&case, plural, &name, json!(["example.com/aws"]));
    }
    leaves.delete();
    wait::until("the Service is collected", || case.list("services").len() == 1);

    for plural in ["targetgroups", "listeners"] {
        age(&arn);
        assert_refused(&late);
        hold(&case, plural, &name, Value::Null);
        wait::until("it is collected", || case.list(plural).len() == 1);
    }
    assert_refused(&late);
    age(&arn);
    late.trigger().success();
    assert_eq!(service_ports(&late, "port"), port);
}

#[test]
fn fixed_ports_survive_their_pod_and_go_with_their_set() {
    let arn = game::new_arn();
    let (case, _server) = small(&arn, "true");
    let node_port = fixture().case(NODE_PORT, &[("PortProtocols", "80"), ("Fixed", "true")]);
    for case in [&case, &node_port] {
        let pod = case.pod(0);
        let (status, service) = (pod.bring_up(), pod.get("services"));
        assert_eq!(service["metadata"]["ownerReferences"], owned_by(&case.set));
        pod.delete();
        age(&arn);
        assert_eq!((pod.bring_up(), pod.get("services")), (status, service));
        pod.delete();
    }

    waiting(&case, 1).trigger().success();
    age(&arn);
    assert_refused(&waiting(&case, 2));
    case.api.delete(&format!("{}/gs", case.collection("gameserversets"))).success();
    case.await_none("services");
    case.await_none("targetgroups");
    age(&arn);
    case.pod(2).trigger().success();
    assert_eq!(state(&case.pod(2)), "Ready");
}

#[test]
fn changing_fixed_changes_the_owner_of_every_object() {
    let arn = game::new_arn();
    let conf = |fixed| [("NlbARNs", arn.as_str()), ("PortProtocols", "80"), ("Fixed", fixed)];
    let case = fixture().case(NLB, &conf("false"));
    let pod = case.pod(0);
    pod.bring_up();
    case.sync_target_groups();
    for (fixed, owner) in [("true", &case.set), ("false", &pod.get("pods"))] {
        pod.reconfigure(&conf(fixed)).success();
        let objects = case.snapshot();
        let owners: Vec<_> = objects.iter().map(|it| &it["metadata"]["ownerReferences"]).collect();
        assert_eq!(owners, [&owned_by(owner); 4]);
    }
}

#[test]
fn a_new_pod_waits_for_the_objects_of_the_last_one_of_its_name_to_go() {
    let arn = game::new_arn();
    let case = fixture().case(NLB, &[("NlbARNs", &arn), ("PortProtocols", "80")]);
    let pod = case.pod(0);
    let ready = pod.bring_up();
    let group = format!("gs-0-{}", service_ports(&pod, "port")[0]);
    let held = [("services", "gs-0"), ("targetgroups", &group)];
    held.iter().for_each(|(plural, name)| hold(&case, plural, name, json!(["example.com/aws"])));
    pod.delete();

    assert_eq!(pod.bring_up()["currentNetworkState"], "NotReady");
    for (plural, name) in held {
        pod.trigger().success();
        assert_eq!(state(&pod), "NotReady");
        hold(&case, plural, name, Value::Null);
        case.await_none(plural);
    }
    pod.trigger().success();
    assert_eq!(pod.status(), ready);
}

#[test]
fn enabling_waits_for_the_old_binding_to_go() {
    let arn = game::new_arn();
    let case = fixture().case(NLB, &[("NlbARNs", &arn), ("PortProtocols", "80")]);
    let pod = case.pod(0);
    pod.bring_up();
    case.sync_target_groups();
    let name = format!("gs-0-{}", service_ports(&pod, "port")[0]);
    hold(&case, "targetgroupbindings", &name, json!(["example.com/aws"]));
    pod.disable(true).success();
    let progress = || json!([state(&pod), synced(&case.list("targetgroups")[0])]);

    pod.disable(false).success();
    assert_eq!(progress(), json!(["NotReady", "true"]));
    hold(&case, "targetgroupbindings", &name, Value::Null);
    pod.trigger().success();
    assert_eq!(progress(), json!(["Ready", "false"]));
}

#[test]
fn a_service_from_before_the_switch_is_not_rewritten_and_keeps_its_port() {
    let arn = "arn:aws:elasticloadbalancing:us-east-1:111122223333:loadbalancer/net/game/\
               0123456789abcdef";
    let conf = [("NlbARNs", arn), ("NlbVPCId", "vpc-1"), ("PortProtocols", "80/TCP")];
    let case = fixture().own_case(NLB, &conf);
    let old = waiting(&case, 0);
    let service = json!({
        "metadata": {
            "name": "gs-0",
            "labels": {"managed-by": "game.kruise.io", POD_NAME: "gs-0"},
            "annotations": {ARN: arn, "game.kruise.io/network-config-hash": "2819173770"},
            "ownerReferences": owned_by(&old.get("pods")),
        },
        "spec": {"ports": [{"name": "80", "port": 30001, "targetPort": 80}]},
    });
    let service = case.api.post(&case.collection("services"), &service).success();
    let server = case.fixture.serve(&game::config([1, 2], [30001, 30002]));
    case.route(0, &server);

    let new = waiting(&case, 1);
    new.trigger().success();
    assert_eq!(service_ports(&new, "port"), [30002]);
    assert_refused(&waiting(&case, 2));
    old.trigger().success();
    assert_eq!((old.get("services"), state(&old)), (service, json!("Ready")));
    assert_eq!(case.list("targetgroups")[0]["metadata"]["name"], "gs-0-30001");
}

#[test]
fn a_ledger_of_a_newer_format_is_refused_and_left_as_it_is() {
    let arn = game::new_arn();
    let case = fixture().case(NLB, &[("NlbARNs", &arn), ("PortProtocols", "80")]);
    case.pod(0).bring_up();
    let (pod, ledgers) = (waiting(&case, 1), || case.fixture.ledgers(&arn, [0, 0]));
    let ledger = ledgers().remove(0);
    assert_eq!(ledger["data"]["format"], "1");
    assert_eq!(ledger["metadata"].get("managedFields"), None);
    let name = ledger["metadata"]["name"].as_str().unwrap();

    let newer = "has format 2, and this release of Ravelin reads format 1 at most: run the release \
                 that wrote it";
    for (format, problem) in [
        (json!("2"), newer),
        (Value::Null, "has no valid format: delete it, and it will be rebuilt"),
    ] {
        case.fixture.patch_ledger(&ledger, json!({"format": format}));
        let before = ledgers();
        assert_eq!(denial(&pod.trigger()), format!("the port ledger ravelin/{name} {problem}"));
        assert_eq!(ledgers(), before);
    }
    case.api.delete(&format!("{}/{name}", game::LEDGERS)).success();
    pod.trigger().success();
    assert_eq!(holders(&ledgers()).len(), 2);
}
