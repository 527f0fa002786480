//! The objects that a configuration calls for, derived from the endpoints' own descriptions.

use serde_json::{Value, json};
use shared::config::ClusterConfig;
use shared::description::{Hook, Remainder};
use shared::{Endpoint, Instance};

use crate::error::Error;
use crate::object::{Entry, WebhookConfiguration, kind_of};
use crate::target::Target;

/// What one cluster's registration should be.
pub struct Plan {
    pub(crate) wanted: Vec<Wanted>,
    left_out: Vec<String>,
}

pub(crate) struct Wanted {
    pub(crate) object: WebhookConfiguration,
    /// Upstream's entries that may not overlap it.
    pub(crate) replaces: Vec<&'static str>,
    /// Those of them that must stay, narrowed.
    pub(crate) remainders: Vec<Remainder>,
}

impl Plan {
    /// Plans to register those of `endpoints` that are on for `cluster`.
    pub fn new(
        endpoints: &[Endpoint],
        cluster: &ClusterConfig,
        target: &Target,
    ) -> Result<Self, Error> {
        let instances = Instance::all(endpoints, cluster)?;
        let suffix = target.suffix(cluster)?;
        // A server in the cluster could never start again if its own pods had to wait for it.
        let left_out =
            [(!target.include_kube_system).then_some("kube-system"), target.address.namespace()];
        let left_out: Vec<_> = left_out.into_iter().flatten().map(str::to_owned).collect();

        let wanted = instances.into_iter().map(|instance| {
            let Instance { endpoint, description, .. } = &instance;
            let side_effects = if instance.writes() { "NoneOnDryRun" } else { "None" };
            let path = |hook: &Hook| {
                let entry = description.tells_entries_apart().then_some(hook.name.as_str());
                format!("{}{}", endpoint.path, suffix(entry))
            };
            let entries = description.hooks().iter().cloned().map(|hook| Entry {
                client_config: target.client_config(path(&hook)),
                side_effects: side_effects.to_owned(),
                ..entry(hook.except_namespaces(left_out.clone()), endpoint.name)
            });
            Wanted {
                object: WebhookConfiguration::new(
                    kind_of(endpoint.stage),
                    endpoint.name,
                    entries.collect(),
                ),
                replaces: description.replaced().to_vec(),
                remainders: description.remainders().to_vec(),
            }
        });
        Ok(Self { wanted: wanted.collect(), left_out })
    }

    /// The objects, ready for `kubectl apply`. They hold the path token.
    pub fn manifests(&self) -> Vec<Value> {
        self.wanted.iter().map(|wanted| json!(wanted.object)).collect()
    }

    /// The namespaces that no endpoint will see, apart from those that the configuration exempts.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }
}

fn entry(mut hook: Hook, endpoint: &str) -> Entry {
    hook.match_conditions.extend(shared::probe::exclusion(&hook));
    Entry {
        name: format!("{}.{endpoint}.ravelin", hook.name),
        admission_review_versions: vec!["v1".to_owned(), "v1beta1".to_owned()],
        rules: Some(hook.rules),
        match_policy: hook.exact_versions.then(|| "Exact".to_owned()),
        failure_policy: Some(if hook.fail_closed { "Fail" } else { "Ignore" }.to_owned()),
        timeout_seconds: Some(hook.timeout_seconds.into()),
        namespace_selector: Some(hook.namespace_selector),
        object_selector: Some(hook.object_selector),
        match_conditions: Some(hook.match_conditions).filter(|conditions| !conditions.is_empty()),
        reinvocation_policy: hook.reinvoke.then(|| "IfNeeded".to_owned()),
        ..Default::default()
    }
}
