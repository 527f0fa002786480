//! The seven network types that give each pod LoadBalancer Services of its own.

use harness::game::{self, Conf, POD_IP};
use harness::{Server, wait};
use serde_json::{Value, json};

use super::*;
use crate::game_servers::fixture::{POD_NAME, denial, holders, owned_by};
use crate::support::merged;

const HUAWEI_ID: &str = "kubernetes.io/elb.id";
const AUTOCREATE: &str = "kubernetes.io/elb.autocreate";
const VOLCENGINE_ID: &str = "service.beta.kubernetes.io/volcengine-loadbalancer-id";
const JDCLOUD_ID: &str = "service.beta.kubernetes.io/jdcloud-loadbalancer-id";

/// The types with one Service: the parameter of their ids, and the annotation.
pub const TYPES: [(&str, &str, &str); 6] = [
    (SLB, "SlbIds", ALIBABA_ID),
    (ALIBABA_NLB, "NlbIds", ALIBABA_ID),
    ("Volcengine-CLB", "ClbIds", VOLCENGINE_ID),
    ("JdCloud-NLB", "NlbIds", JDCLOUD_ID),
    ("HwCloud-ELB", "ElbIds", HUAWEI_ID),
    ("HwCloud-CCE-ELB", HUAWEI_ID, HUAWEI_ID),
];

/// Every load balancer has the ports 10, 12 and 13. JD Cloud, which blocks none, has 12 to 14.
const THREE_PORTS: &str = "
    [alibabacloud]
    enable = true
    slb = {min_port = 10, max_port = 13, block_ports = [11]}
    nlb = {min_port = 10, max_port = 13, block_ports = [11]}
    [hwcloud]
    enable = true
    elb = {min_port = 10, max_port = 13, block_ports = [11]}
    cce.elb = {min_port = 10, max_port = 13, block_ports = [11]}
    [volcengine]
    enable = true
    clb = {min_port = 10, max_port = 14, block_ports = [11]}
    [jdcloud]
    enable = true
    nlb = {min_port = 12, max_port = 15}";

fn small(network_type: &str, conf: Conf) -> (Case<'static>, Server) {
    let case = clouds().own_case(network_type, conf);
    let server = case.fixture.serve(&game::config_with(THREE_PORTS));
    case.route(0, &server);
    (case, server)
}

fn ledgers(annotation: &str, id: &str) -> Vec<Value> {
    clouds().ledgers(&format!("{annotation}={id}"), [0, u16::MAX])
}

/// The fields that only a LoadBalancer Service has.
fn exposure(service: &Value) -> Value {
    let fields =
        ["type", "loadBalancerClass", "externalTrafficPolicy", "allocateLoadBalancerNodePorts"];
    json!(fields.map(|field| &service["spec"][field]))
}

fn annotations<'a>(prefix: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Value {
    pairs.into_iter().map(|(key, value)| (format!("{prefix}{key}"), value)).collect()
}

fn alibaba(more: &[(&str, &str)]) -> Value {
    let common = [
        ("force-override-listeners", "true"),
        ("health-check-type", "tcp"),
        ("health-check-connect-timeout", "5"),
        ("health-check-interval", "10"),
        ("healthy-threshold", "2"),
        ("unhealthy-threshold", "2"),
    ];
    annotations(
        "service.beta.kubernetes.io/alibaba-cloud-loadbalancer-",
        common.iter().chain(more).copied(),
    )
}

