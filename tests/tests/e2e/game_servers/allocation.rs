//! Allocation under load, with instances that die.
//!
//! Each case has host ports of its own, starting at a ledger's first port.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

use harness::fault::dead_address;
use harness::game::{self, GamePod, STATUS};
use harness::{Endpoint, Server, wait};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::clouds::{ALIBABA_ID, MULTI, SLB, new_id, of_ports};
use super::fixture::*;
use crate::support::{MUTATING, text};

const PODS: usize = 200;
const AT_ONCE: usize = 50;
const SERVERS: usize = 4;
const ONE_PORT: game::Conf = &[("ContainerPorts", "game:7777/UDP")];
const FULL: &str = "too few host ports are free, so this pod may share its host ports";

/// A control plane for one concurrent test at a time. Its load would make other tests time out.
fn exclusive_fixture() -> MutexGuard<'static, Fixture> {
    static FIXTURE: LazyLock<Mutex<Fixture>> = LazyLock::new(|| {
        Fixture::start(&[game::example("crds.yaml")], &game::config_with(game::ALL_PROVIDERS))
            .into()
    });
    FIXTURE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `admit` for every pod, through four servers. After every `kill_every` pods, if that is set,
/// a random server is killed and replaced. `admit` is repeated until it says that it is done.
fn admit_concurrently(
    case: &Case,
    config: &Path,
    pods: usize,
    kill_every: Option<usize>,
    admit: impl Fn(&Case, &GamePod) -> bool + Sync,
) -> Vec<Server> {
    let start = |server_index| {
        let server = case.fixture.serve(config);
        case.route(server_index, &server);
        server
    };
    let mut servers: Vec<_> = (0..SERVERS).map(start).collect();
    let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
    thread::scope(|scope| {
        let work = || {
            while let Some(ordinal) =
                Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&it| it < pods)
            {
                let pod = case.pod_for_server(ordinal, ordinal % SERVERS);
                wait::until("the pod is admitted", || admit(case, &pod));
                done.fetch_add(1, Ordering::Relaxed);
            }
        };
        (0..AT_ONCE).for_each(|_| drop(scope.spawn(work)));
        let mut random = fastrand::Rng::with_seed(5);
        for progress in kill_every.into_iter().flat_map(|step| (1..pods).step_by(step)) {
            wait::until("pods are admitted", || done.load(Ordering::Relaxed) >= progress);
            let server_index = random.usize(..SERVERS);
            servers[server_index].process().signal(Signal::KILL);
            servers[server_index] = start(server_index);
        }
    });
    servers
}

/// A machine that is too busy for the ledgers may share ports, and says so. That pod tries again.
fn create_with_claimed_ports(case: &Case, pod: &GamePod) -> bool {
    let answer = pod.create();
    let is_late = answer.warnings().iter().any(|warning| warning.contains("too slow"));
    if is_late {
        let path = format!("{}?gracePeriodSeconds=0", pod.path("pods"));
        wait::until("the pod is deleted", || case.api.delete(&path).status == 200);
    }
    answer.status == 201 && !is_late
}

/// The pod that has each port, once it is shown that no port has two.
#[track_caller]
fn exclusive(objects: &[Value], ports_of: fn(&Value) -> Vec<u64>) -> BTreeMap<u64, String> {
    let mut users = BTreeMap::new();
    for object in objects {
        let (namespace, name) = (&object["metadata"]["namespace"], &object["metadata"]["name"]);
        for port in ports_of(object) {
            let other = users.insert(port, format!("{}/{}", text(namespace), text(name)));
            assert_eq!(other, None, "{name} has port {port} too");
        }
    }
    users
}

#[test]
fn concurrent_pods_fill_the_range_before_any_shares_a_host_port() {
    let fixture = exclusive_fixture();
    let case = fixture.own_case(HOST_PORT, ONE_PORT);
    let _servers = admit_concurrently(
        &case,
        &game::config([12800, 12999], [1, 1]),
        PODS,
        None,
        create_with_claimed_ports,
    );
    let users = exclusive(&case.list("pods"), game::host_ports);
    assert!(users.keys().copied().eq(12800..=12999), "{users:?}");
    assert_eq!(holders(&case.fixture.ledgers("host ports", [12800, 12999])), users);

    let answer = case.pod(PODS).create();
    assert!(users.contains_key(&game::host_ports(&answer.success())[0]));
    assert_eq!(answer.warnings(), [FULL]);
}

