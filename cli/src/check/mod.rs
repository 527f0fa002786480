//! `ravelin check`: a cluster's verdict on manifests, without the cluster.

mod chain;
mod created;
mod fields;
mod files;
mod image_checks;
mod inputs;
mod kinds;
mod report;
mod store;
mod verdict;

use std::path::PathBuf;

use anyhow::ensure;
use catalog::Catalog;
use pod_security::Settings;
use pod_security::policy::{Level, Policy, Version};

use crate::exit::usage;
use crate::online::Online;
use crate::options::{Common, dns_label};
use crate::output::{self, count};
use chain::Chain;
use image_checks::ImageChecks;
use inputs::Inputs;
use report::{Format, Report};
use verdict::Checker;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders of .yaml, .yml and .json files, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Judge at this level, in place of labels, defaults and floors [default without --config: restricted]
    #[arg(long, value_name = "LEVEL", value_parser = crate::options::level())]
    level: Option<Level>,
    /// The version of that level, such as v1.34 [default: the namespace's, else latest]
    #[arg(long, value_name = "VERSION")]
    policy_version: Option<Version>,
    /// The namespace of objects that name none
    #[arg(long, short, value_name = "NS", default_value = "default", value_parser = dns_label)]
    namespace: String,
    #[command(flatten)]
    online: Online,
    /// The format of the report
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub async fn run(catalog: &Catalog, common: &Common, args: &Args) -> anyhow::Result<()> {
    let configuration = common.configuration(catalog)?;
    let cluster = common.select_or_top_level(&configuration)?;
    let level = args.level.or(common.config_file().is_none().then_some(Level::Restricted));
    let chain = Chain::new(catalog.instances(cluster)?, args.online);
    let Inputs { workloads, others, store, skipped, mut problems, .. } =
        Inputs::read(&args.paths, &args.namespace, &chain);
    let checker = Checker {
        settings: Settings::of(cluster)?,
        images: images::Checker::of(cluster)?
            .map(|checker| ImageChecks { checker, online: args.online }),
        chain,
        store,
        fixed: level
            .map(|level| Policy { level, version: args.policy_version.unwrap_or_default() }),
        version: args.policy_version,
        now: std::time::SystemTime::now(),
    };

    let mut results = Vec::new();
    for workload in &workloads {
        results.extend(checker.check(workload, &mut problems).await);
    }
    for other in &others {
        results.push(checker.check_other(other).await);
    }
    problems.sort();
    problems.dedup();
    let report = Report { notes: checker.notes(&workloads, &results), results, problems, skipped };
    output::raw(&args.output.render(&report))?;

    let errors = report.errors().count();
    if errors > 0 {
        return Err(usage(format!("{} in the input", count(errors, "error"))));
    }
    let failed = report.results.iter().filter(|outcome| outcome.has_failed_lookup).count();
    ensure!(failed == 0, "a lookup failed for {}", count(failed, "workload"));
    let refused = report.refused();
    ensure!(refused == 0, "{} would be refused", count(refused, report.noun()));
    Ok(())
}