/// Each hash is one that upstream's own code gives, so that its Services count as up to date.
#[test]
fn each_type_makes_upstreams_service() {
    let check = |network_type, conf: Conf, hash, expected: Value, names: &[&str], fields: Value| {
        let case = clouds().case(network_type, conf);
        let pod = case.pod(0);
        assert_eq!(pod.bring_up()["currentNetworkState"], "NotReady");
        let service = pod.get("services");
        assert_eq!(service["metadata"]["annotations"], merged(expected, json!({HASH: hash})));
        assert_eq!(json!([of_ports(&service, "name"), exposure(&service)]), json!([names, fields]));
        let proxy = &service["metadata"]["labels"]["service.kubernetes.io/service-proxy-name"];
        assert_eq!(proxy == "dummy", network_type.starts_with("Alibaba"));
        assert_eq!(service["spec"]["selector"], json!({POD_NAME: "gs-0"}));
        assert_eq!(service["metadata"]["ownerReferences"], owned_by(&pod.get("pods")));
    };
    let plain = json!(["LoadBalancer", null, "Cluster", true]);
    let (both, udp) = (("PortProtocols", "80,7777/TCPUDP"), ("PortProtocols", "80,7777/UDP"));
    let three = ["80-tcp", "7777-tcp", "7777-udp"];

    let own =
        alibaba(&[("id", "lb-a2"), ("health-check-switch", "on"), ("health-check-flag", "off")]);
    check(SLB, &[("SlbIds", "lb-a1,,lb-a2"), both], "2947693663", own, &three, plain.clone());

    let own = alibaba(&[
        ("id", "nlb-b1"),
        ("health-check-flag", "on"),
        ("health-check-connect-port", "0"),
    ]);
    let fields = json!(["LoadBalancer", NLB_CLASS, "Local", true]);
    check(ALIBABA_NLB, &[("NlbIds", "nlb-b1"), udp], "2815274486", own, &["80", "7777"], fields);

    let prefix = "service.beta.kubernetes.io/volcengine-loadbalancer-";
    let conf = [
        ("ClbIds", "clb-c1,clb-c2,clb-c1"),
        ("PortProtocols", "80,80/UDP"),
        ("Annotations", &format!("a:b,{prefix}scheduler:wlc")),
        ("EnableMultiIngress", "true"),
    ];
    let own =
        annotations(prefix, [("id", "clb-c1"), ("scheduler", "wlc"), ("address-type", "PUBLIC")]);
    let own = merged(own, json!({"a": "b"}));
    check("Volcengine-CLB", &conf, "3909195707", own, &["80-tcp", "80-udp"], plain.clone());

    let listener = |protocol| {
        format!(
            r#"{{"protocol":"{protocol}","connectionIdleTimeSeconds":600,"backend":{{"proxyProtocol":false,"algorithm":"RoundRobin"}}}}"#
        )
    };
    let spec = format!(
        r#"{{"version":"v1","loadBalancerId":"netlb-d2","loadBalancerType":"nlb","internal":false,"listeners":[{}]}}"#,
        ["TCP", "UDP"].map(listener).join(","),
    );
    let own = json!({JDCLOUD_ID: "netlb-d2", "service.beta.kubernetes.io/jdcloud-load-balancer-spec": spec});
    check(
        "JdCloud-NLB",
        &[("NlbIds", "netlb-d1,netlb-d2"), udp],
        "479927018",
        own,
        &["80", "7777"],
        plain.clone(),
    );

    let own = [
        ("id", "elb-e1"),
        ("class", "dedicated"),
        ("lb-algorithm", "ROUND_ROBIN"),
        ("session-affinity-flag", "off"),
        ("session-affinity-option", ""),
        ("enable-transparent-client-ip", "false"),
        ("x-forwarded-host", "false"),
        ("health-check-flag", "on"),
        ("health-check-option", ""),
    ];
    let own = annotations("kubernetes.io/elb.", own);
    check("HwCloud-ELB", &[("ElbIds", "elb-e1"), both], "1283208986", own, &three, plain.clone());

    let public = r#"{"type":"public"}"#;
    let (conf, own) = ([(AUTOCREATE, public), udp], json!({AUTOCREATE: public}));
    check("HwCloud-CCE-ELB", &conf, "4027189909", own, &["80-tcp", "7777-udp"], plain);
}

