//! What the dispatcher answers when the fault is not a hook's.

#![allow(clippy::unwrap_used, reason = "the helpers of tests")]

use std::sync::Arc;

use bytes::Bytes;
use dispatch::DispatchMutate;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use shared::cluster::{Call, Cluster, ClusterError};
use shared::config::{Configuration, Sections};
use shared::pipeline::{Exposure, Pipeline, RequestHead};
use shared::{Endpoint, Instance};

/// Stands for a bug anywhere in a review.
struct Panics;

impl Cluster for Panics {
    fn send<'a>(&'a self, _: &'a Call) -> BoxFuture<'a, Result<Bytes, ClusterError>> {
        panic!("a bug");
    }
}

/// The response under the entry whose name starts with `entry`. The two hooks of each entry differ
/// in their namespaces, so a review begins with a lookup.
async fn response(entry: &str, namespace: &str) -> Value {
    let hooks = ["chain-a", "chain-b", "shadow-a", "shadow-b"].map(|name| {
        json!({
            "name": name,
            "clientConfig": {"url": "https://127.0.0.1:1"},
            "rules": [{"operations": ["*"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
            "namespaceSelector": {"matchLabels": {"team": name}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        })
    });
    let hooks = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": "hooks"},
        "webhooks": hooks,
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, hooks.to_string()).unwrap();
    let settings = json!({"apiVersion": "ravelin/v1", "kind": "Configuration", "dispatch": {
        "webhookConfigurations": [file.path()],
        "hooks": {"shadow-a": {"shadow": true}, "shadow-b": {"shadow": true}},
    }});
    let configuration = Configuration::parse(
        &settings.to_string(),
        &Sections::Own(Endpoint::of::<DispatchMutate>().section),
    )
    .unwrap();

    let endpoints = [Endpoint::of::<DispatchMutate>()];
    let instances = Instance::all(&endpoints, configuration.top_level()).unwrap();
    let entry = instances[0].description.hooks().iter().find(|it| it.name.starts_with(entry));
    let path = format!("/dispatch/mutate/default.{}", entry.unwrap().name);
    let (exposure, recorder) = (Exposure::Private, Arc::new(()));
    let pipeline =
        Pipeline::new(&configuration, &endpoints, exposure, |_, _| Arc::new(Panics), recorder);

    let review = json!({"request": {
        "operation": "CREATE",
        "resource": {"version": "v1", "resource": "pods"},
        "namespace": namespace,
        "object": {},
    }});
    let headers = [(http::header::CONTENT_TYPE, "application/json".parse().unwrap())];
    let headers = headers.into_iter().collect();
    let answer =
        pipeline.unwrap().handle(RequestHead::new(&path, &headers), review.to_string()).await;
    serde_json::from_slice::<Value>(answer.body()).unwrap()["response"].take()
}

#[tokio::test]
async fn our_own_failure_refuses_only_under_an_entry_that_fails_closed() {
    let message = "Internal error occurred: dispatch-mutate panicked";
    assert_eq!(response("fail", "shop").await["status"]["message"], message);
    assert_eq!(response("shadow", "shop").await["allowed"], true);
}

#[tokio::test]
async fn a_namespace_that_cannot_exist_is_not_our_failure() {
    let status = response("fail", "../shop").await["status"].take();
    assert_eq!(status["code"], 404);
    assert_eq!(status["message"], r#""../shop" is not a valid name"#);
}
