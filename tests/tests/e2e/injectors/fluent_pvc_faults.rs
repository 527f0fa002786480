//! What the fluent-pvc mutator leaves behind when a write fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use harness::connection::on_wire;
use harness::endpoint::Request;
use harness::http::Response;
use harness::process::{Process, Signal};
use harness::{Endpoint, Review, Server, programs, scratch, wait};
use serde_json::{Value, json};

use super::fixture::*;
use super::fluent_pvc::*;
use super::interceptor::{action, allow, fault, refuse, refusing};
use crate::support::*;

const CREATE_CLAIM: &str = "CREATE persistentvolumeclaims";
const CREATE_BINDING: &str = "CREATE fluentpvcbindings";

scenarios!(
    nothing_is_written_without_the_time_to_undo_it,
    a_refused_claim_leaves_nothing,
    a_refused_binding_takes_its_claim_with_it,
    a_binding_that_hangs_leaves_time_to_remove_the_claim,
    a_user_who_hangs_up_between_the_writes_leaves_no_claim,
    a_server_that_is_stopping_finishes_the_writes_of_a_caller_who_hung_up,
    the_rollback_keeps_a_finalizer_that_was_added_meanwhile,
    a_claim_that_cannot_be_removed_is_reported,
    a_write_that_failed_but_happened_is_used,
    a_refused_status_is_only_a_warning,
    an_object_of_the_same_name_that_is_not_ours_is_left_alone,
);

/// Asserts that the creation of `kind` failed for `cause`, and returns the object's name.
#[track_caller]
fn assert_failed(answer: &Response, kind: &str, namespace: &str, cause: &str) -> String {
    let message = answer.json()["message"].take();
    let start =
        format!("{}Internal error occurred: cannot create {kind} {namespace}/", denied_by(HOOK));
    let rest = text(&message).strip_prefix(&start).and_then(|rest| rest.split_once(": "));
    let Some((name, actual)) = rest else { panic!("{message}") };
    assert_eq!((answer.status, actual), (500, cause));
    name.to_owned()
}

fn attempt(fixture: &Fixture, namespace: &str) -> Response {
    fixture.create_pod(namespace, &pod(&create(fixture, json!({}))))
}

/// A deleted claim stays until Kubernetes has removed its own finalizer.
#[track_caller]
fn await_nothing_left(fixture: &Fixture, namespace: &str) {
    wait::until("the claim is gone", || fixture.api.list(&claims(namespace)).is_empty());
    assert_pairs(fixture, namespace, &[]);
}

fn nothing_is_written_without_the_time_to_undo_it(fixture: &Fixture) {
    let namespace = fixture.namespace();
    let review = Review::create(&namespace, pod(&create(fixture, json!({}))));
    // On a busy machine the lookups may time out first.
    wait::until("it gets as far as the writes", || {
        let answer = fixture.server.send(&Request::review(MUTATE, &review).timeout("700ms"));
        assert_pairs(fixture, &namespace, &[]);
        answer.body.contains("too little of the request's time is left to create")
    });
}

fn a_refused_claim_leaves_nothing(fixture: &Fixture) {
    let namespace = fixture.intercepted(refusing(&[CREATE_CLAIM]));
    assert_failed(&attempt(fixture, &namespace), "PersistentVolumeClaim", &namespace, &fault());
    assert_pairs(fixture, &namespace, &[]);
}

fn a_refused_binding_takes_its_claim_with_it(fixture: &Fixture) {
    let namespace = fixture.intercepted(refusing(&[CREATE_BINDING]));
    assert_failed(&attempt(fixture, &namespace), "FluentPVCBinding", &namespace, &fault());
    await_nothing_left(fixture, &namespace);
}

fn a_binding_that_hangs_leaves_time_to_remove_the_claim(fixture: &Fixture) {
    let is_answered = Arc::new(AtomicBool::new(false));
    let release = Arc::clone(&is_answered);
    let namespace = fixture.intercepted(move |request| {
        if action(request) != CREATE_BINDING {
            return allow();
        }
        wait::until("Ravelin has answered", || release.load(SeqCst));
        refuse()
    });
    let answer = attempt(fixture, &namespace);
    is_answered.store(true, SeqCst);
    let cause = "timed out waiting for the apiserver or for its credentials";
    assert_failed(&answer, "FluentPVCBinding", &namespace, cause);
    await_nothing_left(fixture, &namespace);
}

fn a_user_who_hangs_up_between_the_writes_leaves_no_claim(fixture: &Fixture) {
    let is_held = Arc::new(AtomicBool::new(false));
    let hold = Arc::clone(&is_held);
    let namespace = fixture.intercepted(move |request| {
        if action(request) != CREATE_BINDING {
            return allow();
        }
        hold.store(true, SeqCst);
        wait::until("the test is over", || !hold.load(SeqCst));
        refuse()
    });
    let manifest = scratch::file("pod.json", pod(&create(fixture, json!({}))).to_string());
    let kubectl = Process::spawn(
        programs::command(programs::tool("kubectl"))
            .env("KUBECONFIG", fixture.cluster.admin_kubeconfig())
            .args(["create", "--raw", &core(&namespace, "pods"), "-f", scratch::text(&manifest)]),
    );
    kubectl.wait_until("the claim is made", || is_held.load(SeqCst));
    // The apiserver then hangs up on its webhook.
    drop(kubectl);
    await_nothing_left(fixture, &namespace);
    is_held.store(false, SeqCst);
}

