//! Reviews that must not lead to a write: dry runs, and those that nothing stored bears out.

use harness::game::{self, CONF, GamePod, POD_PATH};
use harness::{Endpoint, Review};
use serde_json::{Value, json};

use super::fixture::*;
use crate::support::assert_allowed;

/// Runs `test` for each plugin that makes objects, on a pod whose next update would make them.
fn before_the_first_write(test: impl Fn(&Case, &GamePod, &dyn Fn() -> Value)) {
    for network_type in [NODE_PORT, INGRESS, NLB] {
        let arn = game::new_arn();
        let ingress = [("Path", "/"), ("PathType", "Exact"), ("Port", "80")];
        let conf = [&ingress[..], &[("PortProtocols", "80"), ("NlbARNs", &arn)]].concat();
        let case = fixture().case(network_type, &conf);
        let pod = case.pod(0);
        pod.create().success();
        pod.run();
        pod.trigger().success();
        println!("{network_type}");
        test(&case, &pod, &|| json!([case.snapshot(), case.fixture.ledgers(&arn, [0, 0])]));
    }
}

/// Sends the webhook an update of the stored pod that no apiserver has seen.
fn forge(pod: &GamePod, edit: impl Fn(&mut Value)) -> Value {
    let mut forged = pod.get("pods");
    edit(&mut forged);
    fixture().server.review(POD_PATH, &Review::update(&pod.namespace, forged.clone(), forged))
}

fn change_ports(pod: &mut Value) {
    let conf = &mut pod["metadata"]["annotations"][CONF];
    *conf = json!(conf.as_str().unwrap().replace(r#""80""#, r#""22""#));
}

#[test]
fn a_dry_run_writes_no_object_and_no_event() {
    before_the_first_write(|case, pod, snapshot| {
        let path = format!("{}?dryRun=All", pod.path("pods"));
        case.api.patch(&path, &json!({})).success();
        let malformed = json!({"metadata": {"annotations": {CONF: "x"}}});
        assert_eq!(case.api.patch(&path, &malformed).warnings().len(), 1);
        assert_eq!(snapshot(), json!([[], []]));

        pod.trigger().success();
        let before = snapshot();
        pod.put_server(json!({"networkDisabled": true}));
        let disable = json!({"metadata": {"labels": {"game.kruise.io/network-disabled": "true"}}});
        case.api.patch(&path, &disable).success();
        assert_eq!(snapshot(), before);
    });
}

#[test]
fn a_dry_run_shows_the_host_ports_and_claims_none() {
    let case = fixture().own_case(HOST_PORT, &[("ContainerPorts", "game:80,81")]);
    let server = case.fixture.serve(&game::config([10240, 10303], [1, 1]));
    case.route(0, &server);
    let ledgers = || case.fixture.ledgers("host ports", [10240, 10240]);
    for pod in [case.pod(0), case.pod(1)] {
        let before = ledgers();
        let shown =
            case.api.post(&format!("{}?dryRun=All", case.collection("pods")), &pod.manifest);
        assert_eq!(ledgers(), before);
        assert_eq!(game::host_ports(&shown.success()), game::host_ports(&pod.create().success()));
    }
    assert_eq!(holders(&ledgers()).len(), 4);
}

#[test]
fn an_update_that_nothing_stored_confirms_writes_nothing() {
    before_the_first_write(|case, pod, snapshot| {
        let edits: [fn(&mut Value); 5] = [
            |pod| pod["metadata"]["name"] = json!("gs-1"),
            |pod| pod["metadata"]["uid"] = json!("another"),
            |pod| pod["metadata"]["labels"]["game.kruise.io/owner-gss"] = json!("other"),
            |pod| pod["metadata"]["labels"]["game.kruise.io/network-disabled"] = json!("true"),
            change_ports,
        ];
        pod.put_server(json!({"networkDisabled": false}));
        for edit in edits {
            let answer = forge(pod, edit);
            assert_allowed(&answer);
            assert!(answer["warnings"][0].as_str().unwrap().starts_with("the network was left"));
        }
        assert_allowed(&forge(pod, |pod| pod["metadata"]["annotations"][CONF] = json!("x")));
        assert_eq!(snapshot(), json!([[], []]));

        pod.trigger().success();
        case.sync_target_groups();
        let before = snapshot();
        edits.into_iter().for_each(|edit| assert_allowed(&forge(pod, edit)));
        assert_eq!(snapshot(), before);
    });
}

#[test]
fn a_pod_that_is_edited_directly_is_reconfigured_once_the_edit_is_stored() {
    let pod = fixture().case(NODE_PORT, &[("PortProtocols", "80")]).pod(0);
    pod.bring_up();
    let conf = game::parameters(&[("PortProtocols", "90")]).to_string();
    pod.update(json!({"annotations": {CONF: conf}})).success();
    assert_eq!((state(&pod), service_ports(&pod, "port")), (json!("NotReady"), vec![80]));
    pod.trigger().success();
    assert_eq!((state(&pod), service_ports(&pod, "port")), (json!("Ready"), vec![90]));
}

#[test]
fn a_forged_deletion_of_a_running_pod_removes_nothing() {
    before_the_first_write(|_, pod, snapshot| {
        pod.trigger().success();
        let (before, mut forged) = (snapshot(), pod.get("pods"));
        forged["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
        let review = Review::update(&pod.namespace, forged.clone(), forged)
            .with("operation", json!("DELETE"))
            .with("object", Value::Null);
        assert_allowed(&fixture().server.review(POD_PATH, &review));
        assert_eq!(snapshot(), before);
    });
}

#[test]
fn simultaneous_updates_of_one_pod_all_succeed_and_make_one_set_of_objects() {
    before_the_first_write(|case, pod, _| {
        let patches: Vec<_> = std::thread::scope(|scope| {
            let calls: Vec<_> = (0..10).map(|_| scope.spawn(|| forge(pod, |_| {}))).collect();
            calls.into_iter().map(|call| call.join().unwrap()).collect()
        });
        for answer in &patches {
            assert_allowed(answer);
            assert!(answer["patch"].is_string() && answer["patch"] == patches[0]["patch"]);
        }
        assert_eq!(case.list("services").len(), 1);
        assert!(case.list("targetgroups").len() <= 1 && case.events().is_empty());
    });
}
