//! Pod Security settings that cannot take effect in a cluster, for `register` and `status`.

use std::time::SystemTime;

use pod_security::{OverruledExceptions, Settings};
use shared::config::ClusterConfig;
use shared::quote::Quoted;

use crate::paging;

/// A warning for each floor on a namespace that the webhook is not asked about.
pub fn floors(cluster: &ClusterConfig, left_out: &[String]) -> anyhow::Result<Vec<String>> {
    let settings = Settings::of(cluster)?;
    let left_out = left_out.iter().filter(|name| !settings.exempts_namespace(name));
    let left_out = left_out.map(|name| match name.as_str() {
        "kube-system" => (name, "it is left out without --include-kube-system"),
        _ => (name, "the server runs there, so it is left out"),
    });
    let exempt = settings.exempt_namespaces().iter().map(|name| (name, "it is exempt"));
    let warning = |(name, why): (&String, &str)| {
        let floor = settings.strictest_floor(name)?;
        Some(format!("the floor \"{floor}\" does not hold in namespace {}: {why}", Quoted(name)))
    };
    Ok(left_out.chain(exempt).filter_map(warning).collect())
}

/// The exceptions that the cluster's `enforce` labels make overruled.
pub async fn exceptions(
    settings: &Settings,
    client: &kube::Client,
) -> Result<Vec<OverruledExceptions>, paging::Unreadable> {
    if !settings.has_exceptions() {
        return Ok(Vec::new());
    }
    let (namespaces, now) = (paging::namespaces(client, None).await?, SystemTime::now());
    let overruled =
        namespaces.iter().map(|(name, labels)| settings.overruled_exceptions(name, labels, now));
    Ok(overruled.flatten().collect())
}