#[test]
fn killed_instances_give_no_host_port_twice_and_a_sweep_leaves_no_leak() {
    let range = [13440, 13695];
    let fixture = exclusive_fixture();
    let case = fixture.own_case(HOST_PORT, ONE_PORT);
    let _servers = admit_concurrently(
        &case,
        &game::config(range, [1, 1]),
        PODS,
        Some(25),
        create_with_claimed_ports,
    );
    assert_eq!(exclusive(&case.list("pods"), game::host_ports).len(), PODS);

    // This pod needs every port that no other pod has.
    (0..10).for_each(|ordinal| case.pod(ordinal).delete());
    let ledgers = || case.fixture.ledgers("host ports", range);
    case.fixture.age(&ledgers());
    let mut last = case.pod(PODS);
    let ports: Vec<_> = (1..=256 - (PODS - 10)).map(|port| port.to_string()).collect();
    let conf = game::parameters(&[("ContainerPorts", &format!("game:{}", ports.join(",")))]);
    last.manifest["metadata"]["annotations"][game::CONF] = json!(conf.to_string());
    assert_eq!(last.create().warnings(), [""; 0]);
    let users = exclusive(&case.list("pods"), game::host_ports);
    assert_eq!((users.len(), holders(&ledgers())), (256, users));
}

#[test]
fn killed_instances_give_no_load_balancer_port_twice_and_full_ones_refuse() {
    let arns = [(); 3].map(|()| game::new_arn());
    let fixture = exclusive_fixture();
    let case = fixture.own_case(NLB, &[("NlbARNs", &arns.join(",")), ("PortProtocols", "80")]);
    let refused = Mutex::new(Vec::new());
    let _servers = admit_concurrently(
        &case,
        &game::config([1, 2], [30001, 30050]),
        PODS,
        Some(25),
        |_, pod| {
            let mut pod = pod.clone();
            pod.manifest["metadata"]["annotations"][STATUS] = json!("{}");
            if ![201, 409].contains(&pod.create().status) {
                return false;
            }
            let answer = pod.trigger();
            if answer.body.contains("no NLB has 1 enough available ports") {
                refused.lock().unwrap().push(pod);
                return true;
            }
            answer.status == 200 && state(&pod) == "Ready"
        },
    );

    // A claim whose instance died may be left on one balancer while its pod went to another.
    arns.iter().for_each(|arn| case.fixture.age(&case.fixture.ledgers(arn, [0, 0])));
    let mut refused = refused.into_inner().unwrap();
    refused.retain(|pod| pod.trigger().status == 403);
    assert_eq!(refused.len(), PODS - 150);

    let services = case.list("services");
    for arn in &arns {
        let mut services = services.clone();
        services.retain(|service| service["metadata"]["annotations"][ARN] == *arn);
        let users =
            exclusive(&services, |it| vec![it["spec"]["ports"][0]["port"].as_u64().unwrap()]);
        assert!(users.keys().copied().eq(30001..=30050), "{users:?}");
        assert_eq!(holders(&case.fixture.ledgers(arn, [0, 0])), users);
    }
    assert_eq!(case.list("targetgroups").len(), 150);
}

#[test]
fn five_hundred_pods_on_cloud_balancers_get_no_port_twice_and_leak_none() {
    let ids = [(); 4].map(|()| new_id());
    let lines = format!("{}/a,{}/b,{}/a,{}/b", ids[0], ids[1], ids[2], ids[3]);
    let slbs = [(); 3].map(|()| new_id());
    let fixture = exclusive_fixture();
    // A greedy pod asks for as many ports as an empty balancer has.
    for (network_type, parameter, groups, pods, ports, greed) in [
        (SLB, ("SlbIds", &*slbs.join(",")), slbs.chunks(1), 500, "80", 200),
        (MULTI, ("NlbIdNames", &lines), ids.chunks(2), 150, "80,81,82,83", 500),
    ] {
        let case = fixture.own_case(network_type, &[parameter, ("PortProtocols", ports)]);
        let config = game::config_with(game::ALL_PROVIDERS);
        let _servers = admit_concurrently(&case, &config, pods, Some(40), |_, pod| {
            let mut pod = pod.clone();
            pod.manifest["metadata"]["annotations"][STATUS] = json!("{}");
            [201, 409].contains(&pod.create().status) && {
                let answer = pod.trigger();
                answer.status == 200 && answer.warnings().is_empty()
            }
        });

        let ledgers = |group: &[String]| {
            let mut group = group.to_vec();
            group.sort();
            fixture.ledgers(&format!("{ALIBABA_ID}={}", group.join(",")), [0, u16::MAX])
        };
        // Deleted Services leave claims behind, as killed instances may. A greedy pod sweeps them.
        for service in &case.list("services")[..2] {
            case.api
                .delete(&format!(
                    "{}/{}",
                    case.collection("services"),
                    text(&service["metadata"]["name"])
                ))
                .success();
        }
        groups.clone().for_each(|group| fixture.age(&ledgers(group)));
        let mut greedy = case.pod(pods);
        let all: Vec<_> = (1..=greed).map(|port| port.to_string()).collect();
        let conf = game::parameters(&[parameter, ("PortProtocols", &all.join(","))]);
        greedy.manifest["metadata"]["annotations"][game::CONF] = json!(conf.to_string());
        greedy.manifest["metadata"]["annotations"][STATUS] = json!("{}");
        greedy.create().success();
        assert!(denial(&greedy.trigger()).contains("ports"));

        let services = case.list("services");
        assert_eq!(services.len() + 2, pods * groups.clone().next().map_or(0, <[_]>::len));
        for group in groups {
            for id in group {
                let mut on_it = services.clone();
                on_it.retain(|service| service["metadata"]["annotations"][ALIBABA_ID] == *id);
                on_it.iter_mut().for_each(|it| {
                    it["metadata"]["name"] = it["spec"]["selector"][POD_NAME].clone()
                });
                let users = exclusive(&on_it, |it| {
                    of_ports(it, "port").iter().filter_map(Value::as_u64).collect()
                });
                assert_eq!(holders(&ledgers(group)), users);
            }
        }
    }
}

