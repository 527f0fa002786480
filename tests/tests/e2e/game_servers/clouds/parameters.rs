//! Wrong parameters, which get upstream's kind of error and its words.

use harness::game::Conf;

use super::by_ordinal::ZONES;
use super::shared_service::SHARED_SLB;
use super::*;
use crate::game_servers::fixture::denial;

const PARAMETER: &str = "parameterError";

/// Each row has one or more parameters to add to `valid`, and the error.
#[track_caller]
fn assert_refused(
    network_type: &str,
    operation: &str,
    reason: &str,
    valid: Conf,
    rows: &[(Conf, &str)],
) {
    for (wrong, error) in rows {
        let case = clouds().case(network_type, &[valid, wrong].concat());
        let answer =
            if operation == "CREATE" { case.pod(0).create() } else { waiting(&case, 0).trigger() };
        assert_eq!(denial(&answer), *error);
        let event = format!(
            "{reason}: Failed to {operation} pod {}/gs-0 ,because of {error}",
            case.namespace
        );
        assert_eq!((case.events(), case.list("services")), (vec![event], vec![]));
    }
}

#[test]
fn alibabas_health_checks() {
    let long = "a".repeat(81);
    for (network_type, name, value, words) in [
        (SLB, "HealthCheckSwitch", "1", "health check switch value: 1"),
        (SLB, "HealthCheckProtocolPort", "http", "health check protocol port: http"),
        (
            SLB,
            "HealthCheckProtocolPort",
            "http:80,tcp:1",
            "health check protocol port: http:80,tcp:1",
        ),
        (SLB, "HealthCheckFlag", "Yes", "health check flag value: Yes"),
        (SLB, "HealthCheckType", "udp", "health check type: udp"),
        (SLB, "HealthCheckConnectTimeout", "+0301", "health check connect timeout: 301"),
        (SLB, "HealthCheckInterval", "soon", "health check interval: soon"),
        (ALIBABA_NLB, "HealthCheckConnectPort", "65536", "health check connect port: 65536"),
        (ALIBABA_NLB, "HealthyThreshold", "1", "healthy threshold: 1"),
        (ALIBABA_NLB, "UnhealthyThreshold", "11", "unhealthy threshold: 11"),
        (ALIBABA_NLB, "HealthCheckUri", "/a b", "health check uri: /a b"),
        (ALIBABA_NLB, "HealthCheckDomain", "a--b", "health check domain: a--b"),
        (ALIBABA_NLB, "HealthCheckDomain", "a.", "health check domain: a."),
        (ALIBABA_NLB, "HealthCheckDomain", &long, &format!("health check domain: {long}")),
        (ALIBABA_NLB, "HealthCheckMethod", "post", "health check method: post"),
    ] {
        let wrong = [(&*format!("LB{name}"), value)];
        assert_refused(
            network_type,
            "UPDATE",
            PARAMETER,
            &[],
            &[(&wrong, &format!("invalid lb {words}"))],
        );
    }
}

#[test]
fn missing_balancers_and_ports() {
    let port = [("PortProtocols", "80")];
    for (network_type, reason, error) in [
        (SLB, PARAMETER, "there are no avaialable ports for []"),
        ("JdCloud-NLB", PARAMETER, "there are no avaialable ports for []"),
        ("HwCloud-CCE-ELB", PARAMETER, "there are no avaliable ports for []"),
        ("Volcengine-CLB", "internalError", "no load balancer IDs provided"),
    ] {
        assert_refused(network_type, "UPDATE", reason, &port, &[(&[], error)]);
    }
    let case = clouds().case("TencentCloud-CLB", &[("PortProtocols", "x")]);
    case.pod(0).create().success();
    assert_eq!(denial(&case.pod(0).trigger()), "missing PortProtocols config");
    assert_refused(
        SHARED_SLB,
        "CREATE",
        PARAMETER,
        &port,
        &[
            (&[], "the number of backends supported by slb reaches the upper limit"),
            (
                &[("ManagedServiceSelector", "role")],
                "invalid ManagedServiceSelector role, which must be key=value",
            ),
        ],
    );
}

