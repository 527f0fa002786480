//! The two network types whose load balancers belong to the set.

use std::collections::HashSet;

use harness::game::{Conf, POD_IP};
use harness::wait;
use serde_json::{Value, json};

use super::*;
use crate::game_servers::fixture::{denial, owned_by};

pub const ZONES: (&str, &str) = ("ZoneMaps", "vpc-1@cn-a:vsw-1,cn-b:vsw-2");
const FINALIZER: &str = "game.kruise.io/delete-nlb-on-gss-deleted";

#[test]
fn one_service_has_the_named_ports_of_all_pods_on_its_balancer() {
    let range = [("MinPort", "2000"), ("MaxPort", "2005"), ("BlockPorts", "2000,x,2002")];
    let more = [ZONES, ("PortProtocols", "80,9/TCPUDP"), ("EipIspTypes", "BGP,intranet")];
    let case = clouds().case(AUTO, &[&range[..], &more].concat());
    let pod = waiting(&case, 3);
    let spec = pod.get("pods")["spec"].take();
    let port = |name, port: u16, it| json!({"name": name, "containerPort": port, "protocol": it});
    assert_eq!(
        spec["containers"][0]["ports"],
        json!([port("tcp-3-80", 80, "TCP"), port("tcp-3-9", 9, "TCP"), port("udp-3-9", 9, "UDP")])
    );
    let names = ["gs-bgp-1", "gs-intranet-1"];
    let gates = names
        .map(|it| json!({"conditionType": format!("service.readiness.alibabacloud.com/{it}")}));
    assert_eq!(spec["readinessGates"], json!(gates));

    case.assert_dry_run_writes_nothing(&pod);
    assert_eq!(next_state(&pod), "NotReady");
    assert_eq!(
        case.names("services").join(" "),
        "gs-bgp-0 gs-bgp-1 gs-bgp-2 gs-intranet-0 gs-intranet-1 gs-intranet-2"
    );
    let service = case.get("services", names[1]);
    assert_eq!(of_ports(&service, "port"), [2001, 2003, 2003, 2004, 2005, 2005]);
    assert_eq!(
        of_ports(&service, "targetPort")[..4],
        ["tcp-2-80", "tcp-2-9", "udp-2-9", "tcp-3-80"]
    );
    let of_cloud = |key| {
        &service["metadata"]["annotations"]
            [format!("service.beta.kubernetes.io/alibaba-cloud-loadbalancer-{key}")]
    };
    assert_eq!(["zone-maps", "address-type"].map(of_cloud), [ZONES.1, "intranet"]);
    assert_eq!(service["metadata"]["ownerReferences"], owned_by(&case.set));

    names.iter().for_each(|name| case.give_ingress(name, "192.0.2.9"));
    let port = |name, it, port: u16| json!({"name": name, "protocol": it, "port": port});
    let ports =
        [port("tcp-3-80", "TCP", 2004), port("tcp-3-9", "TCP", 2005), port("udp-3-9", "UDP", 2005)];
    let hosts = "gs-bgp-1.example.com/BGP,gs-intranet-1.example.com/intranet";
    assert_eq!(
        next_status(&pod)["externalAddresses"],
        json!([{"ip": "", "ports": ports, "endPoint": hosts}])
    );
    case.assert_settled(&pod);
}

/// Gives the set's EIPs and NLBs their ids, as the cloud would.
fn provision(case: &Case) {
    for (plural, field) in [("eips", "allocationID"), ("nlbs", "loadBalancerId")] {
        for name in case.names(plural) {
            case.patch(plural, &name, json!({"status": {field: format!("id-{name}")}}));
        }
    }
}

/// A pod that has been through all three stages.
fn staged(case: &Case, ordinal: usize) -> GamePod {
    let pod = waiting(case, ordinal);
    for _ in 0..3 {
        assert_eq!(next_state(&pod), "NotReady");
        provision(case);
    }
    pod
}

fn two_pods_a_balancer(more: Conf) -> Case<'static> {
    let conf = [ZONES, ("PortProtocols", "80,7777/UDP"), ("MinPort", "2000"), ("MaxPort", "2003")];
    clouds().case(AUTO_V2, &[&conf, more].concat())
}

