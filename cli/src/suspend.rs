//! `ravelin suspend` and `ravelin resume`.

use anyhow::ensure;
use catalog::Catalog;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use registration::{Change, Error, Store};

use crate::exit::usage;
use crate::options::{Common, ProbeArgs};
use crate::output;

#[derive(clap::Args)]
pub struct Scope {
    /// Every cluster of the configuration, each through its own context
    #[arg(long)]
    all: bool,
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

pub async fn suspend(catalog: &Catalog, common: &Common, scope: &Scope) -> anyhow::Result<()> {
    in_each_cluster(catalog, common, scope, registration::suspend).await
}

pub async fn resume(catalog: &Catalog, common: &Common, args: &ResumeArgs) -> anyhow::Result<()> {
    let probe_namespace = (!args.force).then_some(args.probe.namespace.as_str());
    in_each_cluster(catalog, common, &args.scope, async |store| {
        registration::resume(store, probe_namespace).await
    })
    .await
}

/// All at once, so that in an emergency one dead cluster holds up none of the others.
async fn in_each_cluster(
    catalog: &Catalog,
    common: &Common,
    scope: &Scope,
    act: impl AsyncFn(&Store) -> Result<Vec<Change>, Error>,
) -> anyhow::Result<()> {
    let configuration = common.cluster_list(catalog)?;
    if !scope.all {
        let store = common.registrations(catalog, common.select(&configuration)?).await?;
        return Ok(output::changes("", &act(&store).await?)?);
    }
    if common.cluster.is_some() || common.context.is_some() {
        return Err(usage("--all cannot be combined with --cluster or --context"));
    }
    // Without a file this would reach the current context alone, and report success.
    if common.config_file().is_none() || configuration.clusters().is_empty() {
        return Err(usage("--all needs a --config that lists the clusters"));
    }

    let (clusters, act) = (configuration.clusters(), &act);
    let attempts = clusters.iter().map(|cluster| async move {
        let attempt = async {
            ensure!(
                cluster.context.is_some() || clusters.len() == 1,
                "it has no context in the configuration"
            );
            Ok(act(&common.registrations(catalog, cluster).await?).await?)
        };
        (&cluster.name, attempt.await)
    });
    let mut attempts: FuturesUnordered<_> = attempts.collect();
    let mut failed = Vec::new();
    while let Some((name, outcome)) = attempts.next().await {
        match outcome {
            Ok(changes) => output::changes(&format!("{name}: "), &changes)?,
            Err(error) => {
                output::note(format_args!("{name}: {error:#}"));
                failed.push(name.as_str());
            }
        }
    }
    ensure!(failed.is_empty(), "failed for {}", failed.join(", "));
    Ok(())
}
