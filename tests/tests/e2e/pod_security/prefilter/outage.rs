//! Seeded pods go to an apiserver with the built-in plugin, and to one whose Ravelin is up or down.

use std::thread;

use harness::generate::Generator;

use super::*;
use crate::pod_security::differential::{ravelin_settings, reference};

const PODS: usize = 600;
/// Enough that a hanging gateway is waited for only a few times.
const CLIENTS: usize = 300;

/// A pod, and what the built-in plugin makes of it.
struct Case {
    namespace: String,
    pod: Value,
    expected: Response,
}

/// Pods, most of which break some rule, in namespaces of each level at the latest and at old versions.
fn cases(cluster: &Cluster) -> Vec<Case> {
    let mut labels = vec![json!({})];
    for level in ["privileged", "baseline", "restricted"] {
        let versions = ["latest", "v1.29", "v1.24", "v1.18"];
        labels.extend(versions.map(|it| json!({ENFORCE: level, format!("{ENFORCE}-version"): it})));
    }
    let create = |labels: &Value| {
        let name = scratch::unique(labels[ENFORCE].as_str().unwrap_or("unlabelled"));
        [reference(), cluster].iter().for_each(|side| create_namespace(side, &name, labels));
        name
    };
    let namespaces: Vec<_> = labels.iter().map(create).collect();
    let mut random = Generator::new(14);
    let case = |index| {
        let pod = if index % 3 == 0 { random.compliant_pod("web") } else { random.pod("web") };
        let namespace = random.pick(&namespaces);
        Case { expected: dry_run(reference(), &namespace, &pod), namespace, pod }
    };
    (0..PODS).map(case).collect()
}

fn assert_outage_changes_little(cluster: &Cluster, cases: &[Case], outage: &str) {
    let send = |case: &Case| dry_run(cluster, &case.namespace, &case.pod);
    let answers: Vec<_> = thread::scope(|scope| {
        let client = |cases: &[Case]| cases.iter().map(send).collect::<Vec<_>>();
        let chunks = cases.chunks(PODS / CLIENTS);
        let clients: Vec<_> = chunks.map(|cases| scope.spawn(move || client(cases))).collect();
        clients.into_iter().flat_map(|client| client.join().expect("it gets answers")).collect()
    });
    let (mut good, mut admitted, mut good_in_privileged) = (0, 0, 0);
    for (Case { namespace, pod, expected }, answer) in cases.iter().zip(answers) {
        if answer.status == 201 {
            assert_eq!(expected.status, 201, "{outage}: admitted in {namespace}: {pod}");
            admitted += 1;
        } else {
            assert_mentions(&answer.body, &format!("{ENFORCE_HOOK}\\\": failed to call webhook"));
        }
        good += usize::from(expected.status == 201);
        good_in_privileged += usize::from(namespace.starts_with("privileged"));
    }
    println!("{outage}: {admitted} of {good} good pods admitted, and 0 of {} others", PODS - good);
    println!("{good_in_privileged} of the good ones were in privileged namespaces");
    assert!(good > PODS / 3 && good < PODS * 3 / 4, "{good}");
    assert!(admitted * 100 > good * 95, "{outage}: {admitted} of {good}");
}

#[test]
fn an_outage_admits_no_violating_pod_and_nearly_every_good_one() {
    let cluster = exclusive_cluster();
    let (cases, strict) = (cases(&cluster), cluster.namespace(&[(ENFORCE, "restricted")]));
    let mut held = generate::privileged_pod("held");
    held["metadata"]["finalizers"] = json!(["example.com/a", "example.com/b"]);
    cluster.api().post(&collection_of(&strict, &held), &held).success();
    let assert_changes_little = |outage: &str| {
        assert_outage_changes_little(&cluster, &cases, outage);
        let path = format!("{}/held?dryRun=All", collection_of(&strict, &held));
        cluster.api().patch(&path, &json!({"metadata": {"finalizers": null}})).success();
        cluster.namespace(&[("team", "shop")]);
    };
    let deployment = Deployment::registered(&cluster, ravelin_settings());

    for Case { namespace, pod, expected } in &cases {
        let answer = dry_run(&cluster, namespace, pod);
        let [theirs, ours] = [expected, &answer].map(|answer| {
            let message = answer.json()["message"].as_str().unwrap_or_default().to_owned();
            let message = enforced_denial(&message).unwrap_or(&message).to_owned();
            (answer.status, message, answer.warnings())
        });
        assert_eq!(ours, theirs, "in {namespace}: {pod}");
    }
    for state in [State::Answering(429), State::Answering(500), State::Hanging] {
        deployment.set(state);
        assert_changes_little(&format!("{state:?}"));
    }

    let (server, flags) = (&deployment.server, ["--config", scratch::text(&deployment.config)]);
    cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), &flags).success();
    drop(deployment);
    wait::until("the apiserver calls the server that has stopped", || {
        cluster.try_privileged_pod(&strict).body.contains("connection refused")
    });
    assert_changes_little("Stopped");
}

#[test]
fn a_pod_with_one_fault_is_refused_in_an_outage_wherever_some_version_refuses_it() {
    let cluster = exclusive_cluster();
    let strict = cluster.namespace(&[(ENFORCE, "restricted")]);
    let deployment = Deployment::registered(&cluster, json!({}));
    deployment.set(State::Answering(500));
    let mut valid = 0;
    for pod in generate::pods_with_one_fault() {
        let outcome = deployment.calls_of(|| dry_run(&cluster, &strict, &pod));
        assert!([(500, 1), (422, 0)].contains(&outcome), "{outcome:?}: {pod}");
        valid += usize::from(outcome.0 == 500);
    }
    assert!(valid > 50, "{valid}");
}

#[test]
fn a_failed_lookup_only_warns_where_nothing_can_refuse() {
    let kubeconfig = kubeconfig_for(&harness::fault::dead_address());
    on_both_hosts(&kubeconfig, json!({}), |endpoint| {
        let advisory = format!("{PATH}/default.advisory");
        let verdict = endpoint.review(&advisory, &privileged("shop"));
        assert_allowed(&verdict);
        let warning = r#"PodSecurity could not check this pod for warnings: failed to lookup namespace "shop""#;
        assert_eq!(verdict["warnings"], json!([warning]));
        assert_eq!(endpoint.review(PATH, &privileged("shop"))["status"]["code"], 500);

        let malformed = privileged("shop").with("object", json!([]));
        assert_eq!(endpoint.review(&advisory, &malformed)["status"]["code"], 400);
        let unknown = Request::review(&format!("{PATH}/default.other"), &privileged("shop"));
        assert_eq!(endpoint.send(&unknown).status, 403);
    });
}

#[test]
fn a_registration_that_lags_behind_the_settings_changes_no_verdict() {
    let cluster = exclusive_cluster();
    let mut deployment =
        Deployment::start(&cluster, json!({"defaults": {"enforce": "restricted"}}));
    deployment.config = pod_security_config(json!({}));
    deployment.register().success();
    let answer = dry_run(&cluster, "default", &generate::baseline_pod("web"));
    let denial = denied_by("unlabelled.advisory.pod-security.ravelin");
    assert_mentions(text(&answer.json()["message"]), &format!("{denial}pods \"web\" is forbidden"));
}
