//! `ravelin register` and `ravelin unregister`.

use catalog::Catalog;
use registration::Plan;

use crate::exit::usage;
use crate::options::{Common, TargetArgs};
use crate::{ineffective, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,
    /// Print the objects, path token included, and contact no cluster
    #[arg(long)]
    dry_run: bool,
}

pub async fn register(catalog: &Catalog, common: &Common, args: &Args) -> anyhow::Result<()> {
    let configuration = common.configuration(catalog)?;
    let cluster = common.select(&configuration)?;
    let plan = Plan::new(catalog.endpoints(), cluster, &args.target.target(None)?)?;
    let manifests = plan.manifests();
    if manifests.is_empty() {
        return Err(usage(
            "the configuration turns no endpoint on; to remove them all, unregister",
        ));
    }
    for warning in ineffective::floors(cluster, plan.left_out())? {
        output::note(format_args!("warning: {warning}"));
    }
    if args.dry_run {
        return output::manifests(&manifests);
    }
    let store = common.registrations(catalog, cluster).await?;
    let changes = registration::register(&store, &plan, &args.target.probe.namespace).await?;
    output::changes("", &changes)?;
    if !plan.left_out().is_empty() {
        output::note(format_args!("not guarded: {}", plan.left_out().join(", ")));
    }
    Ok(())
}

pub async fn unregister(catalog: &Catalog, common: &Common) -> anyhow::Result<()> {
    let configuration = common.cluster_list(catalog)?;
    let store = common.registrations(catalog, common.select(&configuration)?).await?;
    Ok(output::changes("", &registration::unregister(&store, None).await?)?)
}
