//! Each plugin, from a pod's creation to its deletion.

use harness::game::{self, NODE_ADDRESS, POD_IP, STATUS};
use serde_json::{Value, json};

use super::fixture::*;

const SERVICE_HASH: &str = "game.kruise.io/svc-hash";
const BLOCKER: &str = "game.kruise.io/inplace-update-not-ready-blocker";
const LIFECYCLE: &str = "lifecycle.apps.kruise.io/state";

/// Every lifecycle, for a fixture with other definitions.
pub const ALL: [fn(&Fixture); 5] = [host_port, node_port, ingress, nlb, allow_not_ready];

#[test]
fn a_host_port_pod_goes_from_creation_to_deletion() {
    host_port(fixture());
}

#[test]
fn a_node_port_pod_goes_from_creation_to_deletion() {
    node_port(fixture());
}

#[test]
fn an_ingress_pod_goes_from_creation_to_deletion() {
    ingress(fixture());
}

#[test]
fn an_nlb_pod_goes_from_creation_to_deletion() {
    nlb(fixture());
}

#[test]
fn traffic_keeps_flowing_while_a_container_that_may_be_unready_is_updated() {
    allow_not_ready(fixture());
}

fn status(state: &str, internal: Value, external: Value) -> Value {
    json!({
        "internalAddresses": internal,
        "externalAddresses": external,
        "currentNetworkState": state,
        "createTime": null,
        "lastTransitionTime": null,
    })
}

fn port(name: &str, protocol: &str, port: u64) -> Value {
    json!({"name": name, "protocol": protocol, "port": port})
}

fn host_port(fixture: &Fixture) {
    let conf =
        [("ContainerPorts", "voice:9987"), ("ContainerPorts", "game:7777/UDP,SameAsHost/TCPUDP")];
    let case = fixture.case(HOST_PORT, &conf);
    let pod = case.pod(0);
    let created = pod.create().success();
    let [a, b, _, c] = game::host_ports(&created)[..] else { panic!("{created}") };
    assert!(9000 >= a && a > b && b > c && c >= 8000, "{created}");
    let entry = |port, host, protocol| json!({"containerPort": port, "hostPort": host, "protocol": protocol});
    let ports = [0, 1].map(|index| &created["spec"]["containers"][index]["ports"]);
    let game = [entry(7777, a, "UDP"), entry(b, b, "TCP"), entry(b, b, "UDP")];
    assert_eq!(json!(ports), json!([game, [entry(9987, c, "TCP")]]));
    assert_eq!(denial(&pod.create()), "There is a pod with same ns/name exists in cluster");

    pod.trigger().success();
    assert_eq!(pod.status(), Value::Null, "it is not scheduled");
    pod.run();
    pod.trigger().success();
    let same = format!("game-{b}");
    let listed = |first, last| {
        let both = ["TCP", "UDP"].map(|protocol| port(&same, protocol, b));
        json!([port("game-7777", "UDP", first), both[0], both[1], port("voice-9987", "TCP", last)])
    };
    let ready = status(
        "Ready",
        json!([{"ip": POD_IP, "ports": listed(7777, 9987)}]),
        json!([{"ip": NODE_ADDRESS, "ports": listed(a, c)}]),
    );
    assert_eq!(pod.status(), ready);

    pod.reconfigure(&[("ContainerPorts", "game:1")]).success();
    assert_eq!(pod.status(), ready, "a pod's ports cannot change");
    let no_address = json!({"status": {"podIP": null, "podIPs": null}});
    case.api.patch(&format!("{}/status", pod.path("pods")), &no_address).success();
    assert_eq!(
        pod.trigger().success()["metadata"]["annotations"][STATUS],
        r#"{"currentNetworkState":"NotReady","createTime":null,"lastTransitionTime":null}"#
    );

    pod.delete();
    assert_eq!(game::host_ports(&pod.create().success()), [a, b, b, c], "it has them back");
    pod.delete();
    let mut copy = case.pod(1);
    copy.manifest["spec"] = created["spec"].clone();
    assert_eq!(game::host_ports(&copy.create().success()), [a, b, b, c], "none is added twice");
}