#[test]
fn huawei_and_volcengine() {
    let no_id = "no elb id found, must specify at least one elb id";
    assert_refused(
        "HwCloud-ELB",
        "UPDATE",
        PARAMETER,
        &[],
        &[
            (&[("ElbIds", ","), ("ElbIds", "a")], no_id),
            (&[("ElbSessionAffinityOption", "{")], "invalid elb session affinity option value: {"),
            (&[("LBHealthCheckOption", "")], "invalid lb health check option value: "),
            (&[("LBHealthCheckFlag", "yes")], "invalid lb health check switch value: yes"),
        ],
    );
    let (id, autocreate) = ("kubernetes.io/elb.id", "kubernetes.io/elb.autocreate");
    let both = format!("{id} and {autocreate} cannot be filled in simultaneously");
    assert_refused(
        "HwCloud-CCE-ELB",
        "UPDATE",
        PARAMETER,
        &[],
        &[
            (&[(id, "")], no_id),
            (&[(id, "a"), (autocreate, "")], &both),
            (&[(autocreate, "{}"), (id, "")], &both),
        ],
    );
    assert_refused(
        "Volcengine-EIP",
        "CREATE",
        "internalError",
        &[("vke.volcengine.com/primary-eip-id", "a")],
        &[
            (&[("billingType", "x")], r#"strconv.ParseInt: parsing "x": invalid syntax"#),
            (
                &[("bandwidth", "9223372036854775808")],
                r#"strconv.ParseInt: parsing "9223372036854775808": value out of range"#,
            ),
        ],
    );
}

#[test]
fn several_nlbs() {
    let format = "You should input as the format {nlb-id-0}/{name-0}";
    let ids = ("NlbIdNames", "a/x");
    assert_refused(
        MULTI,
        "CREATE",
        PARAMETER,
        &[],
        &[
            (&[], &format!("invalid NlbIdNames. {format}")),
            (&[("NlbIdNames", "a/x,b")], &format!("invalid NlbIdNames a/x,b. {format}")),
            (
                &[ids, ("NlbIdNames", "b/y,c/x")],
                "invalid NlbIdNames. The number of names should be same",
            ),
            (&[ids], "invalid PortProtocols, which can not be empty"),
            (&[("PortProtocols", "80,")], "invalid PortProtocols 80,"),
            (&[("Fixed", "yes")], "invalid Fixed yes"),
            (&[("AllocatePolicy", "Balanced")], "invalid AllocatePolicy Balanced"),
        ],
    );
}

#[test]
fn balancers_of_the_set() {
    let port = ("PortProtocols", "80");
    for network_type in [AUTO, AUTO_V2] {
        assert_refused(
            network_type,
            "CREATE",
            PARAMETER,
            &[],
            &[
                (&[("MinPort", "x")], "invalid MinPort x"),
                (&[("MaxPort", "2147483648")], "invalid MaxPort 2147483648"),
                (&[("MinPort", "1500")], "invalid MinPort 1500 and MaxPort 1499"),
                (&[("PortProtocols", "x")], "invalid PortProtocols x"),
                (&[port], "invalid ZoneMaps, which can not be empty"),
                (&[ZONES], "invalid PortProtocols, which can not be empty"),
                (
                    &[ZONES, port, ("MinPort", "1499"), ("BlockPorts", "1")],
                    "invalid config: port range is too small for the number of target ports",
                ),
            ],
        );
    }
    assert_refused(
        AUTO,
        "CREATE",
        PARAMETER,
        &[ZONES, port],
        &[
            (&[("MaxPort", "2000000000")], "invalid MinPort 1000 and MaxPort 2000000000"),
            (
                &[("PortProtocols", "81/UNHEARD")],
                "invalid PortProtocols, which has the protocol UNHEARD",
            ),
        ],
    );
    for (zones, problem) in [
        ("a:b,c:d", "zoneMaps must include VPC ID in format 'vpc-id@zone:vsw,...', got: a:b,c:d"),
        (" @a:b,c:d", "VPC ID cannot be empty in zoneMaps"),
        ("v@a:b,c", "invalid zoneMap format: c, expected 'zoneId:vSwitchId'"),
        ("v@a: ,c:d", "zoneId and vSwitchId cannot be empty in: a: "),
        ("v@a:b", "at least 2 zone mappings are required, got 1"),
    ] {
        let error = format!("invalid ZoneMaps: {problem}");
        assert_refused(AUTO_V2, "CREATE", PARAMETER, &[port], &[(&[("ZoneMaps", zones)], &error)]);
    }
}
