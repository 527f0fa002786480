//! `ravelin scan`: how far each namespace of a live cluster is from the next level.

mod cluster;
mod custom_kinds;
mod enforcement;
mod exceptions;
mod fleet;
mod html;
mod image_scan;
mod judge;
mod namespace;
mod object;
mod progress;
mod report;
mod resources;
mod stored;
mod survey;
mod text;
mod wording;

use anyhow::ensure;
use catalog::Catalog;
use pod_security::policy::{Level, Version};
use serde::Serialize;

use crate::online::Online;
use crate::options::{Common, Scope, dns_label};
use crate::output::{self, count, one_line};
use cluster::Scan;
use report::ClusterReport;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// Read only this namespace
    #[arg(long, short, value_name = "NS", value_parser = dns_label)]
    namespace: Option<String>,
    /// The level to aim for [default: the next above what each namespace passes]
    #[arg(long, value_name = "LEVEL", value_parser = crate::options::level())]
    level: Option<Level>,
    /// The version of the levels, such as v1.34
    #[arg(long, value_name = "VERSION", default_value = "latest")]
    policy_version: Version,
    /// Print the exception that each workload needs for its namespace to reach that level
    #[arg(long, conflicts_with_all = ["output", "all"])]
    exceptions: bool,
    #[command(flatten)]
    online: Online,
    /// The format of the report
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// One page that needs no other file
    Html,
}

/// The JSON of `--all`.
#[derive(Serialize)]
struct Fleet<'a> {
    complete: bool,
    clusters: &'a [ClusterReport],
}

pub async fn run(catalog: &Catalog, common: &Common, args: &Args) -> anyhow::Result<()> {
    let configuration = common.configuration(catalog)?;
    let scan = Scan {
        catalog,
        only: args.namespace.as_deref(),
        level: args.level,
        version: args.policy_version,
        online: args.online,
        is_for_exceptions: args.exceptions,
        has_config_file: common.config_file().is_some(),
        shows_progress: !args.scope.all,
    };
    if args.scope.all {
        let clusters = args.scope.clusters(common, &configuration)?;
        return report_fleet(&fleet::scan_all(&scan, common, clusters).await, args.output);
    }

    let cluster = common.select_or_top_level(&configuration)?;
    let (report, survey) = scan.run(cluster, &common.client(cluster).await?).await?;
    if args.exceptions {
        let for_images = report.images.as_deref().map(image_scan::exceptions).unwrap_or_default();
        let sections =
            [("podSecurity", exceptions::render(&survey, args.level)), ("images", for_images)];
        let unread = report.unread.iter().map(|why| format!("# Incomplete: {}\n", one_line(why)));
        let all = String::from_iter(unread) + &exceptions::placed(cluster, sections);
        output::raw(if all.is_empty() { "# No exception is needed.\n" } else { &all })?;
        return report.ensure_complete();
    }
    match args.output {
        Format::Text => output::raw(&text::cluster(&report))?,
        Format::Json => output::json(&report)?,
        Format::Html => output::raw(&html::render(std::slice::from_ref(&report))?)?,
    }
    report.conclusion()
}

fn report_fleet(clusters: &[ClusterReport], format: Format) -> anyhow::Result<()> {
    match format {
        Format::Text => output::raw(&text::fleet(clusters))?,
        Format::Html => output::raw(&html::render(clusters)?)?,
        Format::Json => {
            output::json(&Fleet { complete: clusters.iter().all(|it| it.complete), clusters })?;
        }
    }
    let failing = clusters.iter().filter(|report| report.conclusion().is_err());
    let names: Vec<_> = failing.map(|report| report.name.as_str()).collect();
    ensure!(
        names.is_empty(),
        "a problem in {}: {}",
        count(names.len(), "cluster"),
        names.join(", ")
    );
    Ok(())
}
