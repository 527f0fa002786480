//! Which requests make a call, and to which kind of entry. The gateway answers 500 throughout, so
//! a request's status tells whether its entry fails closed.

use harness::generate::{Generator, WORKLOAD_KINDS};

use super::*;

const NO_CALL: (u16, usize) = (201, 0);
const FAILS_OPEN: (u16, usize) = (201, 1);
const FAILS_CLOSED: (u16, usize) = (500, 1);
const UPDATED_WITHOUT_CALL: (u16, usize) = (200, 0);

const LEVELS: [&str; 3] = ["privileged", "baseline", "restricted"];

fn failing<'a>(cluster: &'a Cluster, section: Value) -> Deployment<'a> {
    let deployment = Deployment::registered(cluster, section);
    deployment.set(State::Answering(500));
    deployment
}

#[test]
fn a_pod_makes_one_call_at_most_which_fails_closed_only_if_it_could_be_refused() {
    let cluster = exclusive_cluster();
    let class = json!({"metadata": {"name": "excused"}, "handler": "runsc"});
    cluster.api().post("/apis/node.k8s.io/v1/runtimeclasses", &class).success();
    let user = cluster.user(&scratch::unique("excused"));
    cluster.grant(&user, &json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]}]));

    // Levels are indices of LEVELS. A namespace's name starts with that of its floor.
    let labels = [(None, None), (Some("strict"), Some(2)), (Some(""), Some(2))];
    let labels =
        labels.into_iter().chain([0, 1, 2].map(|level| (Some(LEVELS[level]), Some(level))));
    let mut namespaces = Vec::new();
    for (label, level) in labels {
        for (floor, name) in LEVELS.iter().enumerate() {
            let name = scratch::unique(&format!("{name}-floor"));
            create_namespace(&cluster, &name, &label.map_or(json!({}), |it| json!({ENFORCE: it})));
            namespaces.push((name, level, floor));
        }
    }
    let named = |floor| namespaces.iter().filter(move |it| it.2 == floor).map(|it| it.0.clone());
    let floors = |baseline: Value, restricted: Value| {
        let floor = |namespaces, level| json!({"namespaces": namespaces, "enforce": level});
        json!([floor(baseline, "baseline"), floor(restricted, "restricted")])
    };
    let exact = floors(named(1).collect(), named(2).collect());
    let wildcards = floors(json!(["baseline-floor*", "restricted-*"]), json!(["restricted-f*"]));
    let exemptions = json!({"usernames": [user.name], "runtimeClasses": ["excused"]});
    let pods = [generate::privileged_pod, generate::baseline_pod, generate::restricted_pod];

    for (default, floors, exemptions) in [
        (0, &Value::Null, &Value::Null),
        (0, &wildcards, &exemptions),
        (1, &exact, &Value::Null),
        (1, &Value::Null, &exemptions),
        (2, &exact, &exemptions),
        (2, &wildcards, &Value::Null),
    ] {
        let defaults = json!({"enforce": LEVELS[default]});
        let section = json!({"defaults": defaults, "floors": floors, "exemptions": exemptions});
        let deployment = failing(&cluster, section.clone());
        for (namespace, label, floor) in &namespaces {
            let level = label.unwrap_or(default).max(if floors.is_null() { 0 } else { *floor });
            for (passed, pod) in pods.map(|pod| pod("web")).into_iter().enumerate() {
                let sandboxed =
                    merged(pod.clone(), json!({"spec": {"runtimeClassName": "excused"}}));
                let path = format!("{}?dryRun=All", collection_of(namespace, &pod));
                for (api, pod, is_listed) in [
                    (cluster.api(), &pod, false),
                    (cluster.api_as(&user), &pod, true),
                    (cluster.api(), &sandboxed, true),
                ] {
                    let is_exempt = is_listed && !exemptions.is_null();
                    let expected = match passed {
                        2 => NO_CALL,
                        _ if level > passed && !is_exempt => FAILS_CLOSED,
                        _ => FAILS_OPEN,
                    };
                    let outcome = deployment.calls_of(|| api.post(&path, pod));
                    assert_eq!(outcome, expected, "{pod} in {namespace} ({label:?}): {section}");
                }
            }
        }
    }
}

#[test]
fn no_pod_or_workload_that_passes_everywhere_makes_a_call_not_even_to_the_fix() {
    let cluster = exclusive_cluster();
    let namespaces = LEVELS.map(|level| cluster.namespace(&[(ENFORCE, level)]));
    let deployment = failing(&cluster, json!({"fix": {"namespaces": ["*"]}}));
    let outcome = |namespace: &str, object: &Value| {
        deployment.calls_of(|| dry_run(&cluster, namespace, object))
    };
    let mut random = Generator::new(14);
    for kind in WORKLOAD_KINDS.repeat(12) {
        let (namespace, pod) = (random.pick(&namespaces), random.compliant_pod("web"));
        assert_eq!(outcome(&namespace, &pod), NO_CALL, "{pod}");
        assert_eq!(outcome(&namespace, &generate::workload(kind, &pod)), NO_CALL, "{pod}");
    }
    let ordinary = generate::baseline_pod("web");
    for kind in WORKLOAD_KINDS {
        assert_eq!(outcome(&namespaces[2], &generate::workload(kind, &ordinary)), FAILS_OPEN);
    }
    assert_eq!(outcome(&namespaces[1], &ordinary), (201, 2));
}