fn node_port(fixture: &Fixture) {
    let case = fixture.case(NODE_PORT, &[("PortProtocols", "80,7777/UDP")]);
    let mut pod = case.pod(0);
    pod.manifest["metadata"]["annotations"][STATUS] = json!("{}");
    let created = pod.create().success();
    pod.trigger().success();
    assert_eq!((state(&pod), case.snapshot()), (json!("Waiting"), vec![]));
    pod.run();

    let updated = pod.trigger().success();
    let service = pod.get("services");
    let [first, second] = service_ports(&pod, "nodePort")[..] else { panic!("{service}") };
    assert_eq!(service["metadata"]["annotations"], json!({SERVICE_HASH: "324288360"}));
    assert_eq!(service["metadata"]["ownerReferences"], owned_by(&created));
    assert_eq!(service["spec"]["selector"], json!({POD_NAME: "gs-0"}));
    let ports = json!([
        {"name": "80", "port": 80, "targetPort": 80, "protocol": "TCP", "nodePort": first},
        {"name": "7777", "port": 7777, "targetPort": 7777, "protocol": "UDP", "nodePort": second},
    ]);
    assert_eq!(service["spec"]["ports"], ports);
    let pair = |ip, tcp, udp| {
        format!(
            r#"[{{"ip":"{ip}","ports":[{{"name":"80","protocol":"TCP","port":{tcp}}}]}},{{"ip":"{ip}","ports":[{{"name":"7777","protocol":"UDP","port":{udp}}}]}}]"#
        )
    };
    let (inside, outside) = (pair(POD_IP, 80, 7777), pair(NODE_ADDRESS, first, second));
    assert_eq!(
        updated["metadata"]["annotations"][STATUS],
        format!(
            r#"{{"internalAddresses":{inside},"externalAddresses":{outside},"currentNetworkState":"Ready","createTime":null,"lastTransitionTime":null}}"#
        )
    );
    pod.trigger().success();
    assert_eq!(pod.get("services"), service, "a settled Service is not written");

    pod.reconfigure(&[("PortProtocols", "90,7777/UDP")]).success();
    assert_eq!(service_ports(&pod, "port"), [90, 7777]);
    let node_ports = service_ports(&pod, "nodePort");
    assert_eq!((node_ports[1], state(&pod)), (second, json!("Ready")));
    assert_eq!(pod.status()["externalAddresses"][0]["ports"][0], port("90", "TCP", node_ports[0]));

    let disabled = json!({"game.kruise.io/svc-selector-disabled": "gs-0"});
    pod.disable(true).success();
    assert_eq!(pod.get("services")["spec"]["selector"], disabled);
    pod.reconfigure(&[("PortProtocols", "80")]).success();
    assert_eq!(pod.get("services")["spec"]["selector"], disabled, "a change does not enable it");
    pod.disable(false).success();
    assert_eq!(pod.get("services")["spec"]["selector"], json!({POD_NAME: "gs-0"}));

    // While a finalizer keeps the pod, it is not garbage collection that removes the Service.
    pod.update(json!({"finalizers": ["example.com/keep"]})).success();
    for (query, expected) in [("", 1), ("?gracePeriodSeconds=0", 0)] {
        case.api.delete(&format!("{}{query}", pod.path("pods"))).success();
        assert_eq!(case.list("services").len(), expected);
    }
    pod.trigger().success();
    assert_eq!(case.snapshot(), [] as [Value; 0], "a terminating pod gets no new Service");
    pod.update(json!({"finalizers": null})).success();
    case.await_none("pods");
}

