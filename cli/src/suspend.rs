//! `ravelin suspend` and `ravelin resume`.

use anyhow::ensure;
use catalog::Catalog;
use futures_util::future::join_all;
use registration::{Error, Store};
use shared::config::ClusterConfig;

use crate::changes::Changes;
use crate::interruption::Interruption;
use crate::options::{Common, ProbeArgs, Scope, client_among};
use crate::output;

#[derive(clap::Args)]
pub struct SuspendArgs {
    #[command(flatten)]
    scope: Scope,
    /// Why, for `ravelin status` to show beside who and when
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(clap::Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    scope: Scope,
    /// Resume without first probing the endpoints
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    probe: ProbeArgs,
}

pub async fn suspend(catalog: &Catalog, common: &Common, args: &SuspendArgs) -> anyhow::Result<()> {
    let reason = args.reason.as_deref().filter(|reason| !reason.trim().is_empty());
    in_each_cluster(catalog, common, &args.scope, async |store, changes| {
        registration::suspend(store, reason, |event| changes.print(event)).await
    })
    .await
}

pub async fn resume(catalog: &Catalog, common: &Common, args: &ResumeArgs) -> anyhow::Result<()> {
    let probe_namespace = (!args.force).then_some(args.probe.namespace.as_str());
    in_each_cluster(catalog, common, &args.scope, async |store, changes| {
        registration::resume(store, probe_namespace, |event| changes.print(event)).await
    })
    .await
}

/// All at once, so that in an emergency one dead cluster holds up none of the others.
async fn in_each_cluster(
    catalog: &Catalog,
    common: &Common,
    scope: &Scope,
    act: impl AsyncFn(&Store, &mut Changes) -> Result<(), Error>,
) -> anyhow::Result<()> {
    let configuration = common.cluster_list(catalog)?;
    let clusters = scope.clusters(common, &configuration)?;
    let interruption = Interruption::listen()?;
    let attempt = async |cluster: &ClusterConfig, mut changes: Changes| {
        let store = Store::new(client_among(common, cluster, clusters).await?, catalog.endpoints());
        let result = act(&store.stopping_on(interruption.signalled()), &mut changes).await;
        changes.conclude(result)
    };
    if let (false, [cluster]) = (scope.all, clusters) {
        return interruption.conclude(attempt(cluster, Changes::default()).await);
    }

    let failures = clusters.iter().map(async |cluster| {
        let error = attempt(cluster, Changes::of_cluster(&cluster.name)).await.err()?;
        output::note(format_args!("{}: {error:#}", cluster.name));
        Some(cluster.name.as_str())
    });
    let failed: Vec<_> = join_all(failures).await.into_iter().flatten().collect();
    interruption.conclude(require_none(&failed))
}

fn require_none(failed: &[&str]) -> anyhow::Result<()> {
    ensure!(failed.is_empty(), "failed for {}", failed.join(", "));
    Ok(())
}