#[test]
fn each_type_goes_from_creation_to_deletion() {
    for (network_type, ids, id_annotation) in TYPES {
        println!("{network_type}");
        let (id, other) = (new_id(), new_id());
        let conf = |id, ports| {
            [(ids, id), ("PortProtocols", ports), ("ExternalTrafficPolicyType", "local")]
        };
        let case = clouds().case(network_type, &conf(&id, "80,9/UDP"));
        let pod = waiting(&case, 0);
        case.assert_dry_run_writes_nothing(&pod);
        assert_eq!((ledgers(id_annotation, &id), next_state(&pod)), (vec![], json!("NotReady")));
        let (ports, enabled) =
            (of_ports(&pod.get("services"), "port"), exposure(&pod.get("services")));
        assert!(ledgers(id_annotation, &id).len() <= 9, "a large pool builds only what it needs");

        case.give_ingress("gs-0", "192.0.2.9");
        let ready = next_status(&pod);
        let mut outside = address("192.0.2.9", "9", "UDP", ports[1].clone());
        if network_type == ALIBABA_NLB {
            outside["endPoint"] = json!("gs-0.example.com");
        }
        let second = json!([
            ready["currentNetworkState"],
            ready["internalAddresses"][1],
            ready["externalAddresses"][1]
        ]);
        assert_eq!(second, json!(["Ready", address(POD_IP, "9", "UDP", 9), outside]));
        case.assert_settled(&pod);

        let of_cloud = json!({"labels": {"cloud": "a"}, "finalizers": ["example.com/cloud"]});
        case.patch("services", "gs-0", json!({"metadata": of_cloud}));
        pod.disable(true).success();
        pod.reconfigure(&conf(&id, "9/UDP,70,80")).success();
        let service = pod.get("services");
        assert_eq!(
            (exposure(&service), next_state(&pod)),
            (json!(["ClusterIP", null, null, null]), json!("NotReady"))
        );
        let now = of_ports(&service, "port");
        assert!(
            [&now[2], &now[0]] == [&ports[0], &ports[1]] && !ports.contains(&now[1]),
            "{now:?}"
        );
        pod.disable(false).success();
        assert_eq!(exposure(&pod.get("services")), enabled);

        case.give_ingress("gs-0", "192.0.2.9");
        assert_eq!(next_state(&pod), "Ready");
        pod.reconfigure(&conf(&other, "80")).success();
        assert_eq!(pod.status()["currentNetworkState"], "NotReady", "the ingress is the old one's");
        let metadata = pod.get("services")["metadata"].take();
        assert_eq!(metadata["annotations"][id_annotation], other);
        assert_eq!(
            (&metadata["labels"]["cloud"], &metadata["finalizers"]),
            (&json!("a"), &of_cloud["finalizers"])
        );

        pod.delete();
        assert_eq!(pod.bring_up()["currentNetworkState"], "NotReady");
        assert_eq!(
            pod.get("services")["metadata"]["uid"],
            metadata["uid"],
            "it waits for the old one to go"
        );
    }
}

#[test]
fn a_full_balancer_refuses_in_upstreams_words_and_claims_nothing() {
    for (network_type, ids, id_annotation) in TYPES {
        let id = new_id();
        let (case, _server) =
            small(network_type, &[(ids, &id), ("PortProtocols", "80,81"), ("Fixed", "true")]);
        let first = waiting(&case, 0);
        first.trigger().success();
        let service = first.get("services");
        assert_eq!(service["metadata"]["ownerReferences"], owned_by(&case.set));
        assert!(!of_ports(&service, "port").contains(&json!(11)), "{network_type}");
        // The set's Service keeps its ports without a pod.
        first.delete();
        case.fixture.age(&ledgers(id_annotation, &id));

        let expected = match network_type {
            "Volcengine-CLB" => "unable to find load balancer with 2 available ports".to_owned(),
            "HwCloud-CCE-ELB" => format!("there are no avaliable ports for [{id}]"),
            _ => format!("there are no avaialable ports for [{id}]"),
        };
        assert_eq!(denial(&waiting(&case, 1).trigger()), expected);
        assert_eq!(holders(&ledgers(id_annotation, &id)).len(), 2, "{network_type}");
        waiting(&case, 0).trigger().success();
        assert_eq!(first.get("services"), service);
    }
}

