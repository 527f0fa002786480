//! The six network types that only annotate the pod.

use harness::api::plural;
use harness::game::{Conf, GamePod, POD_IP};
use serde_json::{Value, json};

use super::*;
use crate::game_servers::fixture::denial;

/// Creates a pod, which must get `expected` under `prefix`, and then wait.
fn annotated(
    network_type: &str,
    conf: Conf,
    prefix: &str,
    expected: Value,
) -> (Case<'static>, GamePod) {
    let case = clouds().case(network_type, conf);
    let pod = case.pod(0);
    let created = pod.create().success();
    assert_eq!(
        under(prefix, &created).to_string().replace(&case.namespace, "NS"),
        expected.to_string()
    );
    pod.run();
    assert_eq!(next_state(&pod), "Waiting");
    (case, pod)
}

fn under(prefix: &str, pod: &Value) -> Value {
    let annotations = pod["metadata"]["annotations"].as_object().unwrap().iter();
    annotations
        .filter_map(|(key, value)| Some((key.strip_prefix(prefix)?, value.clone())))
        .collect()
}

fn ips(status: &Value) -> Value {
    json!([status["currentNetworkState"], status["internalAddresses"], status["externalAddresses"]])
}

fn ready(internal: &str, external: &str) -> Value {
    json!(["Ready", [{"ip": internal}], [{"ip": external}]])
}

/// Stores the object in which Alibaba's controller answers.
fn answer(case: &Case, kind: &str, status: Value) {
    let path = case.collection(&plural(kind));
    case.api.delete(&format!("{path}/gs-0"));
    let metadata = json!({"name": "gs-0"});
    let object = json!({"apiVersion": "alibabacloud.com/v1beta1", "kind": kind, "metadata": metadata, "status": status});
    case.api.post(&path, &object).success();
}

#[test]
fn an_alibaba_eip_is_ready_once_its_object_has_an_address() {
    let names = [
        "ReleaseStrategy",
        "PoolId",
        "ResourceGroupId",
        "Bandwidth",
        "BandwidthPackageId",
        "ChargeType",
        "Description",
    ];
    let expected = json!({
        "pod-with-eip": "true",
        "eip-name": "NS/gs-0",
        "pod-eip-release-strategy": "ReleaseStrategy",
        "eip-public-ip-address-pool-id": "PoolId",
        "eip-resource-group-id": "ResourceGroupId",
        "eip-bandwidth": "Bandwidth",
        "eip-common-bandwidth-package-id": "BandwidthPackageId",
        "eip-internet-charge-type": "ChargeType",
        "eip-description": "Description",
    });
    let (case, pod) =
        annotated("AlibabaCloud-EIP", &names.map(|it| (it, it)), "k8s.aliyun.com/", expected);
    assert_eq!(next_state(&pod), "Waiting");
    answer(&case, "PodEIP", json!({"privateIPAddress": "10.0.0.9"}));
    assert_eq!(next_state(&pod), "Waiting");
    answer(&case, "PodEIP", json!({"privateIPAddress": "10.0.0.9", "eipAddress": "192.0.2.9"}));
    assert_eq!(ips(&next_status(&pod)), ready("10.0.0.9", "192.0.2.9"));
    pod.reconfigure(&[("Bandwidth", "9")]).success();
    assert_eq!(under("k8s.aliyun.com/", &pod.get("pods"))["eip-bandwidth"], "Bandwidth");
}

#[test]
fn a_nat_gateway_is_ready_once_every_port_has_an_entry() {
    let conf = [("Ports", "80,81"), ("Protocol", "udp"), ("Fixed", "")];
    let expected = json!({"pod-dnat": "true", "pod-dnat-expose-port": "80,81", "pod-dnat-expose-protocol": "udp"});
    let (case, pod) = annotated("AlibabaCloud-NATGW", &conf, "k8s.aliyun.com/", expected);
    let entry = |inside, outside| json!({"internalIP": POD_IP, "internalPort": inside, "externalIP": "192.0.2.9", "externalPort": outside, "ipProtocol": "udp"});
    answer(&case, "PodDNAT", json!({"entries": [entry("80", "512")]}));
    let one = json!([
        "Waiting",
        [address(POD_IP, "80", "UDP", "80")],
        [address("192.0.2.9", "80", "UDP", "512")]
    ]);
    assert_eq!(ips(&next_status(&pod)), one);
    answer(&case, "PodDNAT", json!({"entries": [entry("80", "512"), entry("81", "513")]}));
    assert_eq!(next_state(&pod), "Ready");
    answer(&case, "PodDNAT", json!({"entries": [entry("80", "512")]}));
    assert_eq!(next_state(&pod), "Ready", "the state stays");
}

