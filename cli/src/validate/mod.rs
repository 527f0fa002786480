//! `ravelin validate`: finds offline what would become a failed start or a failed deployment.

mod clashes;
mod findings;
mod stack;

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use catalog::Catalog;
use registration::{Address, Plan, Target};
use shared::config::{ClusterConfig, Configuration};
use shared::pipeline::Exposure;

use crate::options::Common;
use crate::samconfig::{self, SamConfig};
use crate::script::config_file;
use findings::Findings;

#[derive(clap::Args)]
pub struct Args {
    /// Check it as the configuration of this stack [default: for config/ravelin.yaml, the
    /// samconfig.toml beside that folder]
    #[arg(long, value_name = "FILE")]
    samconfig: Option<PathBuf>,
}

pub fn run(catalog: &Catalog, common: &Common, args: &Args) -> anyhow::Result<()> {
    let file = config_file(common)?;
    let sam = args.samconfig.clone().or_else(|| samconfig_of(&file));
    let sam = sam.as_deref().map(SamConfig::read).transpose()?;
    let (configuration, bad_keys) = Configuration::inspect(&file, &catalog.sections())?;

    let mut found = Findings::default();
    found.problems.extend(bad_keys.iter().map(ToString::to_string));
    check_sections(catalog, &configuration, &mut found);
    found.problems.extend(clashes::shared_contexts(&configuration));
    let mut in_a_stack = clashes::alike_names(&configuration);
    in_a_stack
        .extend(configuration.named_files().iter().filter_map(|it| stack::outside_the_folder(it)));
    match &sam {
        Some(_) => found.problems.extend(in_a_stack),
        None => found.warnings.extend(in_a_stack),
    }
    match &sam {
        _ if !bad_keys.is_empty() => found
            .not_checked
            .push("caller checks and the stack's parameters, until the keys are mended"),
        Some(sam) => stack::check_parameters(catalog, &configuration, sam, &mut found)?,
        None => check_serve(catalog, &configuration, &mut found),
    }
    found.not_checked.push("secrets, kubeconfigs, and whether each cluster reaches its endpoints");
    found.report(&configuration, sam.as_ref())
}

/// The stack deploys `config/ravelin.yaml`. Any other file may be meant for `ravelin serve`.
fn samconfig_of(file: &Path) -> Option<PathBuf> {
    let whole = std::path::absolute(file).ok().filter(|it| it.ends_with("config/ravelin.yaml"))?;
    let sam = whole.parent()?.with_file_name(samconfig::FILE);
    let here = std::env::current_dir().ok()?;
    sam.exists().then(|| sam.strip_prefix(here).unwrap_or(&sam).to_owned())
}

fn check_sections(catalog: &Catalog, configuration: &Configuration, found: &mut Findings) {
    let mut is_any_configured = false;
    for cluster in [configuration.top_level()].into_iter().chain(configuration.clusters()) {
        let instances: Vec<_> = catalog.each_instance(cluster).collect();
        is_any_configured |= !instances.is_empty();
        if instances.is_empty() && cluster.is_listed() {
            found.warnings.push(format!("no endpoint is on for cluster {}", cluster.name));
        }
        let errors: Vec<_> = instances.into_iter().filter_map(Result::err).collect();
        found.problems.extend(errors.iter().map(ToString::to_string));
        if errors.is_empty() {
            match plan(catalog, configuration, cluster) {
                Ok(plan) => found.warnings.extend_from_slice(plan.warnings()),
                Err(error) => found.problems.push(error.to_string()),
            }
        }
    }
    if !is_any_configured {
        found.problems.push("the configuration turns no endpoint on".to_owned());
    }
}

fn plan(
    catalog: &Catalog,
    configuration: &Configuration,
    cluster: &ClusterConfig,
) -> anyhow::Result<Plan> {
    // The tokens themselves are not at hand.
    let mut cluster = cluster.clone();
    cluster.callers.path_tokens.clear();
    let target = Target::new(Address::url("https://ravelin.invalid").map_err(|it| anyhow!(it))?);
    Ok(Plan::new(catalog.endpoints(), configuration, &cluster, &target)?)
}

fn check_serve(catalog: &Catalog, configuration: &Configuration, found: &mut Findings) {
    for cluster in configuration.clusters() {
        for instance in catalog.each_instance(cluster).flatten() {
            let refusal = Exposure::Network.check(cluster, &instance).err();
            found.warnings.extend(refusal.map(|refusal| {
                format!(
                    "it starts only on a loopback address or behind a private gateway: {refusal}"
                )
            }));
        }
    }
    if configuration.clusters().is_empty() {
        found.warnings.push("`clusters` is empty, so `ravelin serve` would not start".to_owned());
    }
    found.not_checked.push("agreement with a stack's parameters: give --samconfig for that");
}