#[test]
fn addresses_come_first_then_balancers_then_services() {
    let case = two_pods_a_balancer(&[]);
    let pod = waiting(&case, 1);
    case.assert_dry_run_writes_nothing(&pod);
    assert_eq!(case.names("eips"), [""; 0]);
    let counts = || {
        assert_eq!(next_state(&pod), "NotReady");
        ["eips", "nlbs", "services"].map(|plural| case.list(plural).len())
    };
    for expected in [[4, 0, 0], [4, 2, 0], [4, 2, 4]] {
        assert_eq!([counts(), counts()], [expected; 2]);
        provision(&case);
    }
    let eip = case.get("eips", "gs-eip-bgp-1-z0");
    let spec = json!({
        "name": "gs-eip-bgp-1-z0",
        "bandwidth": "5",
        "isp": "BGP",
        "releaseStrategy": "OnDelete",
        "description": "EIP for GameServerSet gs, NLB index 1, zone 0",
        "internetChargeType": "PayByTraffic",
    });
    assert_eq!((&eip["spec"], eip["metadata"].get("ownerReferences")), (&spec, None));
    let mapping =
        json!({"zoneId": "cn-b", "vSwitchId": "vsw-2", "allocationId": "id-gs-eip-bgp-1-z1"});
    assert_eq!(case.get("nlbs", "gs-bgp-1")["spec"]["zoneMappings"][1], mapping);
    let service = case.get("services", "gs-1-bgp");
    let annotations = &service["metadata"]["annotations"];
    assert_eq!(
        json!([annotations[ALIBABA_ID], annotations[HASH], of_ports(&service, "port")]),
        json!(["id-gs-bgp-0", "2535442874", [2002, 2003]])
    );

    case.give_ingress("gs-1-bgp", "192.0.2.9");
    let ready = next_status(&pod);
    let mut outside = address("192.0.2.9", "80", "TCP", 2002);
    outside["endPoint"] = json!("gs-1-bgp.example.com/BGP");
    assert_eq!(
        json!([ready["internalAddresses"][0], ready["externalAddresses"][0]]),
        json!([address(POD_IP, "80", "TCP", 80), outside])
    );
    case.assert_settled(&pod);
    for (is_disabled, class) in [(true, None), (false, Some(NLB_CLASS))] {
        pod.disable(is_disabled).success();
        assert_eq!(pod.status()["currentNetworkState"], "NotReady");
        assert_eq!(case.get("services", "gs-1-bgp")["spec"]["loadBalancerClass"].as_str(), class);
    }
}

#[test]
fn a_review_makes_its_own_objects_and_sixteen_others() {
    let lines = ("EipIspTypes", "ChinaMobile,intranet");
    let conf = [
        ZONES,
        ("PortProtocols", "80"),
        lines,
        ("BlockPorts", "1400"),
        ("SecurityProtectionTypes", "a, b"),
    ];
    let case = clouds().case(AUTO_V2, &conf);
    let pod = staged(&case, 400);
    assert_eq!(case.list("services").len(), 2 + 16);
    assert_eq!(
        of_ports(&case.get("services", "gs-400-intranet"), "port"),
        [1499],
        "in place of the blocked one"
    );
    let eip = case.get("eips", "gs-eip-chinamobile-0-z0")["spec"].take();
    assert_eq!(
        json!([eip["internetChargeType"], eip["securityProtectionTypes"]]),
        json!(["PayByBandwidth", ["a", "b"]])
    );
    assert_eq!(case.get("nlbs", "gs-intranet-0")["spec"]["addressType"], "Intranet");
    pod.trigger().success();
    assert_eq!(case.list("services").len(), 2 + 32);

    let quota = json!({"metadata": {"name": "none"}, "spec": {"hard": {"services": "0"}}});
    case.api.post(&case.collection("resourcequotas"), &quota).success();
    case.patch(
        "resourcequotas",
        "none/status",
        json!({"status": {"hard": {"services": "0"}, "used": {"services": "0"}}}),
    );
    let warnings = wait::for_value("the quota holds", || {
        let answer = pod.trigger();
        answer.success();
        Some(answer.warnings()).filter(|warnings| !warnings.is_empty())
    });
    assert!(warnings[0].starts_with("could not prepare for later pods: services "), "{warnings:?}");

    let endless = two_pods_a_balancer(&[("ReserveNlbNum", "9000000000000000000")]);
    waiting(&endless, 0).trigger().success();
    assert_eq!(endless.list("eips").len(), 2 + 16);
}