#[test]
fn services_from_before_the_switch_keep_their_ports_and_are_not_written() {
    let conf = [("NlbIds", "nlb-b1"), ("PortProtocols", "80,7777/UDP")];
    let (case, _server) = small(ALIBABA_NLB, &conf);
    let old = waiting(&case, 0);
    let port = |target: u16, port: u16, it| json!({"name": target.to_string(), "port": port, "targetPort": target, "protocol": it});
    // It has lost its class, as one does that upstream has disabled and enabled.
    let service = json!({
        "metadata": {
            "name": "gs-0",
            "annotations": {ALIBABA_ID: "nlb-b1", HASH: "2815274486"},
            "ownerReferences": owned_by(&old.get("pods")),
        },
        "spec": {"type": "LoadBalancer", "ports": [port(80, 10, "TCP"), port(7777, 13, "UDP")]},
    });
    case.api.post(&case.collection("services"), &service).success();
    case.give_ingress("gs-0", "192.0.2.9");
    let service = old.get("services");
    assert_eq!(next_status(&old)["externalAddresses"][1]["ports"][0]["port"], 13);
    assert_eq!(old.get("services"), service);

    old.reconfigure(&[conf[0], ("PortProtocols", "7777/UDP")]).success();
    assert_eq!(of_ports(&old.get("services"), "port"), [13]);
}

#[test]
fn every_service_on_a_balancer_counts_whoever_made_it() {
    let id = new_id();
    let (case, _server) = small(SLB, &[("SlbIds", &id), ("PortProtocols", "80")]);
    for (port, place, key) in [(10, "annotations", ALIBABA_ID), (13, "labels", ID_LABEL)] {
        let metadata = json!({"name": format!("other-{port}"), place: {key: id}});
        let spec = json!({"selector": {POD_NAME: "gs-0"}, "ports": [{"port": port}]});
        case.api
            .post(&case.collection("services"), &json!({"metadata": metadata, "spec": spec}))
            .success();
    }
    let pod = waiting(&case, 0);
    pod.trigger().success();
    assert_eq!(of_ports(&pod.get("services"), "port"), [12]);

    let (of_another_type, _server) =
        small(ALIBABA_NLB, &[("NlbIds", &id), ("PortProtocols", "80/UDP")]);
    assert_eq!(
        denial(&waiting(&of_another_type, 0).trigger()),
        format!("there are no avaialable ports for [{id}]")
    );
}

