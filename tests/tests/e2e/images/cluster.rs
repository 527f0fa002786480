//! The endpoints, registered with a real apiserver.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use harness::images::ecr::{ACCOUNT, Ecr, basic};
use harness::{Cluster, generate, wait};

use super::*;

/// Serves and registers a section, and waits until both endpoints are called.
fn guard(cluster: &Cluster, section: &Value, front: &Front) -> Server {
    let server = launch_with_aws(section, cluster.admin_kubeconfig()).start();
    let config = config(section);
    let flags = ["--config", scratch::text(&config)];
    let registered =
        cli::register(cluster.admin_kubeconfig(), server.url(), server.ca_file(), &flags);
    assert!(!registered.stderr.contains("prefilter"), "{}", registered.stderr);
    registered.success();
    for (image, hook) in
        [(format!("{}/none", front.host()), "image-pin"), ("a b".into(), "image-policy")]
    {
        wait::until("the endpoint is called", || {
            let answer = cluster
                .api()
                .post("/api/v1/namespaces/default/pods?dryRun=All", &pod_with(&[&image]));
            answer.body.contains(&format!("pods.{hook}.ravelin"))
        });
    }
    server
}

fn image_of(pod: &Value) -> &str {
    text(&pod["spec"]["containers"][0]["image"])
}

#[test]
fn a_signed_tag_is_stored_with_its_digest_and_every_other_image_is_refused() {
    let (ecr, good) = (Ecr::new(moto(), ACCOUNT), new_image());
    let push = |tag| REGISTRY.push(&good.path, tag);
    let (unsigned, foreign) = (push("unsigned"), push("foreign"));
    let arm = REGISTRY.push_for("linux/arm64", &good.path, "arm");
    let vulnerable = REGISTRY.push_index("vulnerable", &[&good, &arm], &[]);
    KEY.sign(Format::Bundle, &[&good, &vulnerable]);
    OTHER_KEY.sign(Format::Bundle, &[&foreign]);
    let copied = with_signature_of(&good, Format::Bundle);
    [&good, &unsigned, &foreign, &copied].iter().for_each(|it| ecr.add_scanned(it, basic(&[])));
    ecr.add_scanned(&arm, basic(&[("CVE-2026-1", "CRITICAL")]));

    let front = front(Call::forward);
    let mut section = signed_section(&front);
    section["rules"][0]["findings"] = json!({"deny": "CRITICAL"});
    section["registries"][front.host()]["ecr"] = ecr.settings();
    let cluster = exclusive_cluster();
    let _server = guard(&cluster, &section, &front);
    let (api, namespace) = (cluster.api(), cluster.namespace(&[]));
    let pods = format!("/api/v1/namespaces/{namespace}/pods");
    let hook = api.get(&format!("{MUTATING}/ravelin-image-pin")).success()["webhooks"][0].take();
    let keys = ["reinvocationPolicy", "timeoutSeconds", "sideEffects", "failurePolicy"];
    assert_eq!(json!(keys.map(|key| &hook[key])), json!(["IfNeeded", 10, "None", "Fail"]));

    for (image, problem) in [
        (&unsigned, "has no signature by"),
        (&foreign, "has no signature by"),
        (&copied, "has no signature by"),
        (&vulnerable, "has findings (CVE-2026-1 CRITICAL on linux/arm64)"),
    ] {
        let answer = api.post(&pods, &pod_with(&[front.tagged(image)]));
        let (hook, image) = (denied_by("pods.image-policy.ravelin"), front.pinned(image));
        assert_eq!(answer.status, 403, "{}", answer.body);
        assert_mentions(
            text(&answer.json()["message"]),
            &format!(r#"{hook}container "app": image "{image}" {problem}"#),
        );
    }
    api.post(&pods, &pod_with(&[front.tagged(&good)])).success();
    assert_eq!(image_of(&api.get(&format!("{pods}/web")).success()), front.pinned(&good));

    let debug = |image| {
        let patch = json!({"spec": {"ephemeralContainers": [{"name": "debug", "image": front.tagged(image)}]}});
        api.patch_strategically(&format!("{pods}/web/ephemeralcontainers"), &patch)
    };
    assert_mentions(text(&debug(&unsigned).json()["message"]), r#"ephemeral container "debug""#);
    assert_eq!(
        debug(&good).success()["spec"]["ephemeralContainers"][0]["image"],
        front.pinned(&good)
    );
    let swap = json!({"spec": {"containers": [{"name": "app", "image": front.tagged(&unsigned)}]}});
    assert_eq!(api.patch_strategically(&format!("{pods}/web"), &swap).status, 403);

    let deployments = format!("/apis/apps/v1/namespaces/{namespace}/deployments");
    let deployment =
        generate::workload("Deployment", &pod_with(&[front.tagged(&good), "nginx".into()]));
    let answer = api.post(&deployments, &deployment);
    assert_eq!(image_of(&answer.success()["spec"]["template"]), front.tagged(&good));
    assert_mentions(&answer.warnings().concat(), r#"its pods would be refused: container "app-1""#);
}

#[test]
fn a_moved_tag_changes_no_pod_and_older_pods_stay_editable_while_the_registry_is_down() {
    let is_down = Arc::new(AtomicBool::new(false));
    let state = Arc::clone(&is_down);
    let front = front(move |call| if state.load(SeqCst) { Answer::Reset } else { call.forward() });
    let first = signed(&KEY, Format::Legacy);
    let cluster = exclusive_cluster();
    let (api, pods) =
        (cluster.api(), format!("/api/v1/namespaces/{}/pods", cluster.namespace(&[])));
    let named = |name, image| merged(pod_with(&[image]), json!({"metadata": {"name": name}}));
    api.post(&pods, &named("older", front.tagged(&UNSIGNED))).success();
    let server =
        guard(&cluster, &merged(signed_section(&front), json!({"cacheSeconds": 0})), &front);
    api.post(&pods, &named("web", front.tagged(&first))).success();

    let second = REGISTRY.push(&first.path, &first.tag);
    KEY.sign(Format::Legacy, &[&second]);
    let apply_again = || {
        let patch =
            json!({"spec": {"containers": [{"name": "app", "image": front.tagged(&first)}]}});
        api.patch_strategically(&format!("{pods}/web"), &patch).success()
    };
    assert_eq!(image_of(&apply_again()), front.pinned(&first));
    let newer = api.post(&pods, &named("newer", front.tagged(&first))).success();
    assert_eq!(image_of(&newer), front.pinned(&second));

    is_down.store(true, SeqCst);
    assert_eq!(api.post(&pods, &named("newest", front.tagged(&first))).status, 500);
    assert_eq!(image_of(&apply_again()), front.pinned(&first));
    let edit = |finalizers: Value| {
        for (name, image) in [("older", front.tagged(&UNSIGNED)), ("web", front.pinned(&first))] {
            let patch = json!({"metadata": {"labels": {"edit": scratch::unique("n")}, "finalizers": finalizers}});
            assert_eq!(image_of(&api.patch(&format!("{pods}/{name}"), &patch).success()), image);
        }
    };
    edit(json!(["example.com/keep"]));
    // Such an update costs no call, so it needs no Ravelin either.
    drop(server);
    edit(json!([]));
}