#[test]
fn a_jdcloud_eip_is_ready_once_it_has_an_id_and_an_address() {
    let conf = [("Bandwidth", "5"), ("ChargeType", "byUsage"), ("Fixed", "true")];
    let expected = json!({
        "eip.enable": "true",
        "eip-name": "NS/gs-0",
        "eip.bandwith": "5",
        "eip.chargeMode": "byUsage",
        "eip.static": "true",
    });
    let (_case, pod) = annotated("JdCloud-EIP", &conf, "jdos.jd.com/", expected);
    let annotate =
        |key, value| pod.update(json!({"annotations": {format!("jdos.jd.com/eip.{key}"): value}}));
    annotate("ip", "192.0.2.9").success();
    assert_eq!(next_state(&pod), "Waiting");
    annotate("id", "eip-1").success();
    assert_eq!(ips(&pod.status()), ready(POD_IP, "192.0.2.9"));
    assert_eq!(denial(&annotate("enable", "false")), "eip plugin is not enabled");
}

#[test]
fn a_huawei_eip_is_ready_without_addresses() {
    let conf = [("yangtse.io/eip-id", "a"), ("yangtse.io/other", "b"), ("eip-charge-mode", "c")];
    let (_case, pod) = annotated("HwCloud-CCE-EIP", &conf, "yangtse.io/", json!({"eip-id": "a"}));
    assert_eq!(ips(&next_status(&pod)), json!(["Ready", null, null]));
}

#[test]
fn a_volcengine_eip_is_asked_for_in_json_or_by_its_id() {
    let (prefix, name) = ("vke.volcengine.com/primary-eip-", "Volcengine-EIP");
    let id = format!("{prefix}id");
    annotated(name, &[("isp", "BGP"), (&id, "eip-1")], prefix, json!({"id": "eip-1"}));
    let asked =
        |attributes| json!({"allocate": r#"{"type": "Elastic"}"#, "attributes": attributes});
    let default =
        r#"{"description":"Created by the OKG Volcengine EIP plugin. Do not delete or modify."}"#;
    annotated(name, &[], prefix, asked(default));
    let attributes = r#"{"bandwidth":5,"name":"\u003ca\u0026\"b\u003e"}"#;
    let (_case, pod) =
        annotated(name, &[("name", "<a&\"b>"), ("bandwidth", "+5")], prefix, asked(attributes));

    let allocate =
        |list| pod.update(json!({"annotations": {"vke.volcengine.com/allocated-eips": list}}));
    allocate("[]").success();
    assert_eq!(next_state(&pod), "Waiting");
    allocate(r#"[{"EipAddress": "192.0.2.9", "EniIp": "10.0.0.9"}]"#).success();
    assert_eq!(ips(&pod.status()), ready("10.0.0.9", "192.0.2.9"));
    assert!(denial(&allocate("{")).starts_with("failed to unmarshal EipStatusKey, err: "));
}

#[test]
fn a_tencent_pod_follows_its_parameters_and_the_clouds_mapping() {
    let prefix = "networking.cloud.tencent.com/";
    let case =
        clouds().case("TencentCloud-CLB", &[("PortProtocols", "80"), ("PortProtocols", "9/UDP")]);
    let pod = case.pod(0);
    assert_eq!(under(prefix, &pod.create().success()), json!({}));
    assert_eq!(pod.status()["currentNetworkState"], "Waiting");
    pod.run();
    let asked = || under(prefix, &pod.get("pods"));
    pod.trigger().success();
    let mapping = format!("80 TCP {0}-gs\n9 UDP {0}-gs\n", case.namespace);
    assert_eq!(asked(), json!({"clb-port-mapping": mapping, "enable-clb-port-mapping": "true"}));

    let answer = |key, value: &str| {
        pod.update(json!({"annotations": {format!("{prefix}clb-port-mapping-{key}"): value}}))
    };
    let item = |address| json!({"port": 80, "protocol": "TCP", "address": address});
    answer("result", &json!(["a:b", "::1:5", "192.0.2.9:700"].map(item)).to_string()).success();
    assert_eq!(next_state(&pod), "Waiting");
    answer("status", "Ready").success();
    let expected = json!([
        "Ready",
        [address(POD_IP, "80", "TCP", 80)],
        [address("192.0.2.9", "80", "TCP", 700)]
    ]);
    assert_eq!(ips(&pod.status()), expected);
    assert!(denial(&answer("result", "[")).contains("clb-port-mapping-result is not a JSON list"));

    pod.disable(true).success();
    assert_eq!(asked()["enable-clb-port-mapping"], "false");
    case.api.delete(&pod.path("pods")).success();
    pod.disable(false).success();
    assert_eq!(asked()["enable-clb-port-mapping"], "false", "a terminating pod is left alone");
}
