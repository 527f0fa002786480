//! `Custom::RavelinRegistration`: one cluster's webhook configurations.

use std::time::Duration;

use anyhow::{Context, anyhow};
use catalog::Catalog;
use registration::{Address, Caller, Change, Error, PROBE_NAMESPACE, Plan, Store, Target};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::Value;
use shared::callers::Digest;
use shared::cluster::{Credentials, LiveCluster, read_secret};
use shared::config::ClusterConfig;
use tokio::time::{Instant, sleep, sleep_until};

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

    // The same for every update: a new id would make CloudFormation delete the registration.
    let id = format!("cluster/{}", resource.cluster);
    // Setting ForceDelete for a cluster that is gone must not need that cluster.
    if resource.cluster.is_empty() || only_force_delete_changed(event) {
        return (id, Ok(()));
    }
    let mut changes = Vec::new();
    let work = resource.register(catalog, time_left, &mut changes);
    let Err(error) = guarded(time_left * 3 / 5, work).await else { return (id, Ok(())) };

    let mut reason = format!("cluster {}: {}", resource.cluster, failure(&error, &changes));
    if event.request_type != "Create" {
        // CloudFormation takes an update back with another update.
        return (known_id, Err(anyhow!(reason)));
    }
    let mut is_still_called = !changes.is_empty();
    let undo = async {
        is_still_called = resource.undo(catalog, &changes).await?;
        Ok(())
    };
    match guarded(time_left / 5, undo).await {
        Ok(()) if changes.is_empty() => {}
        Ok(()) => reason += "\nThose changes were taken back",
        Err(error) if changes.is_empty() => {
            tracing::warn!(error = format!("{error:#}"), "cannot look for earlier hooks");
        }
        Err(error) => reason += &format!("\nThose changes could not be taken back: {error:#}"),
    }
    // The stack rolls back to a configuration without this cluster, and would refuse it. With this
    // id, the rollback's Delete removes the hooks. A repeated event has no rollback, and they stay.
    (if is_still_called { id } else { known_id }, Err(anyhow!(reason)))
}

/// Why registering failed, and what it had done by then.
fn failure(error: &anyhow::Error, changes: &[Change]) -> String {
    if changes.is_empty() {
        return format!("{error:#}");
    }
    // A refusal says that nothing was changed, which holds only for the last attempt.
    let cause = match error.downcast_ref() {
        Some(Error::Refused(reasons)) => reasons.join("\n"),
        _ => format!("{error:#}"),
    };
    let changes: Vec<_> = changes.iter().map(ToString::to_string).collect();
    format!("{cause}\nBefore that: {}", changes.join(", "))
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
    /// Keeps trying for a third of `time_left`: new routes, permissions and DNS records take a moment
    /// to work. Adds what it writes or deletes to `changes`.
    async fn register(
        &self,
        catalog: &Catalog,
        time_left: Duration,
        changes: &mut Vec<Change>,
    ) -> anyhow::Result<()> {
        let start = Instant::now();
        let configuration = configuration(catalog)?;
        let cluster = configuration.clusters().iter().find(|cluster| cluster.name == self.cluster);
        let cluster = cluster.context("it is not in the configuration")?;

        let mut target = Target::new(self.address()?);
        target.ca_bundle = self.ca_bundle.clone().map(String::into_bytes);
        target.include_kube_system = self.include_kube_system == Switch::True;
        target.path_token = self.path_token(cluster).await?;
        let plan = Plan::new(catalog.endpoints(), &configuration, cluster, &target)?;
        plan.warnings().iter().for_each(|warning| self.warn(warning));
        // Before the caller's limit, so that there is time to remove a probe.
        let limit = time_left / 2;
        let store = self.store(catalog).await?.stopping_on(sleep_until(start + limit));
        let probe_namespace = self.probe_namespace.as_deref().unwrap_or(PROBE_NAMESPACE);
        loop {
            let report = |event| changes.extend(self.log(event, "registered"));
            match registration::register(&store, &plan, probe_namespace, report).await {
                Ok(()) => return Ok(()),
                Err(error) if error.is_stopped() => {
                    return Err(anyhow!("no result after {} s: {error}", limit.as_secs()));
                }
                Err(Error::Refused(_) | Error::Cluster { .. })
                    if start.elapsed() + PAUSE < time_left / 3 =>
                {
                    sleep(PAUSE).await;
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Takes `changes` back. Returns whether hooks from before them call this stack.
    async fn undo(&self, catalog: &Catalog, changes: &[Change]) -> anyhow::Result<bool> {
        let store = self.store(catalog).await?;
        registration::undo(&store, changes, |event| drop(self.log(event, "taken back"))).await?;
        let callers = registration::callers(&store, &self.address()?).await?;
        Ok(callers.contains(&Caller::Named(self.cluster.clone())))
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
        let report = |event| drop(self.log(event, "unregistered"));
        Ok(registration::unregister(&self.store(catalog).await?, Some(own), report).await?)
    }

    /// Logs `event`, and returns its change if that wrote or deleted a registration.
    fn log(&self, event: registration::Event, message: &str) -> Option<Change> {
        match event {
            registration::Event::Change(change) => {
                tracing::info!(cluster = self.cluster, %change, "{message}");
                change.has_effect().then_some(*change)
            }
            registration::Event::Warning(warning) => {
                self.warn(&warning);
                None
            }
        }
    }

    fn warn(&self, warning: &str) {
        tracing::warn!(cluster = self.cluster, warning, "registering");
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
