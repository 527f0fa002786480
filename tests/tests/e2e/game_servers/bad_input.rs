//! Settings that cannot be met.

use harness::game::{self, CONF, STATUS};
use serde_json::json;

use super::fixture::*;

const MALFORMED: &str = "the annotation game.kruise.io/network-conf is not a JSON list of names \
                         and values (line 1, column 2)";

fn event(case: &Case, reason: &str, operation: &str, error: &str) -> String {
    format!("{reason}: Failed to {operation} pod {}/gs-0 ,because of {error}", case.namespace)
}

#[test]
fn malformed_parameters_stop_only_a_creation() {
    let case = fixture().case(NODE_PORT, &[("PortProtocols", "80")]);
    let mut pod = case.pod(0);
    pod.manifest["metadata"]["annotations"][CONF] = json!("[{");
    assert_eq!(denial(&pod.create()), MALFORMED);
    assert_eq!(case.events(), [event(&case, "parameterError", "CREATE", MALFORMED)]);

    case.pod(0).bring_up();
    let answer = pod.update(json!({"annotations": {CONF: "[{"}}));
    assert_eq!((answer.status, answer.warnings()), (200, vec![MALFORMED.to_owned()]));
    let answer = case.api.delete(&pod.path("pods"));
    assert_eq!((answer.status, answer.warnings()), (200, vec![MALFORMED.to_owned()]));
    pod.delete();
}

#[test]
fn bad_parameters_deny_updates_but_never_a_step_towards_deletion() {
    let invalid = r#"Service "gs-0" is invalid: spec.ports[0].protocol: Unsupported value: "udp": supported values: "SCTP", "TCP", "UDP""#;
    let unparsable = r#"strconv.ParseBool: parsing "yes": invalid syntax"#;
    for (network_type, parameter, reason, error) in [
        (NODE_PORT, ("Fixed", "yes"), "parameterError", unparsable),
        (NODE_PORT, ("PortProtocols", "80/udp"), "apiCallError", invalid),
        (INGRESS, ("Path", "/"), "parameterError", "Network Config Params Error"),
        (
            NLB,
            ("PortProtocols", "80"),
            "apiCallError",
            "no NLB has 1 enough available ports for NS/gs-0",
        ),
    ] {
        let case = fixture().case(network_type, &[parameter]);
        let error = error.replace("NS/", &format!("{}/", case.namespace));
        let mut pod = case.pod(0);
        pod.manifest["metadata"]["annotations"][STATUS] = json!("{}");
        pod.manifest["metadata"]["finalizers"] = json!(["example.com/a", "example.com/b"]);
        pod.manifest["metadata"]["ownerReferences"] = owned_by(&case.set);
        pod.create().success();
        pod.run();

        assert_eq!(denial(&pod.trigger()), error);
        assert_eq!(case.events(), [event(&case, reason, "UPDATE", &error)]);
        (0..3).for_each(|_| drop(denial(&pod.trigger())));
        assert!(case.events().len() <= 2, "there is one event in each period");

        let answer = pod.update(json!({"finalizers": ["example.com/a"]}));
        assert_eq!((answer.status, answer.warnings()), (200, vec![error]));
        pod.update(json!({"ownerReferences": null})).success();
        let ops_state = |state| json!({"labels": {"game.kruise.io/gs-opsState": state}});
        denial(&pod.update(ops_state("Maintaining")));
        pod.update(ops_state("WaitToBeDeleted")).success();
        pod.update(ops_state("Kill")).success();
        let state = |state| json!({"labels": {"game.kruise.io/gs-opsState": null, "lifecycle.apps.kruise.io/state": state}});
        pod.update(state("PreparingDelete")).success();
        case.api.delete(&pod.path("pods")).success();
        pod.update(state("Normal")).success();
        pod.update(json!({"finalizers": null})).success();
        pod.delete();
    }
}

#[test]
fn an_unreadable_status_is_reset_except_for_a_load_balancer() {
    let garbled = json!({"annotations": {STATUS: "{"}});
    let pod = fixture().case(NODE_PORT, &[("PortProtocols", "80")]).pod(0);
    pod.bring_up();
    pod.update(garbled.clone()).success();
    assert_eq!(state(&pod), "NotReady");

    let case = fixture().case(NLB, &[]);
    case.pod(0).create().success();
    let error = format!("the annotation {STATUS} is not a network status");
    assert_eq!(denial(&case.pod(0).update(garbled)), error);
    assert_eq!(case.events(), [event(&case, "internalError", "UPDATE", &error)]);
}

#[test]
fn a_pod_of_an_unknown_type_is_refused_by_name() {
    let case = fixture().case(NODE_PORT, &[]);
    let (mut pod, key) = (case.pod(0), "game.kruise.io/network-type");
    pod.manifest["metadata"]["annotations"][key] = json!("Unheard-Of");
    let error = denial(&pod.create());
    assert!(error.starts_with(r#"nothing serves network type "Unheard-Of": "#), "{error}");

    pod.manifest["metadata"]["annotations"] = json!({});
    pod.create().success();
    assert_eq!(denial(&pod.update(json!({"annotations": {key: "Unheard-Of"}}))), error);
}

#[test]
fn a_pod_cannot_have_more_host_ports_than_the_range() {
    let ports = format!("game:{}", ["80"; 1002].join(","));
    let case = fixture().case(HOST_PORT, &[("ContainerPorts", &ports)]);
    let error = "insufficient port range: need 1002 ports but range only has 1001";
    assert_eq!(denial(&case.pod(0).create()), error);
    assert_eq!(case.events(), [event(&case, "internalError", "CREATE", error)]);
}

#[test]
fn an_overlong_name_does_not_fill_a_ledger() {
    let case = fixture().own_case(HOST_PORT, &[("ContainerPorts", "game:80")]);
    let server = case.fixture.serve(&game::config([19200, 19209], [1, 1]));
    case.route(0, &server);
    let mut pod = case.pod(0);
    pod.manifest["metadata"]["name"] = json!("a".repeat(100_000));
    assert_eq!(pod.create().status, 422);
    let holders = holders(&case.fixture.ledgers("host ports", [19200, 19200]));
    assert_eq!(holders.values().map(String::len).collect::<Vec<_>>(), [24]);
}

#[test]
fn someone_elses_service_of_the_pods_name_is_left_alone() {
    let case = fixture().case(NODE_PORT, &[("PortProtocols", "80")]);
    let service = json!({"metadata": {"name": "gs-0"}, "spec": {"ports": [{"port": 443}]}});
    let service = case.api.post(&case.collection("services"), &service).success();
    let pod = case.pod(0);
    pod.create().success();
    pod.run();
    pod.trigger().success();
    let error = format!("Service {}/gs-0 exists, and is no game server's", case.namespace);
    assert_eq!(denial(&pod.trigger()), error);
    pod.delete();
    assert_eq!(pod.get("services"), service);
}
