//! `ravelin scan`: how far each namespace of a live cluster is from the next level.

mod exceptions;
mod image_scan;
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

use crate::online::Online;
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
    /// Print the exception that each workload needs for its namespace to reach that level
    #[arg(long, conflicts_with = "output")]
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
}

pub async fn run(catalog: &Catalog, common: &Common, args: &Args) -> anyhow::Result<()> {
    let configuration = common.configuration(catalog)?;
    let cluster = common.select_or_top_level(&configuration)?;
    let (settings, client) = (Settings::of(cluster)?, common.client(cluster).await?);
    let only = args.namespace.as_deref();
    let namespaces = paging::namespaces(&client, only).await?;
    let mut survey = Survey::new(&settings, namespaces, args.policy_version);
    survey.keeps_needs = args.exceptions;
    let checker = images::Checker::of(cluster)?;
    survey.images = checker.is_some().then(image_scan::Inventory::default);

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

    let images = match checker.as_ref().zip(survey.images.as_ref()) {
        Some((checker, inventory)) => {
            Some(image_scan::judge(checker, inventory, args.online).await)
        }
        None => None,
    };
    if args.exceptions {
        let for_images = images.as_deref().map(image_scan::exceptions).unwrap_or_default();
        let all = exceptions::placed(
            cluster,
            [("podSecurity", exceptions::render(&survey, args.level)), ("images", for_images)],
        );
        output::raw(if all.is_empty() { "# No exception is needed.\n" } else { &all })?;
        return image_scan::ensure_looked_up(&images.unwrap_or_default());
    }
    let rows = report::rows(&survey, args.level);
    let mut instances = catalog.instances(cluster)?;
    instances.retain(|instance| instance.description.lists_findings());
    let stored = match instances.is_empty() {
        true => None,
        false => Some(StoredObjects::judge(&client, &instances, only, &survey).await?),
    };
    output::raw(&match args.output {
        Format::Text => {
            let more =
                [stored.as_ref().map(StoredObjects::text), images.as_deref().map(image_scan::text)];
            report::text(&rows) + &String::from_iter(more.into_iter().flatten())
        }
        Format::Json => {
            let mut report = json!({"namespaces": rows});
            stored.iter().for_each(|stored| report["objects"] = json!(stored));
            images.iter().for_each(|images| report["images"] = json!(images));
            output::json(&report)
        }
    })?;
    let images = images.unwrap_or_default();
    image_scan::ensure_looked_up(&images)?;
    let at_risk = rows.iter().filter(|row| row.is_at_risk()).count();
    let level = if settings.only_warns() { "their level" } else { "the level in force" };
    ensure!(
        at_risk == 0,
        "{} with void exceptions, or with workloads that fail {level}",
        count(at_risk, "namespace"),
    );
    let failing = stored.map_or(0, |stored| stored.failing());
    ensure!(failing == 0, "{} would be refused if created again", count(failing, "object"));
    let refused = images.iter().filter(|row| row.is_refused()).count();
    ensure!(refused == 0, "{} would be refused", count(refused, "image"));
    Ok(())
}