fn ingress(fixture: &Fixture) {
    let conf = [
        ("Path", "/a<id>"),
        ("PathType", "Prefix"),
        ("Port", "80"),
        ("Path", "/b"),
        ("PathType", "Exact"),
        ("Port", "8080"),
        ("Host", "g<id>.example.com"),
        ("IngressClassName", "nginx"),
        ("TlsHosts", "a.example.com,b.example.com"),
        ("TlsSecretName", "tls"),
        ("Annotation", "b: 2"),
        ("Annotation", "a: 1"),
        ("Fixed", "true"),
    ];
    let case = fixture.case(INGRESS, &conf);
    let pod = case.pod(0);
    let ports = json!([{"name": "/a0", "port": 80}, {"name": "/b", "port": 8080}]);
    let outside = json!([{"ip": "", "ports": ports, "endPoint": "g0.example.com"}]);
    assert_eq!(pod.bring_up(), status("Ready", json!([{"ip": POD_IP, "ports": ports}]), outside));

    let (service, ingress) = (pod.get("services"), pod.get("ingresses"));
    assert_eq!(service["metadata"]["annotations"], json!({SERVICE_HASH: "2980141244"}));
    assert_eq!(service["spec"]["type"], "ClusterIP");
    assert_eq!(service_ports(&pod, "targetPort"), [80, 8080]);
    let annotations = json!({"a": "1", "b": "2", "game.kruise.io/ingress-hash": "4284059634"});
    assert_eq!(ingress["metadata"]["annotations"], annotations);
    assert_eq!(ingress["metadata"]["ownerReferences"], owned_by(&case.set));
    let path = |path, kind, port| {
        let backend = json!({"service": {"name": "gs-0", "port": {"number": port}}});
        json!({"path": path, "pathType": kind, "backend": backend})
    };
    let paths = [path("/a0", "Prefix", 80), path("/b", "Exact", 8080)];
    let spec = json!({
        "ingressClassName": "nginx",
        "tls": [{"hosts": ["a.example.com", "b.example.com"], "secretName": "tls"}],
        "rules": [{"host": "g0.example.com", "http": {"paths": paths}}],
    });
    assert_eq!(ingress["spec"], spec);

    let changed = [("Path", "/x"), ("Path", "/y"), ("Path", "/z"), ("PathType", "Exact")];
    pod.reconfigure(&[&changed[..], &[("Port", "90"), ("Port", "90")]].concat()).success();
    let (service, ingress) = (pod.get("services"), pod.get("ingresses"));
    assert_eq!(service_ports(&pod, "port"), [90]);
    assert_eq!(service["metadata"]["ownerReferences"], owned_by(&case.set), "the owner stays");
    let paths = ["/x", "/y", "/z"].map(|name| path(name, "Exact", 90));
    assert_eq!(ingress["spec"], json!({"rules": [{"http": {"paths": paths}}]}));
    assert_eq!(ingress["metadata"]["annotations"].as_object().unwrap().len(), 1);
    assert_eq!(pod.status()["externalAddresses"][0]["ports"][2], json!({"name": "/z", "port": 90}));

    pod.delete();
    case.await_none("ingresses");
}

