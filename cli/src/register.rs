//! `ravelin register` and `ravelin unregister`.

use catalog::Catalog;
use registration::Plan;

use crate::changes::Changes;
use crate::exit::usage;
use crate::interruption::Interruption;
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
    let plan = Plan::new(catalog.endpoints(), &configuration, cluster, &args.target.target(None)?)?;
    let plan = if common.config_file().is_some() { plan } else { plan.assumed() };
    let manifests = plan.manifests();
    if manifests.is_empty() {
        return Err(usage(
            "the configuration turns no endpoint on; to remove them all, unregister",
        ));
    }
    for warning in ineffective::floors(cluster, plan.left_out())?.iter().chain(plan.warnings()) {
        output::note(format_args!("warning: {warning}"));
    }
    if args.dry_run {
        return output::manifests(&manifests);
    }
    let store = common.registrations(catalog, cluster).await?;
    let (interruption, mut changes) = (Interruption::listen()?, Changes::default());
    let (store, namespace) =
        (store.stopping_on(interruption.signalled()), &args.target.probe.namespace);
    let result = registration::register(&store, &plan, namespace, |it| changes.print(it)).await;
    interruption.conclude(changes.conclude(result))?;
    if !plan.left_out().is_empty() {
        output::note(format_args!("not guarded: {}", plan.left_out().join(", ")));
    }
    Ok(())
}

pub async fn unregister(catalog: &Catalog, common: &Common) -> anyhow::Result<()> {
    let configuration = common.cluster_list(catalog)?;
    let store = common.registrations(catalog, common.select(&configuration)?).await?;
    let (interruption, mut changes) = (Interruption::listen()?, Changes::default());
    let store = store.stopping_on(interruption.signalled());
    let result = registration::unregister(&store, None, |event| changes.print(event)).await;
    interruption.conclude(changes.conclude(result))
}
