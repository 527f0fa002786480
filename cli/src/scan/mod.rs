//! `ravelin scan`: how far each namespace of a live cluster is from the next level.

mod exceptions;
mod progress;
mod report;
mod resources;
mod stored;
mod survey;

use anyhow::ensure;
use catalog::Catalog;
use pod_security::Settings;
use pod_security::policy::{Level, Version};
use serde_json::json;
use serde_json::value::RawValue;

use crate::options::{Common, dns_label};
use crate::output::{self, count};
use crate::paging;
use crate::workload::KINDS;
use progress::Progress;
use stored::StoredObjects;
use survey::Survey;

#[derive(clap::Args)]
pub struct Args {
    /// Read only this namespace
    #[arg(long, short, value_name = "NS", value_parser = dns_label)]
    namespace: Option<String>,
    /// The level to aim for [default: the next above what each namespace passes]
    #[arg(long, value_name = "LEVEL", value_parser = crate::options::level())]
    level: Option<Level>,
    /// The version of the levels, such as v1.34
    #[arg(long, value_name = "VERSION", default_value = "latest")]
    policy_version: Version,
    /// Print the narrowest exceptions that would let each namespace reach that level
    #[arg(long, conflicts_with = "output")]
    exceptions: bool,
    /// The format of the report
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(catalog: &Catalog, common: &Common, args: &Args) -> anyhow::Result<()> {
    let configuration = common.configuration(catalog)?;
    let cluster = common.select_or_top_level(&configuration)?;
    let (settings, client) = (Settings::of(cluster)?, common.client(cluster).await?);
    let only = args.namespace.as_deref();
    let namespaces = paging::namespaces(&client, only).await?;
    let mut survey = Survey::new(&settings, namespaces, args.policy_version);

    // A PodTemplate makes no pod by itself.
    for kind in KINDS.iter().filter(|kind| kind.name != "PodTemplate") {
        let plural = kind.plural;
        let mut progress = Progress::new(plural);
        let path = resources::collection(kind.api_version, plural, only);
        let read = paging::each(&client, &path, plural, |json: Box<RawValue>| {
            progress.step();
            survey.add(kind, json.get())
        });
        let outcome = read.await;
        drop(progress);
        match outcome {
            Err(error) if kind.name != "Pod" && error.is_forbidden() => output::note(format_args!(
                "warning: may not list {plural}, so only their running pods count"
            )),
            outcome => outcome?,
        }
    }

    if args.exceptions {
        return Ok(output::raw(&exceptions::render(&survey, args.level))?);
    }
    let rows = report::rows(&survey, args.level);
    let mut instances = catalog.instances(cluster)?;
    instances.retain(|instance| instance.description.lists_findings());
    let stored = match instances.is_empty() {
        true => None,
        false => Some(StoredObjects::judge(&client, &instances, only, &survey).await?),
    };
    output::raw(&match (args.output, &stored) {
        (Format::Text, None) => report::text(&rows),
        (Format::Text, Some(stored)) => report::text(&rows) + &stored.text(),
        (Format::Json, None) => output::json(&json!({"namespaces": rows})),
        (Format::Json, Some(stored)) => {
            output::json(&json!({"namespaces": rows, "objects": stored}))
        }
    })?;
    let at_risk = rows.iter().filter(|row| row.is_at_risk()).count();
    let level = if settings.only_warns() { "their level" } else { "the level in force" };
    ensure!(
        at_risk == 0,
        "{} with void exceptions, or with workloads that fail {level}",
        count(at_risk, "namespace"),
    );
    let failing = stored.map_or(0, |stored| stored.failing());
    ensure!(failing == 0, "{} would be refused if created again", count(failing, "object"));
    Ok(())
}