fn nlb(fixture: &Fixture) {
    let arn = game::new_arn();
    let conf = |ports, health| {
        [
            ("NlbARNs", arn.as_str()),
            ("NlbVPCId", "vpc-1"),
            ("PortProtocols", ports),
            ("NlbHealthCheck", health),
            ("Annotations", "team:blue"),
        ]
    };
    let case = fixture.case(NLB, &conf("80", "healthCheckPath:/up,healthyThresholdCount:3"));
    let pod = case.pod(0);
    let ready = pod.bring_up();
    let [first] = service_ports(&pod, "port")[..] else { panic!("one port") };
    assert!((30001..=30050).contains(&first));
    let host = format!("{}-0123.elb.us-east-1.amazonaws.com", arn.split('/').nth(2).unwrap());
    let inside = json!([{"ip": POD_IP, "ports": [port("80", "TCP", 80)]}]);
    let outside = json!([{"ip": "", "ports": [port("80", "TCP", first)], "endPoint": host}]);
    assert_eq!(ready, status("Ready", inside, outside));

    let (service, name) = (pod.get("services"), format!("gs-0-{first}"));
    let mut labels = json!({"managed-by": "game.kruise.io", POD_NAME: "gs-0"});
    assert_eq!(service["metadata"]["labels"], labels);
    let annotations = &service["metadata"]["annotations"];
    assert_eq!(json!([annotations[ARN], annotations["team"]]), json!([arn, "blue"]));
    let group = || case.api.get(&format!("{}/{name}", case.collection("targetgroups"))).success();
    labels[SYNCED] = json!("false");
    assert_eq!(group()["metadata"]["labels"], labels);
    let port_key = "service.beta.kubernetes.io/aws-load-balancer-nlb-port";
    assert_eq!(group()["metadata"]["annotations"], json!({ARN: arn, port_key: first.to_string()}));
    assert_eq!(group()["metadata"]["ownerReferences"], owned_by(&pod.get("pods")));
    let mut spec = json!({
        "name": name,
        "protocol": "TCP",
        "port": 80,
        "vpcID": "vpc-1",
        "targetType": "ip",
        "tags": [{"key": "managed-by", "value": "game.kruise.io"}],
        "healthCheckPath": "/up",
        "healthyThresholdCount": 3,
    });
    assert_eq!(group()["spec"], spec);
    case.sync_target_groups();
    let settled = case.snapshot();
    pod.trigger().success();
    assert_eq!(case.snapshot(), settled, "settled objects are not written");

    let uid = group()["metadata"]["uid"].take();
    pod.reconfigure(&conf("9/UDP,80", "healthCheckPath:/ok")).success();
    let [second, kept] = service_ports(&pod, "port")[..] else { panic!("two ports") };
    assert_eq!((kept, &group()["metadata"]["uid"]), (first, &uid));
    spec["healthCheckPath"] = json!("/ok");
    spec.as_object_mut().unwrap().remove("healthyThresholdCount");
    assert_eq!(group()["spec"], spec);
    assert_eq!(pod.status()["externalAddresses"][0]["ports"], json!([port("9", "UDP", second)]));
    case.sync_target_groups();

    let counts =
        || ["targetgroups", "listeners", "targetgroupbindings"].map(|it| case.list(it).len());
    let before = pod.status();
    pod.disable(true).success();
    case.sync_target_groups();
    assert_eq!((counts(), pod.status()), ([2, 2, 0], before));
    // AWS cannot change a group's port, so the group and its listener are made anew.
    pod.reconfigure(&conf("81", "")).success();
    case.sync_target_groups();
    assert_eq!((counts(), state(&pod)), ([1, 0, 0], json!("NotReady")));
    assert_eq!(service_ports(&pod, "port"), [second]);
    assert_eq!(case.list("targetgroups")[0]["spec"]["port"], 81);
    pod.disable(false).success();
    case.sync_target_groups();
    assert_eq!((counts(), state(&pod)), ([1, 1, 1], json!("Ready")));

    pod.delete();
    for plural in ["services", "targetgroups", "listeners", "targetgroupbindings"] {
        case.await_none(plural);
    }
    assert_eq!(case.snapshot(), [Value::Null; 0]);
}

fn allow_not_ready(fixture: &Fixture) {
    for network_type in [NODE_PORT, NLB] {
        let arn = game::new_arn();
        let conf =
            [("PortProtocols", "80"), ("NlbARNs", &arn), ("AllowNotReadyContainers", "voice")];
        let case = fixture.case(network_type, &conf);
        let pod = case.pod(0);
        let update_set = |game, voice| {
            let containers =
                json!([{"name": "game", "image": game}, {"name": "voice", "image": voice}]);
            let patch =
                json!({"spec": {"gameServerTemplate": {"spec": {"containers": containers}}}});
            case.api.patch(&format!("{}/gs", case.collection("gameserversets")), &patch).success();
        };
        let enter = |state: &str| {
            let updated = pod.update(json!({"labels": {LIFECYCLE: state}})).success();
            let is_published = pod.get("services")["spec"]["publishNotReadyAddresses"] == true;
            json!([updated["metadata"]["labels"][BLOCKER], is_published])
        };
        let set_ready = |status| {
            let patch = json!({"status": {"conditions": [{"type": "Ready", "status": status}]}});
            case.api.patch(&format!("{}/status", pod.path("pods")), &patch).success();
        };
        pod.bring_up();

        update_set("example.com/a:2", "example.com/a:1");
        assert_eq!(enter("PreparingUpdate"), json!(["false", false]), "another container changes");
        assert_eq!(enter("Normal"), json!(["true", false]));
        update_set("example.com/a:1", "example.com/a:2");
        assert_eq!(enter("PreparingUpdate"), json!(["true", true]));
        assert_eq!(enter("PreparingUpdate"), json!(["false", true]));
        set_ready("False");
        assert_eq!(enter("Updating"), json!(["true", true]));
        set_ready("True");
        assert_eq!(enter("Normal"), json!(["true", false]));
    }
}
