//! The two network types whose pods share a Service.

use harness::game::POD_IP;
use serde_json::{Value, json};

use super::*;
use crate::game_servers::fixture::{denial, owned_by};

pub const SHARED_SLB: &str = "AlibabaCloud-SLB-SharedPort";
pub const SHARED_NLB: &str = "AlibabaCloud-NLB-SharedPort";
const LIFECYCLE: &str = "lifecycle.apps.kruise.io/state";
const BLOCKER: &str = "game.kruise.io/inplace-update-not-ready-blocker";

fn label(pod: &GamePod, key: &str) -> Value {
    pod.get("pods")["metadata"]["labels"][key].take()
}

#[test]
fn slb_pods_are_spread_by_ordinal_and_leave_their_service_by_a_label() {
    let ids = [new_id(), new_id()];
    let conf = [
        ("SlbIds", &*ids.join(",")),
        ("PortProtocols", "80,9/UDP"),
        ("ManagedServiceSelector", "role=front"),
    ];
    let case = clouds().case(SHARED_SLB, &conf);
    let pods = [0, 1].map(|ordinal| waiting(&case, ordinal));
    assert_eq!(pods.each_ref().map(|pod| label(pod, ID_LABEL)), ids);
    case.assert_dry_run_writes_nothing(&pods[1]);
    assert_eq!(next_status(&pods[1]), json!({}), "without an ingress, the status stays");
    let service = case.get("services", &ids[1]);
    let labels = json!({"game.kruise.io/AlibabaCloud-SLB-SharedPort": "true"});
    let own = json!([
        service["metadata"]["labels"],
        service["metadata"]["ownerReferences"],
        service["spec"]["selector"]
    ]);
    assert_eq!(own, json!([labels, owned_by(&case.set), {ID_LABEL: ids[1]}]));
    assert_eq!(
        json!([service["metadata"]["annotations"][ALIBABA_ID], of_ports(&service, "port")]),
        json!([ids[1], [80, 9]])
    );

    // Upstream may have given a pod another balancer than its ordinal's.
    let mut pod = case.pod(2);
    pod.manifest["metadata"]["labels"][ID_LABEL] = json!(ids[1]);
    pod.manifest["metadata"]["labels"]["role"] = json!("front");
    case.give_ingress(&ids[1], "192.0.2.9");
    let ready = pod.bring_up();
    let second = json!([ready["internalAddresses"][1], ready["externalAddresses"][1]]);
    assert_eq!(
        second,
        json!([address(POD_IP, "9", "UDP", 9), address("192.0.2.9", "9", "UDP", 9)])
    );
    for (is_disabled, expected) in [(true, json!([null, null])), (false, json!([ids[1], "front"]))]
    {
        pod.disable(is_disabled).success();
        assert_eq!(
            (json!([label(&pod, ID_LABEL), label(&pod, "role")]), next_status(&pod)),
            (expected, ready.clone())
        );
    }
    let before = case.snapshot();
    pod.reconfigure(&[conf[0], ("PortProtocols", "81")]).success();
    assert_eq!(case.snapshot(), before, "the Service is never updated");
}

#[test]
fn a_full_slb_is_passed_over_and_the_last_one_refuses() {
    let (full, spare) = (new_id(), new_id());
    let case = clouds().case(SHARED_SLB, &[("SlbIds", &format!("{full},{spare}"))]);
    let elsewhere = game::collection(&case.fixture.cluster.namespace(&[]), "pods");
    for index in 0..200 {
        let metadata = json!({"name": format!("other-{index}"), "labels": {ID_LABEL: full}});
        case.api
            .post(&elsewhere, &json!({"metadata": metadata, "spec": case.pod(0).manifest["spec"]}))
            .success();
    }
    assert_eq!(case.pod(0).create().success()["metadata"]["labels"][ID_LABEL], spare);
    let refusal = denial(&clouds().case(SHARED_SLB, &[("SlbIds", &full)]).pod(0).create());
    assert_eq!(refusal, "the number of backends supported by slb reaches the upper limit");
}