#[test]
fn volcengine_scatters_pods_and_reports_every_address() {
    let ids = [(); 3].map(|()| new_id());
    let conf = [
        ("ClbIds", &*ids.join(",")),
        ("PortProtocols", "80,81"),
        ("EnableClbScatter", "true"),
        ("EnableMultiIngress", "true"),
        ("AllocateLoadBalancerNodePorts", "false"),
        ("Annotations", &format!("{VOLCENGINE_ID}:forged")),
    ];
    let (case, _server) = small("Volcengine-CLB", &conf);
    let pods = [2, 5, 1].map(|ordinal| waiting(&case, ordinal));
    for (pod, id) in pods.iter().zip([&ids[2], &ids[0], &ids[1]]) {
        pod.trigger().success();
        assert_eq!(pod.get("services")["metadata"]["annotations"][VOLCENGINE_ID], *id);
    }
    assert_eq!(of_ports(&pods[0].get("services"), "nodePort"), [Value::Null, Value::Null]);
    let ingress = json!([{"ip": "192.0.2.8"}, {"ip": "192.0.2.9"}]);
    case.patch(
        "services",
        "gs-2/status",
        json!({"status": {"loadBalancer": {"ingress": ingress}}}),
    );
    let status = next_status(&pods[0]);
    let ips = |side: &str| {
        status[side].as_array().unwrap().iter().map(|it| it["ip"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(ips("externalAddresses"), ["192.0.2.8", "192.0.2.8", "192.0.2.9", "192.0.2.9"]);
    assert_eq!(ips("internalAddresses"), [POD_IP; 2]);
}

#[test]
fn health_checks_and_other_options_become_annotations() {
    let written = |network_type, ids, conf: Conf, prefix: &str, keys: &[&str]| {
        let id = new_id();
        let case =
            clouds().case(network_type, &[&[(ids, &*id), ("PortProtocols", "80")], conf].concat());
        let pod = case.pod(0);
        pod.bring_up();
        let service = pod.get("services");
        let values = keys
            .iter()
            .map(|key| service["metadata"]["annotations"][format!("{prefix}{key}")].clone());
        (values.collect::<Value>(), service)
    };
    let prefix = "service.beta.kubernetes.io/alibaba-cloud-loadbalancer-";
    let keys = [
        "health-check-type",
        "health-check-uri",
        "health-check-domain",
        "health-check-method",
        "protocol-port",
    ];
    let http = [
        ("LBHealthCheckType", "HTTP"),
        ("LBHealthCheckUri", "/up?a=1"),
        ("LBHealthCheckMethod", "Head"),
    ];
    assert_eq!(
        written(SLB, "SlbIds", &http, prefix, &keys).0,
        json!(["http", "/up?a=1", "", "head", ""])
    );
    assert_eq!(
        written(ALIBABA_NLB, "NlbIds", &http, prefix, &keys).0,
        json!(["http", "/up?a=1", "", "head", null])
    );
    let off = [http[0], ("LBHealthCheckFlag", "OFF")];
    assert_eq!(
        written(ALIBABA_NLB, "NlbIds", &off, prefix, &keys).0,
        json!([null, null, null, null, null])
    );

    let conf = [
        ("ElbClass", "Shared"),
        ("ElbLbAlgorithm", "source_ip"),
        ("ElbLbAlgorithm", "other"),
        ("ElbIdleTimeout", "0"),
        ("ElbRequestTimeout", "301"),
        ("LBHealthCheckOption", "[1]"),
        ("ElbSessionAffinityOption", "[2]"),
        ("PublishNotReadyAddresses", "true"),
    ];
    let keys = [
        "connection-limit",
        "lb-algorithm",
        "idle-timeout",
        "request-timeout",
        "health-check-option",
        "session-affinity-option",
    ];
    let (values, service) = written("HwCloud-ELB", "ElbIds", &conf, "kubernetes.io/elb.", &keys);
    assert_eq!(values, json!(["-1", "SOURCE_IP", "0", null, "[1]", "[2]"]));
    assert_eq!(service["spec"]["publishNotReadyAddresses"], true);
}

#[test]
fn a_balancer_that_the_cloud_made_keeps_its_id_and_needs_no_ledger() {
    let id = new_id();
    let (case, _server) = small("HwCloud-CCE-ELB", &[(AUTOCREATE, "{}"), ("PortProtocols", "80")]);
    let pods = [0, 1].map(|ordinal| waiting(&case, ordinal));
    for pod in &pods {
        pod.trigger().success();
        assert_eq!(of_ports(&pod.get("services"), "port"), [10]);
    }
    case.patch("services", "gs-0", json!({"metadata": {"annotations": {HUAWEI_ID: id}}}));
    pods[0].reconfigure(&[(AUTOCREATE, "{}"), ("PortProtocols", "70,80")]).success();
    let service = pods[0].get("services");
    assert_eq!(
        json!([service["metadata"]["annotations"][HUAWEI_ID], of_ports(&service, "port")]),
        json!([id, [12, 10]])
    );
    assert_eq!(ledgers(HUAWEI_ID, &id), [] as [Value; 0]);
}

#[test]
fn a_pod_on_several_nlbs_has_the_same_ports_on_each() {
    let ids = ("NlbIdNames", "nlb-g1/Telecom,nlb-g2/unicom,nlb-g3/Telecom,nlb-g4/unicom");
    let case = clouds().case(MULTI, &[ids, ("PortProtocols", "80,7777/TCPUDP")]);
    let (pod, names) = (case.pod(0), ["gs-0-telecom", "gs-0-unicom"]);
    pod.bring_up();
    let gates = names
        .map(|it| json!({"conditionType": format!("service.readiness.alibabacloud.com/{it}")}));
    assert_eq!(pod.get("pods")["spec"]["readinessGates"], json!(gates));
    let services = || names.map(|name| case.get("services", name));
    let ports = of_ports(&services()[0], "port");
    for (service, id) in services().iter().zip(["nlb-g1", "nlb-g2"]) {
        let own = [ALIBABA_ID, HASH, "game.kruise.io/lb-belong-index"]
            .map(|it| &service["metadata"]["annotations"][it]);
        assert_eq!(
            json!([own, of_ports(service, "port")]),
            json!([[id, "1204718469", "0"], ports])
        );
        assert_eq!(exposure(service), json!(["LoadBalancer", NLB_CLASS, "Local", false]));
    }

    case.give_ingress(names[0], "192.0.2.8");
    assert_eq!(next_state(&pod), "NotReady");
    case.give_ingress(names[1], "192.0.2.9");
    let mut outside = address("192.0.2.9", "7777-udp", "UDP", ports[1].clone());
    outside["endPoint"] = json!("gs-0-telecom.example.com/Telecom,gs-0-unicom.example.com/unicom");
    assert_eq!(next_status(&pod)["externalAddresses"][2], outside);
    case.patch(
        "pods",
        "gs-0/status",
        json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}}),
    );
    assert_eq!(next_state(&pod), "NotReady");

    // A step that was cut off after the first Service.
    case.api.delete(&format!("{}/{}", case.collection("services"), names[0])).success();
    wait::until("it is gone", || case.list("services").len() == 1);
    pod.trigger().success();
    assert_eq!(of_ports(&services()[0], "port"), ports);

    pod.disable(true).success();
    pod.reconfigure(&[ids, ("PortProtocols", "7777/UDP")]).success();
    for service in services() {
        assert_eq!(
            json!([service["spec"]["type"], of_ports(&service, "port")]),
            json!(["ClusterIP", [ports[1]]])
        );
    }
}

