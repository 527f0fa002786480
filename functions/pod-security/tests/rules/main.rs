//! What a comparison with a real apiserver cannot show: newer versions, properties and limits.

#![allow(clippy::unwrap_used, reason = "these are tests")]

mod conformance;
mod exceptions;
mod existing_pods;
mod floors;
mod messages;
mod near_misses;
mod prefilter;
mod settings;
mod skipped_lookup;
mod warn_only;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use harness::Review;
use pod_security::PodSecurity;
use serde_json::{Value, json};
use shared::Endpoint;
use shared::cluster::{Call, Cluster, ClusterError};
use shared::config::{ConfigError, Configuration, Sections};
use shared::{Context, Request, Verdict, Webhook};
use tokio::time::Instant;

fn configure(text: &str) -> Result<PodSecurity, ConfigError> {
    let configuration = Configuration::parse(text, &sections())?;
    Ok(PodSecurity::configure(&configuration.top_level().section("podSecurity").unwrap())?.unwrap())
}

fn webhook(settings: Value) -> PodSecurity {
    let file =
        json!({"apiVersion": "ravelin/v1", "kind": "Configuration", "podSecurity": settings});
    configure(&file.to_string()).unwrap()
}

/// The result of a lookup, handed in.
struct Lookup {
    result: Value,
    calls: AtomicUsize,
}

impl Lookup {
    fn of(result: Value) -> Self {
        Self { result, calls: AtomicUsize::new(0) }
    }

    async fn review(&self, webhook: &PodSecurity, review: &Review) -> Verdict {
        let request: Request = serde_json::from_str(&review.0["request"].to_string()).unwrap();
        let context = Context::new(self, Instant::now() + Duration::from_secs(60));
        webhook.review(&request, &context).await.unwrap()
    }

    fn was_made(&self) -> bool {
        self.calls.load(Ordering::Relaxed) > 0
    }
}

impl Cluster for Lookup {
    fn send<'a>(&'a self, _: &'a Call) -> BoxFuture<'a, Result<Bytes, ClusterError>> {
        self.calls.fetch_add(1, Ordering::Relaxed);
        Box::pin(async { Ok(self.result.to_string().into()) })
    }
}

fn namespace(labels: &Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": labels}})
}

fn enforcing(level: &str, version: &str) -> Value {
    namespace(&json!({
        "pod-security.kubernetes.io/enforce": level,
        "pod-security.kubernetes.io/enforce-version": version,
    }))
}

fn merged(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn sections() -> Sections {
    Sections::all([Endpoint::of::<PodSecurity>().section])
}
