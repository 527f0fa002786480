//! `ravelin status`.

mod cluster;
mod endpoint;
mod expiry;
mod report;
mod text;

use anyhow::ensure;
use catalog::Catalog;
use futures_util::future::join_all;
use registration::Store;
use shared::config::ClusterConfig;

use crate::interruption::Interruption;
use crate::options::{Common, ProbeArgs, Scope, client_among};
use crate::output;
use report::{ClusterReport, Level};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// The format of the report
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    probe: ProbeArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(catalog: &Catalog, common: &Common, args: &Args) -> anyhow::Result<()> {
    let configuration = common.configuration(catalog)?;
    let clusters = args.scope.clusters(common, &configuration)?;
    let has_file = common.config_file().is_some();
    let interruption = Interruption::listen()?;
    let inspect = async |cluster: &ClusterConfig| {
        let client = client_among(common, cluster, clusters).await?;
        let store = Store::new(client.clone(), catalog.endpoints());
        let store = store.stopping_on(interruption.signalled());
        let instances = catalog.instances(cluster)?;
        let expected = has_file.then_some((cluster, instances.as_slice()));
        let status = registration::status(&store, &args.probe.namespace, expected).await?;
        tokio::select! {
            report = cluster::report(&client, &status, expected, &instances) => report,
            () = interruption.signalled() => anyhow::bail!("interrupted"),
        }
    };
    let outcomes = join_all(clusters.iter().map(inspect)).await;
    interruption.conclude(Ok(()))?;

    let mut reports = Vec::new();
    for (cluster, outcome) in clusters.iter().zip(outcomes) {
        // With one cluster, only a machine needs a report that says no more than the error does.
        let needs_report = |error: &anyhow::Error| {
            args.scope.all || (args.output == Format::Json && error.is::<registration::Error>())
        };
        reports.push(match outcome {
            Ok(report) => report,
            Err(error) if needs_report(&error) => {
                ClusterReport::unreachable(has_file.then(|| cluster.name.clone()), &error)
            }
            Err(error) => return Err(error),
        });
    }
    match args.output {
        Format::Text => output::raw(&text::render(&reports, args.scope.all))?,
        Format::Json => output::json(&serde_json::json!({"clusters": reports}))?,
    }

    let count = |level| reports.iter().map(|report| report.count(level)).sum();
    let (problems, skipped) = (count(Level::Problem), count(Level::Skipped));
    if skipped > 0 {
        output::note(format_args!("incomplete: {} skipped", output::count(skipped, "check")));
    }
    ensure!(problems == 0, "{} found", output::count(problems, "problem"));
    Ok(())
}