#[test]
fn groups_of_nlbs_fill_in_order_or_evenly() {
    for (policy, expected) in
        [("default", ["0", "0", "0", "1", "1", "1"]), ("balanced", ["0", "1", "0", "1", "0", "1"])]
    {
        let ids = ["a", "b", "b", "a"].map(|line| format!("{}/{line}", new_id())).join(",");
        let (case, _server) = small(
            MULTI,
            &[("NlbIdNames", &ids), ("PortProtocols", "80"), ("AllocatePolicy", policy)],
        );
        let groups = [0, 1, 2, 3, 4, 5].map(|ordinal| {
            waiting(&case, ordinal).trigger().success();
            case.get("services", &format!("gs-{ordinal}-b"))["metadata"]["annotations"]["game.kruise.io/lb-belong-index"].take()
        });
        assert_eq!(groups, expected);
        assert_eq!(denial(&waiting(&case, 6).trigger()), "no available ports found");
    }
}

#[test]
fn an_unreadable_status_is_refused_by_three_types_and_reset_by_the_others() {
    for (network_type, ids, id_annotation) in TYPES {
        let id = new_id();
        let case = clouds().case(network_type, &[(ids, &id), ("PortProtocols", "80")]);
        let answer = waiting(&case, 0).update(json!({"annotations": {STATUS: "{"}}));
        match [ALIBABA_NLB, "Volcengine-CLB", "JdCloud-NLB"].contains(&network_type) {
            true => assert_eq!(
                denial(&answer),
                format!("the annotation {STATUS} is not a network status")
            ),
            false => assert!(
                text(&answer.success()["metadata"]["annotations"][STATUS]).contains("NotReady")
            ),
        }
        assert_eq!(json!([case.list("services"), ledgers(id_annotation, &id)]), json!([[], []]));
    }
}