fn a_server_that_is_stopping_finishes_the_writes_of_a_caller_who_hung_up(fixture: &Fixture) {
    let is_held = Arc::new(AtomicBool::new(false));
    let hold = Arc::clone(&is_held);
    let namespace = fixture.intercepted(move |request| {
        if action(request) == CREATE_CLAIM {
            hold.store(true, SeqCst);
            wait::until("the server has no connections", || !hold.load(SeqCst));
        }
        allow()
    });
    let review = Review::create(&namespace, pod(&create(fixture, json!({}))));
    let server = Server::on(&fixture.kubeconfig).config(&fixture.config).start();
    let (mut caller, mut idle) = (server.connect(), server.connect());
    idle.write(b"");
    caller.write(&on_wire(&Request::review(MUTATE, &review).timeout("30s")));
    wait::until("the first write has begun", || is_held.load(SeqCst));

    drop(caller);
    server.process().signal(Signal::TERM);
    idle.await_end();
    is_held.store(false, SeqCst);
    server.finish().success();

    let written =
        [claims(&namespace), bindings(&namespace)].map(|path| fixture.api.list(&path).len());
    assert_eq!(written, [1, 1]);
}

fn the_rollback_keeps_a_finalizer_that_was_added_meanwhile(fixture: &Fixture) {
    let api = fixture.api.clone();
    let namespace = fixture.intercepted(move |request| {
        if action(request) != CREATE_BINDING {
            return allow();
        }
        let claim = format!("{}/{}", claims(text(&request["namespace"])), text(&request["name"]));
        let finalizers = json!({"metadata": {"finalizers": [CLAIM_FINALIZER, "example.com/hold"]}});
        api.patch(&claim, &finalizers).success();
        refuse()
    });
    let name =
        assert_failed(&attempt(fixture, &namespace), "FluentPVCBinding", &namespace, &fault());
    wait::until("that finalizer alone holds the claim", || {
        let claim = fixture.api.get(&format!("{}/{name}", claims(&namespace))).success();
        assert!(claim["metadata"]["deletionTimestamp"].is_string(), "{claim}");
        claim["metadata"]["finalizers"] == json!(["example.com/hold"])
    });
}

fn a_claim_that_cannot_be_removed_is_reported(fixture: &Fixture) {
    let namespace =
        fixture.intercepted(refusing(&[CREATE_BINDING, "DELETE persistentvolumeclaims"]));
    let cause = format!("{0}; its PersistentVolumeClaim was left behind: {0}", fault());
    let name = assert_failed(&attempt(fixture, &namespace), "FluentPVCBinding", &namespace, &cause);
    assert_eq!(written(fixture, &namespace), [[name.clone()].into(), [].into()]);
    wait::until("the claim is logged", || {
        let lines = fixture.server.process().logged("a claim was left behind");
        lines.iter().any(|line| line["claim"] == name && line["namespace"] == namespace)
    });
}

fn a_write_that_failed_but_happened_is_used(fixture: &Fixture) {
    for (write, path) in [(CREATE_CLAIM, claims as fn(&str) -> String), (CREATE_BINDING, bindings)]
    {
        let api = fixture.api.clone();
        let namespace = fixture.intercepted(move |request| {
            if action(request) != write || request["userInfo"]["username"] == "admin" {
                return allow();
            }
            api.post(&path(text(&request["namespace"])), &request["object"]).success();
            refuse()
        });
        let pod = attempt(fixture, &namespace).success();
        let [claim, binding] =
            [claims, bindings].map(|path| fixture.api.list(&path(&namespace)).remove(0));
        assert_eq!(binding["spec"]["pvc"]["uid"], claim["metadata"]["uid"]);
        assert_eq!(binding["status"]["phase"], "Pending");
        assert_pairs(fixture, &namespace, &[pod]);
    }
}

fn a_refused_status_is_only_a_warning(fixture: &Fixture) {
    let namespace = fixture.intercepted(refusing(&["UPDATE fluentpvcbindings/status"]));
    let answer = attempt(fixture, &namespace);
    let pod = answer.success();
    let binding = format!("FluentPVCBinding {namespace}/{}", claim_of(&pod));
    assert_eq!(answer.warnings(), [format!("cannot set the phase of {binding}: {}", fault())]);
    assert_pairs(fixture, &namespace, &[pod]);
}

fn an_object_of_the_same_name_that_is_not_ours_is_left_alone(fixture: &Fixture) {
    let (namespace, pod) = (fixture.namespace(), pod(&create(fixture, json!({}))));
    let review = Review::create(&namespace, pod.clone());
    let dry_run = fixture.server.review(MUTATE, &review.clone().with("dryRun", json!(true)));
    let name = claim_of(&patched(&pod, &dry_run)).to_owned();
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": 1}}});
    let theirs = json!({"metadata": {"name": name}, "spec": spec});
    let theirs: Value = fixture.api.post(&claims(&namespace), &theirs).success();

    let message = format!(
        "Internal error occurred: cannot create PersistentVolumeClaim {namespace}/{name}: \
         persistentvolumeclaims {name:?} already exists"
    );
    assert_denied(&fixture.server.review(MUTATE, &review), 500, &message);
    assert_eq!(fixture.api.get(&format!("{}/{name}", claims(&namespace))).success(), theirs);
    assert_eq!(fixture.api.list(&bindings(&namespace)), [] as [Value; 0]);
}
