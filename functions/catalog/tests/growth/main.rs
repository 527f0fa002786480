//! The built-in endpoints' work grows no faster than their input. Work is counted, and not timed.

#![allow(clippy::unwrap_used, reason = "these are tests")]

mod clusters;
mod objects;

use std::time::Duration;

use bytes::Bytes;
use catalog::Catalog;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use shared::cluster::{Call, Cluster, ClusterError};
use shared::config::Configuration;
use shared::{Context, Instance, Mutation};
use tokio::time::Instant;

fn configuration(mut settings: Value) -> Configuration {
    (settings["apiVersion"], settings["kind"]) = ("ravelin/v1".into(), "Configuration".into());
    Configuration::parse(&settings.to_string(), &Catalog::builtin().sections()).unwrap()
}

/// The results of lookups, handed in, by resource or by resource and name.
struct Lookups(Value);

impl Cluster for Lookups {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Bytes, ClusterError>> {
        let plural = call.resource.plural;
        let by_name = format!("{plural}/{}", call.name.unwrap_or_default());
        let reply = self.0.get(by_name).or(self.0.get(plural)).map(|it| it.to_string().into());
        let missing = ClusterError::Refused { code: 404, message: format!("no such {plural}") };
        Box::pin(std::future::ready(reply.ok_or(missing)))
    }
}

/// The answer to the creation of `pod`, as a dry run.
async fn create(instance: &Instance, mut pod: Value, lookups: Value) -> Mutation {
    (pod["apiVersion"], pod["kind"]) = ("v1".into(), "Pod".into());
    let request = json!({
        "kind": {"version": "v1", "kind": "Pod"},
        "resource": {"version": "v1", "resource": "pods"},
        "operation": "CREATE",
        "namespace": "shop",
        "dryRun": true,
        "object": pod,
    });
    let request = serde_json::from_str(&request.to_string()).unwrap();
    let (lookups, deadline) = (Lookups(lookups), Instant::now() + Duration::from_secs(600));
    instance.review(&request, &Context::new(&lookups, deadline), deadline).await
}

fn namespace_enforcing(level: &str) -> Value {
    let labels = json!({"pod-security.kubernetes.io/enforce": level});
    json!({"namespaces": {"metadata": {"name": "shop", "labels": labels}}})
}
