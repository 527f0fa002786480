//! `ravelin offboard`: prints the steps that undo `onboard`. It calls neither AWS nor the cluster.

use catalog::Catalog;

use crate::edit::Edit;
use crate::options::Common;
use crate::output;
use crate::script::{ClusterArgs, NAMESPACE, Script, config_file};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: ClusterArgs,
    /// The cluster no longer exists: skip the steps in it, and deploy with ForceDelete
    #[arg(long)]
    gone: bool,
}

pub fn run(catalog: &Catalog, common: &Common, args: &Args) -> anyhow::Result<()> {
    let (file, name) = (config_file(common)?, &args.target.name);
    Edit::Remove.apply(catalog, &file, name)?;
    let is_listed = common.cluster_list(catalog)?.clusters().iter().any(|it| it.name == *name);
    if !is_listed {
        output::note(format_args!(
            "The configuration lists no cluster {name}. The steps remove whatever is left of it."
        ));
    }
    let mut script = Script::new(common, &args.target)?;
    script.set("context", common.context.as_deref().unwrap_or_default());
    script.set("namespace", NAMESPACE);
    script.set("is_listed", is_listed.to_string());
    script.set("is_gone", args.gone.to_string());
    script.print(&[include_str!("steps.sh")])
}