#[test]
fn a_ledger_is_built_from_every_page_of_a_list() {
    let (fixture, id) = (exclusive_fixture(), new_id());
    let case = fixture.own_case(SLB, &[("SlbIds", &id), ("PortProtocols", "80")]);
    let server = fixture.serve(&game::config_with(game::ALL_PROVIDERS));
    case.route(0, &server);
    // More than a page, and the ones that come last are on the balancer.
    for port in 1..=520 {
        let metadata = json!({"name": format!("other-{port:03}"), "annotations": {ALIBABA_ID: id}});
        let service =
            json!({"metadata": metadata, "spec": {"clusterIP": "None", "ports": [{"port": port}]}});
        case.api.post(&case.collection("services"), &service).success();
    }
    waiting(&case, 0).trigger().success();
    let holders = holders(&fixture.ledgers(&format!("{ALIBABA_ID}={id}"), [0, u16::MAX]));
    assert!(
        (500..=520).all(|port| holders[&port].ends_with(&format!("other-{port}"))),
        "{holders:?}"
    );
    let events = fixture.cluster.audit_events();
    assert!(
        events
            .iter()
            .any(|it| text(&it["requestURI"]).starts_with("/api/v1/services?limit=500&continue="))
    );
}

#[test]
fn a_port_of_a_pod_that_a_later_webhook_denied_comes_back() {
    let case = fixture().own_case(HOST_PORT, ONE_PORT);
    let server = case.fixture.serve(&game::config([14080, 14081], [1, 1]));
    case.route(0, &server);
    let later = format!("z-{}", case.namespace);
    let hook = foreign_hook("later.example.com", &dead_address(), "pods", "request.name == 'gs-1'");
    case.put_hook(&later, hook);
    let dry_run = format!("{}?dryRun=All", case.collection("pods"));
    wait::until("it is called", || case.api.post(&dry_run, &case.pod(1).manifest).status == 500);

    case.pod(0).create().success();
    assert!(case.pod(1).create().body.contains("later.example.com"));
    case.api.delete(&format!("{MUTATING}/{later}")).success();
    let ledgers = || case.fixture.ledgers("host ports", [14080, 14080]);
    assert_eq!(holders(&ledgers()).len(), 2);
    assert_eq!(case.pod(2).create().warnings(), [FULL], "a recent claim holds its port");
    case.pod(2).delete();

    case.fixture.age(&ledgers());
    assert_eq!(case.pod(3).create().warnings(), [""; 0]);
    assert_eq!(holders(&ledgers()), exclusive(&case.list("pods"), game::host_ports));
}

#[test]
fn host_ports_from_before_the_switch_stay_with_their_pods() {
    // Two ledgers' worth, of which the old pods have every even port.
    let case = fixture().own_case(HOST_PORT, ONE_PORT);
    for (ordinal, port) in (14776..=14791).step_by(2).enumerate() {
        let mut pod = case.pod(ordinal);
        let ports = json!([{"containerPort": 7777, "hostPort": port, "protocol": "UDP"}]);
        pod.manifest["spec"]["containers"][0]["ports"] = ports;
        pod.create().success();
    }
    let server = case.fixture.serve(&game::config([14776, 14791], [1, 1]));
    case.route(0, &server);

    case.pod(8).create().success();
    let adopted = holders(&case.fixture.ledgers("host ports", [14720, 14791]));
    assert_eq!(adopted, exclusive(&case.list("pods"), game::host_ports), "one pod adopts them all");
    (9..16).for_each(|ordinal| assert_eq!(case.pod(ordinal).create().warnings(), [""; 0]));
    assert_eq!(exclusive(&case.list("pods"), game::host_ports).len(), 16);
    let old = case.pod(0);
    old.run();
    old.trigger().success();
    assert_eq!(old.status()["externalAddresses"][0]["ports"][0]["port"], 14776);
    old.delete();
    assert_eq!(game::host_ports(&old.create().success()), [14776]);
}