#[test]
fn a_shared_nlb_follows_only_the_parameters_that_its_set_has_now() {
    let conf = |ports| [("NlbIds", "nlb-i1"), ("PortProtocols", ports)];
    let case = clouds().case(SHARED_NLB, &conf("80,7777/UDP"));
    let [old, new] = [0, 1].map(|ordinal| waiting(&case, ordinal));
    old.trigger().success();
    let service = case.get("services", "nlb-i1");
    assert_eq!(
        json!([service["metadata"]["annotations"][HASH], service["spec"]["loadBalancerClass"]]),
        json!(["1385382325", NLB_CLASS])
    );

    old.disable(true).success();
    assert_eq!(label(&old, ID_LABEL), Value::Null);
    old.disable(false).success();
    assert_eq!((label(&old, ID_LABEL), next_state(&old)), (json!("nlb-i1"), json!("NotReady")));

    case.give_ingress("nlb-i1", "192.0.2.9");
    new.reconfigure(&conf("90")).success();
    let mut outside = address("", "90", "TCP", 90);
    outside["endPoint"] = json!("nlb-i1.example.com");
    assert_eq!(next_status(&old)["externalAddresses"], json!([outside]));
    case.assert_settled(&old);
    case.assert_settled(&new);
}

#[test]
fn someone_elses_service_is_not_taken_for_a_shared_one() {
    let case = clouds().case(SHARED_NLB, &[("NlbIds", "shop"), ("PortProtocols", "80")]);
    let service = json!({"metadata": {"name": "shop"}, "spec": {"ports": [{"port": 443}]}});
    let service = case.api.post(&case.collection("services"), &service).success();
    let error = format!("Service {}/shop exists, and is no game server's", case.namespace);
    assert_eq!(
        (denial(&waiting(&case, 0).trigger()), case.get("services", "shop")),
        (error, service)
    );
}

#[test]
fn shared_services_publish_unready_pods_until_the_whole_set_is_updated() {
    let id = new_id();
    let conf = [
        ("SlbIds", &*id),
        ("PortProtocols", "80"),
        ("AllowNotReadyContainers", "voice"),
        ("ManagedServiceNames", "inner"),
    ];
    let case = clouds().case(SHARED_SLB, &conf);
    let [pod, _] = [0, 1].map(|ordinal| waiting(&case, ordinal));
    pod.trigger().success();
    case.give_ingress(&id, "192.0.2.9");
    assert_eq!(pod.trigger().warnings(), [r#"the network waits for the managed Service "inner""#]);
    let inner = json!({"metadata": {"name": "inner"}, "spec": {"ports": [{"port": 80}]}});
    case.api.post(&case.collection("services"), &inner).success();
    assert_eq!(next_state(&pod), "Ready");

    let progress = || {
        pod.trigger().success();
        let published = case
            .list("services")
            .into_iter()
            .map(|it| it["spec"]["publishNotReadyAddresses"] == true);
        json!([published.collect::<Vec<_>>(), label(&pod, BLOCKER)])
    };
    let mut containers = case.pod(0).manifest["spec"]["containers"].take();
    containers[1]["image"] = json!("example.com/a:2");
    let status = json!({"replicas": 2, "updatedReplicas": 1});
    case.patch("gameserversets", "gs", json!({"spec": {"gameServerTemplate": {"spec": {"containers": containers}}}, "status": status}));
    pod.update(json!({"labels": {LIFECYCLE: "PreparingUpdate"}})).success();
    assert_eq!(progress(), json!([[true, true], "false"]));

    pod.update(json!({"labels": {LIFECYCLE: "Normal"}})).success();
    assert_eq!(progress(), json!([[true, true], "true"]));
    let set_ready = |status| {
        case.patch(
            "pods",
            "gs-1/status",
            json!({"status": {"conditions": [{"type": "Ready", "status": status}]}}),
        )
    };
    set_ready("False");
    case.patch("gameserversets", "gs", json!({"status": {"updatedReplicas": 2}}));
    assert_eq!(progress(), json!([[true, true], "true"]));
    set_ready("True");
    assert_eq!(progress(), json!([[false, false], "true"]));
}