#[test]
fn new_parameters_take_no_port_from_a_service_that_the_old_ones_made() {
    let case = clouds().case(AUTO_V2, &[ZONES, ("PortProtocols", "80,81")]);
    staged(&case, 0).reconfigure(&[ZONES, ("PortProtocols", "80")]).success();
    let ports: Vec<_> = case.list("services").iter().flat_map(|it| of_ports(it, "port")).collect();
    assert_eq!(
        (ports.len(), ports.iter().collect::<HashSet<_>>().len()),
        (17 * 2 + 16, ports.len())
    );

    let error = denial(&waiting(&case, 17).reconfigure(&[ZONES, ("PortProtocols", "80")]));
    assert!(
        error.starts_with("Service gs-17-bgp would get port 1017 of NLB id-gs-bgp-0, "),
        "{error}"
    );
}

fn owners(case: &Case, plural: &str, name: &str) -> Vec<Value> {
    let owners = case.get(plural, name)["metadata"]["ownerReferences"].take();
    owners.as_array().into_iter().flatten().map(|owner| owner["name"].clone()).collect()
}

#[test]
fn balancers_that_are_not_retained_go_after_their_services_and_before_their_addresses() {
    let case = two_pods_a_balancer(&[("RetainNLBOnDelete", "FALSE"), ("ReserveNlbNum", "0")]);
    let pod = staged(&case, 0);
    assert_eq!(owners(&case, "nlbs", "gs-bgp-0"), ["gs", "gs-0-bgp", "gs-1-bgp"]);
    assert_eq!(owners(&case, "eips", "gs-eip-bgp-0-z1"), ["gs", "gs-bgp-0"]);

    let held = [("services", "gs-1-bgp"), ("nlbs", "gs-bgp-0")];
    for (plural, name) in held {
        case.patch(plural, name, json!({"metadata": {"finalizers": ["example.com/cloud"]}}));
    }
    case.api.delete(&format!("{}/gs", case.collection("gameserversets"))).success();
    assert_eq!(
        pod.trigger().success()["metadata"]["labels"]["game.kruise.io/gss-deleting"],
        "true"
    );
    for ((plural, name), (next_plural, next)) in
        held.into_iter().zip([held[1], ("eips", "gs-eip-bgp-0-z0")])
    {
        wait::until("only the held object owns the next", || {
            case.get(plural, name)["metadata"]["deletionTimestamp"].is_string()
                && owners(&case, next_plural, next).len() == 1
        });
        assert_eq!(case.get(next_plural, next)["metadata"].get("deletionTimestamp"), None);
        case.patch(plural, name, json!({"metadata": {"finalizers": null}}));
    }
    case.await_none("eips");
}

#[test]
fn upstreams_finalizer_gives_way_to_owners() {
    let case = two_pods_a_balancer(&[]);
    let pod = staged(&case, 0);
    let mut conf = case.set["spec"]["network"]["networkConf"].clone();
    conf.as_array_mut().unwrap().push(json!({"name": "RetainNLBOnDelete", "value": "false"}));
    for (conf, expected) in [(&conf, 3), (&case.set["spec"]["network"]["networkConf"], 0)] {
        case.patch("gameserversets", "gs", json!({"spec": {"network": {"networkConf": conf}}}));
        let updated = pod.update(json!({"finalizers": [FINALIZER, "example.com/other"]})).success();
        assert_eq!(updated["metadata"]["finalizers"], json!(["example.com/other"]));
        assert_eq!(owners(&case, "nlbs", "gs-bgp-1").len(), expected);
    }

    // A pod that is being deleted is let go too, with or without its set.
    for (ordinal, warnings) in [(1, 0), (2, 1)] {
        let mut pod = case.pod(ordinal);
        pod.manifest["metadata"]["finalizers"] = json!([FINALIZER]);
        pod.create().success();
        case.api.delete(&pod.path("pods")).success();
        assert_eq!(pod.trigger().warnings().len(), warnings);
        assert_eq!(case.api.get(&pod.path("pods")).status, 404);
        case.api.delete(&format!("{}/gs", case.collection("gameserversets")));
    }
}