#[test]
fn concurrent_pods_that_find_only_stale_claims_wait_for_the_sweep() {
    let range = [15360, 15379];
    let fixture = exclusive_fixture();
    let case = fixture.own_case(HOST_PORT, ONE_PORT);
    let server = case.fixture.serve(&game::config(range, [1, 1]));
    case.route(0, &server);
    (0..20).for_each(|ordinal| drop(case.pod(ordinal).create().success()));
    case.api.delete(&case.collection("pods")).success();
    case.fixture.age(&case.fixture.ledgers("host ports", range));

    let case = &case;
    thread::scope(|scope| {
        for pod in (20..40).map(|ordinal| case.pod(ordinal)) {
            scope.spawn(move || {
                wait::until("it is admitted", || create_with_claimed_ports(case, &pod))
            });
        }
    });
    assert_eq!(exclusive(&case.list("pods"), game::host_ports).len(), 20);
}

/// Claims rest on this, and RFC 6902 does not promise it.
#[test]
fn an_apiserver_takes_only_an_absent_key_for_null() {
    let case = fixture().case(HOST_PORT, &[]);
    let object = json!({"metadata": {"name": "a"}, "data": {"present": ""}});
    case.api.post(&case.collection("configmaps"), &object).success();
    let test = |key| {
        let patch = json!([{"op": "test", "path": format!("/data/{key}"), "value": null}]);
        let arguments = ["patch", "configmap/a", "--type=json", "-n", &case.namespace];
        case.fixture.cluster.kubectl(&[&arguments[..], &["-p", &patch.to_string()]].concat())
    };
    test("absent").success();
    assert!(test("present").failure(1).starts_with("The request is invalid"));
}

#[test]
fn a_policy_that_refuses_the_claim_is_reported_and_not_taken_for_a_race() {
    let case = fixture().own_case(HOST_PORT, ONE_PORT);
    let server = case.fixture.serve(&game::config([17280, 17289], [1, 1]));
    case.route(0, &server);
    case.pod(0).create().success();

    let (api, metadata) = ("/apis/admissionregistration.k8s.io/v1", json!({"name": "frozen"}));
    let rule = json!({
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["UPDATE"],
        "resources": ["configmaps"],
    });
    let spec = json!({
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": "!request.name.endsWith('-17280')", "message": "frozen"}],
    });
    let binding = json!({"policyName": "frozen", "validationActions": ["Deny"]});
    for (kind, spec) in [("policies", spec), ("policybindings", binding)] {
        let object = json!({"metadata": metadata, "spec": spec});
        case.api.post(&format!("{api}/validatingadmission{kind}"), &object).success();
    }
    let ledger = &case.fixture.ledgers("host ports", [17280, 17280])[0];
    let path = format!("{}/{}?dryRun=All", game::LEDGERS, text(&ledger["metadata"]["name"]));
    wait::until("the policy holds", || case.api.patch(&path, &json!({})).status == 422);

    let error = denial(&case.pod(1).create());
    assert!(error.ends_with("denied request: frozen"), "{error}");
}

#[test]
fn an_instance_that_died_while_building_or_sweeping_holds_nobody_up_for_good() {
    let range = [17980, 17987];
    let case = fixture().own_case(HOST_PORT, ONE_PORT);
    let server = case.fixture.serve(&game::config(range, [1, 1]));
    case.route(0, &server);
    case.pod(0).create().success();
    let leave_unfinished = |ledger: &Value, seconds_ago: u64| {
        let began = (std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() - seconds_ago).to_string();
        case.fixture.patch_ledger(ledger, json!({"swept": began, "sweeping": began}));
    };
    let ledgers = || case.fixture.ledgers("host ports", [17920, 17987]);

    leave_unfinished(&case.fixture.ledgers("adoption", range)[0], 4);
    for ledger in ledgers() {
        case.api.delete(&format!("{}/{}", game::LEDGERS, text(&ledger["metadata"]["name"])));
    }
    (1..8).for_each(|ordinal| assert_eq!(case.pod(ordinal).create().warnings(), [""; 0]));

    case.pod(0).delete();
    case.fixture.age(&ledgers());
    // The next pod waits for that sweep, and then takes it over.
    leave_unfinished(&ledgers()[0], 2);
    assert_eq!(case.pod(8).create().warnings(), [""; 0]);
    assert_eq!(holders(&ledgers()), exclusive(&case.list("pods"), game::host_ports));
}
