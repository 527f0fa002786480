//! `Custom::RavelinRegistration`: one cluster's webhook configurations.

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use catalog::Catalog;
use registration::{Address, Error, PROBE_NAMESPACE, Plan, Store, Target};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::Value;
use shared::callers::Digest;
use shared::cluster::{Credentials, LiveCluster, read_secret};
use shared::config::ClusterConfig;

use crate::environment::{configuration, secret};
use crate::event::{Event, Switch};
use crate::guard::guarded;

/// The id of a resource whose creation failed, and whose Delete therefore has nothing to do.
const NEVER_REGISTERED: &str = "never-registered";
const PAUSE: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Properties {
    /// Empty for the one resource that a stack without clusters has.
    cluster: String,
    url: String,
    ca_bundle: Option<String>,
    probe_namespace: Option<String>,
    #[serde(default)]
    include_kube_system: Switch,
    #[serde(default)]
    force_delete: Switch,
}

/// The resource's id, and the outcome. It leaves a fifth of `time_left` for the answer.
pub async fn handle(
    catalog: &Catalog,
    event: &Event,
    time_left: Duration,
) -> (String, anyhow::Result<()>) {
    let known_id = event.physical_resource_id.as_deref().unwrap_or(NEVER_REGISTERED).to_owned();
    let is_delete = event.request_type == "Delete";
    if is_delete && known_id == NEVER_REGISTERED {
        return (known_id, Ok(()));
    }
    let resource: Properties = match event.properties() {
        Ok(resource) => resource,
        Err(error) => return (known_id, Err(error)),
    };
    if is_delete {
        return (known_id, resource.delete(catalog, time_left * 3 / 5).await);
    }

    // Setting ForceDelete for a cluster that is gone must not need that cluster.
    let outcome = if resource.cluster.is_empty() || only_force_delete_changed(event) {
        Ok(())
    } else {
        guarded(time_left * 3 / 5, resource.register(catalog, time_left / 3)).await
    };
    match outcome {
        // The same for every update: a new id would make CloudFormation delete the registration.
        Ok(()) => (format!("cluster/{}", resource.cluster), Ok(())),
        Err(error) => {
            // The stack rolls back to a configuration without this cluster, and would refuse it.
            if event.request_type == "Create"
                && let Err(error) = guarded(time_left / 5, resource.unregister(catalog)).await
            {
                tracing::warn!(error = format!("{error:#}"), "cannot look for leftover hooks");
            }
            (known_id, Err(error.context(format!("cluster {}", resource.cluster))))
        }
    }
}

fn only_force_delete_changed(event: &Event) -> bool {
    let (old, new) = (&event.old_resource_properties, &event.resource_properties);
    let rest = |properties: &Value| {
        let mut rest = properties.as_object().cloned()?;
        rest.remove("ForceDelete");
        Some(rest)
    };
    old != new && rest(old) == rest(new)
}

impl Properties {
    /// Keeps trying for `retry_for`: new routes, permissions and DNS records take a moment to work.
    async fn register(&self, catalog: &Catalog, retry_for: Duration) -> anyhow::Result<()> {
        let give_up = Instant::now() + retry_for;
        let configuration = configuration(catalog)?;
        let cluster = configuration.clusters().iter().find(|cluster| cluster.name == self.cluster);
        let cluster = cluster.context("it is not in the configuration")?;

        let mut target = Target::new(self.address()?);
        target.ca_bundle = self.ca_bundle.clone().map(String::into_bytes);
        target.include_kube_system = self.include_kube_system == Switch::True;
        target.path_token = self.path_token(cluster).await?;
        let (plan, store) =
            (Plan::new(catalog.endpoints(), cluster, &target)?, self.store(catalog).await?);
        let probe_namespace = self.probe_namespace.as_deref().unwrap_or(PROBE_NAMESPACE);
        loop {
            match registration::register(&store, &plan, probe_namespace).await {
                Ok(changes) => {
                    changes.iter().for_each(
                        |change| tracing::info!(cluster = self.cluster, %change, "registered"),
                    );
                    return Ok(());
                }
                Err(Error::Refused(_) | Error::Cluster { .. })
                    if Instant::now() + PAUSE < give_up =>
                {
                    tokio::time::sleep(PAUSE).await;
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    async fn delete(&self, catalog: &Catalog, limit: Duration) -> anyhow::Result<()> {
        if self.cluster.is_empty() {
            return Ok(());
        }
        let Err(cause) = guarded(limit, self.unregister(catalog)).await else { return Ok(()) };
        let error = anyhow!(
            "cluster {} may still call this stack, and would then admit no pod. Run `{}` there, \
             or set ForceDelete=true if the cluster is gone. The cause: {cause:#}",
            self.cluster,
            registration::EMERGENCY_COMMAND,
        );
        if self.force_delete == Switch::True {
            tracing::warn!(%error, "deleted by force");
            return Ok(());
        }
        Err(error)
    }

    /// Needs no configuration, from which the cluster is usually gone by now. It leaves hooks that
    /// point elsewhere or name another cluster: CloudFormation deletes a resource after its
    /// successor, in another stack or under a new name, has registered.
    async fn unregister(&self, catalog: &Catalog) -> anyhow::Result<()> {
        let own = (&self.address()?, self.cluster.as_str());
        let changes = registration::unregister(&self.store(catalog).await?, Some(own)).await?;
        changes
            .iter()
            .for_each(|change| tracing::info!(cluster = self.cluster, %change, "unregistered"));
        Ok(())
    }

    fn address(&self) -> anyhow::Result<Address> {
        Address::url(&self.url).map_err(|problem| anyhow!("Url {problem}"))
    }

    async fn store(&self, catalog: &Catalog) -> anyhow::Result<Store> {
        let credentials =
            Credentials::Secret { id: secret(&self.cluster, "kubeconfig")?, context: None };
        Ok(Store::new(LiveCluster::new(credentials).client().await?, catalog.endpoints()))
    }

    /// The secret holds a token a line, two during a rotation. The configuration says which to use.
    async fn path_token(&self, cluster: &ClusterConfig) -> anyhow::Result<Option<String>> {
        let Some(wanted) = cluster.callers.path_tokens.first() else { return Ok(None) };
        let id = secret(&self.cluster, "path-tokens")?;
        let tokens = read_secret(&id).await?;
        let token =
            tokens.expose_secret().split_whitespace().find(|token| Digest::of(token) == *wanted);
        let missing =
            || format!("secret {id} lacks the token that comes first in callers.pathTokens");
        Ok(Some(token.with_context(missing)?.to_owned()))
    }
}
