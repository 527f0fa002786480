//! `ravelin check`: a cluster's verdict on manifests, without the cluster.

mod chain;
mod created;
mod fields;
mod files;
mod helm_sources;
mod image_checks;
mod inputs;
mod kinds;
mod lines;
mod manifest;
mod report;
mod standards;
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
use report::{FailureLevel, Format, Problem, Report, Severity};
use standards::Standards;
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
    /// The least that makes the command exit 1. Each value includes those before it
    #[arg(long, value_name = "WHAT", default_value = "refusal")]
    fail_on: FailureLevel,
    /// Accept input without any object, which otherwise suggests that a command before this failed
    #[arg(long)]
    allow_empty: bool,
    /// The format of the report
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub fn run(catalog: &Catalog, common: &Common, args: &Args) -> anyhow::Result<()> {
    let configuration = common.configuration(catalog)?;
    let cluster = common.select_or_top_level(&configuration)?;
    let level = args.level.or(common.config_file().is_none().then_some(Level::Restricted));
    let chain = Chain::new(catalog.instances(cluster)?, args.online);
    let Inputs { workloads, others, store, skipped, mut problems, notes, helm_sources, .. } =
        Inputs::read(&args.paths, &args.namespace, args.allow_empty, &chain);
    let checker = Checker {
        standards: Standards {
            settings: Settings::of(cluster)?,
            fixed: level
                .map(|level| Policy { level, version: args.policy_version.unwrap_or_default() }),
            version: args.policy_version,
            now: std::time::SystemTime::now(),
        },
        images: images::Checker::of(cluster)?
            .map(|checker| ImageChecks { checker, online: args.online }),
        chain,
        store,
    };
    if let Some(file) = common.config_file() {
        problems.extend(checker.warnings(&workloads).into_iter().map(|message| {
            let file = file.to_string_lossy().into_owned();
            Problem { file, line: None, severity: Severity::Warning, message }
        }));
    }

    let results = checker.check_all(&workloads, &others, &mut problems);
    problems.sort();
    problems.dedup();
    let notes = checker.notes(&workloads, &results).into_iter().chain(notes).collect();
    let report = Report { results, problems, notes, skipped, helm_sources, fail_on: args.fail_on };
    output::stream(|out| args.output.write(&report, out))?;
    let conclusion = conclude(&report);
    // Freeing every node takes a tenth of the time, and the process need not wait for it.
    rayon::spawn(move || drop((workloads, others, checker, report)));
    conclusion
}

/// The exit status, and its reason.
fn conclude(report: &Report) -> anyhow::Result<()> {
    let errors = report.errors().count();
    if errors > 0 {
        return Err(usage(format!("{} in the input", count(errors, "error"))));
    }
    let failed = report.results.iter().filter(|outcome| outcome.has_failed_lookup).count();
    ensure!(failed == 0, "a lookup failed for {}", count(failed, "workload"));
    for (failure_level, what) in [
        (FailureLevel::Refusal, "would be refused"),
        (FailureLevel::WouldBeRefusal, "would be refused without warnOnly"),
        (FailureLevel::NotJudged, "could not be judged in full"),
        (FailureLevel::Warning, "would draw a warning"),
    ] {
        let found = if failure_level <= report.fail_on { report.count(failure_level) } else { 0 };
        ensure!(found == 0, "{} {what}", count(found, report.noun()));
    }
    let warnings = report.failing_problems().count();
    ensure!(warnings == 0, "{} about the input", count(warnings, "warning"));
    Ok(())
}