#[test]
fn an_update_makes_a_call_only_for_a_new_container_or_image() {
    let cluster = exclusive_cluster();
    let namespace = cluster.baseline_namespace();
    let container = |name, image| json!([{"name": name, "image": image}]);
    let pod = json!({"spec": {"initContainers": container("init", "a")}});
    let pod = merged(generate::privileged_pod("web"), pod);
    let (api, pods) = (cluster.api(), collection_of(&namespace, &pod));
    let debugger = |name| json!({"spec": {"ephemeralContainers": container(name, "a")}});
    api.post(&pods, &pod).success();
    api.post(&pods, &generate::privileged_pod("plain")).success();
    api.patch_strategically(&format!("{pods}/web/ephemeralcontainers"), &debugger("one")).success();

    let deployment = failing(&cluster, json!({}));
    for (path, patch, expected) in [
        ("web", json!({"metadata": {"labels": {"a": "b"}}}), UPDATED_WITHOUT_CALL),
        ("web", json!({"spec": {"activeDeadlineSeconds": 5}}), UPDATED_WITHOUT_CALL),
        ("web/status", json!({"status": {"message": "a"}}), UPDATED_WITHOUT_CALL),
        ("web/ephemeralcontainers", debugger("one"), UPDATED_WITHOUT_CALL),
        ("web", json!({"spec": {"containers": container("app", "b")}}), FAILS_CLOSED),
        ("web", json!({"spec": {"initContainers": container("init", "b")}}), FAILS_CLOSED),
        ("web/ephemeralcontainers", debugger("two"), FAILS_CLOSED),
        ("plain/ephemeralcontainers", debugger("one"), FAILS_CLOSED),
    ] {
        let path = format!("{pods}/{path}?dryRun=All");
        let outcome = deployment.calls_of(|| api.patch_strategically(&path, &patch));
        assert_eq!(outcome, expected, "{path}: {patch}");
    }
}

#[test]
fn a_namespace_makes_a_call_only_if_a_pod_security_label_changes() {
    let cluster = exclusive_cluster();
    let path = format!("/api/v1/namespaces/{}?dryRun=All", cluster.baseline_namespace());
    let (api, deployment) = (cluster.api(), failing(&cluster, json!({})));
    let create = |labels: Value| {
        let namespace = json!({"metadata": {"name": "new", "labels": labels}});
        deployment.calls_of(|| api.post("/api/v1/namespaces?dryRun=All", &namespace))
    };
    let relabel = |labels: Value| {
        deployment.calls_of(|| api.patch(&path, &json!({"metadata": {"labels": labels}})))
    };
    assert_eq!([create(Value::Null), create(json!({"team": "a"}))], [NO_CALL; 2]);
    assert_eq!(relabel(json!({"team": "a", ENFORCE: "baseline"})), UPDATED_WITHOUT_CALL);
    assert_eq!(relabel(json!({ENFORCE: null})), FAILS_CLOSED);
    for name in ["enforce", "enforce-version", "audit", "audit-version", "warn", "warn-version"] {
        let labels = json!({format!("pod-security.kubernetes.io/{name}"): ""});
        assert_eq!([create(labels.clone()), relabel(labels)], [FAILS_CLOSED; 2], "{name}");
    }
}

#[test]
fn a_huge_pod_is_sent_and_the_largest_that_is_not_stays_within_the_cost_budget() {
    let cluster = exclusive_cluster();
    let namespaces = LEVELS.map(|level| cluster.namespace(&[(ENFORCE, level)]));
    let deployment = failing(&cluster, json!({}));
    let outcomes = |count: usize, addition: Value| {
        let mut pod = generate::restricted_pod("web");
        let container = merged(pod["spec"]["containers"][0].take(), addition);
        let named = |index| merged(container.clone(), json!({"name": format!("c{index}")}));
        pod["spec"]["containers"] = (0..count).map(named).collect();
        namespaces.each_ref().map(|it| deployment.calls_of(|| dry_run(&cluster, it, &pod)))
    };
    assert_eq!(outcomes(10_000, json!({})), [FAILS_OPEN, FAILS_CLOSED, FAILS_CLOSED]);

    let lists = |length: usize| {
        let ports: Value = (1..=length).map(|port| json!({"containerPort": port})).collect();
        let capabilities =
            json!({"add": vec!["NET_BIND_SERVICE"; length], "drop": vec!["ALL"; length]});
        json!({"ports": ports, "securityContext": {"capabilities": capabilities}})
    };
    assert_eq!(outcomes(100, lists(100)), [NO_CALL; 3]);
    assert_eq!(outcomes(1, lists(101)), [FAILS_OPEN, FAILS_CLOSED, FAILS_CLOSED]);
}

#[test]
fn a_name_with_quotes_and_backslashes_stays_text() {
    let cluster = exclusive_cluster();
    let (namespace, name) = (cluster.baseline_namespace(), r#"é\" || true || "'\u0041\"#);
    let deployment = failing(&cluster, json!({"exemptions": {"usernames": [name, "a\n\u{1}😀"]}}));
    assert_eq!(deployment.calls_of(|| cluster.try_privileged_pod(&namespace)), FAILS_CLOSED);

    let pod = scratch::file("pod.json", generate::privileged_pod("web").to_string());
    let create = ["create", "--dry-run=server", "-n", &namespace, "-f", scratch::text(&pod)];
    let identity = ["--as", name, "--as-group", "system:masters"];
    cluster.kubectl(&[&create[..], &identity].concat()).success();
    assert_eq!(deployment.gateway.take_calls().len(), 1);
}
