//! Whether a deployed stack is the one that this checkout describes, and can take a change.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use catalog::Catalog;
use catalog::stack::Stack;
use serde::Deserialize;
use shared::quote::Quoted;

use super::files::Change;
use crate::options::Common;
use crate::output;
use crate::parameters::{Declared, bad_combinations};
use crate::samconfig::{Parameters, SamConfig};

/// These decide the gateway's URL, and who gets through to it.
const GATEWAY_PARAMETERS: [&str; 3] = ["DomainName", "TruststoreUri", "VpcEndpointId"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: Change,
    #[arg(long)]
    stack: String,
    #[arg(long)]
    region: String,
    /// The account of the credentials
    #[arg(long)]
    account: String,
}

/// A stack in the output of `aws cloudformation describe-stacks`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct DescribedStack {
    stack_id: String,
    stack_status: String,
    #[serde(default)]
    parameters: Vec<Pair>,
    #[serde(default)]
    outputs: Vec<Pair>,
}

#[derive(Deserialize)]
struct Pair {
    #[serde(alias = "ParameterKey", alias = "OutputKey")]
    key: String,
    #[serde(alias = "ParameterValue", alias = "OutputValue", default)]
    value: String,
}

impl DescribedStack {
    fn parameters(&self) -> Parameters {
        self.parameters.iter().map(|pair| (pair.key.clone(), pair.value.clone())).collect()
    }

    /// The parameters that the next `sam deploy` leaves it with.
    pub fn next_parameters(&self, sam: &SamConfig) -> anyhow::Result<Parameters> {
        Ok(self.parameters().into_iter().chain(sam.parameters()?).collect())
    }
}

pub fn check(
    catalog: &Catalog,
    common: &Common,
    args: &Args,
    sam: SamConfig,
    described: &DescribedStack,
) -> anyhow::Result<()> {
    let Args { change, stack, region, account } = args;
    let (edited, sam) = change.preview(catalog, common, sam)?;
    sam.agreed("stack_name", "--stack", Some(stack))?;
    sam.agreed("region", "--region", Some(region))?;
    let id = &described.stack_id;
    ensure!(
        id.split(':').skip(3).take(2).eq([region, account]),
        "the stack is {id}, but its secrets would go to region {region} of account {account}: use \
         the stack's credentials and --region"
    );
    check_status(stack, &described.stack_status)?;
    let url = described.outputs.iter().find(|output| output.key == "Url");
    let url =
        url.with_context(|| format!("stack {stack} is not Ravelin's: it has no output Url"))?;

    // A stack of the same name in another account or region has other clusters.
    let (before, after) = (described.parameters(), described.next_parameters(&sam)?);
    let [deployed, next] = [&before, &after].map(Stack::with_parameters);
    let has_clusters = !deployed.clusters.is_empty();
    let is_deployed = deployed.clusters.contains(&change.name);
    let [listed, deployed] = [&next, &deployed].map(|stack| {
        let others = stack.clusters.iter().filter(|name| **name != change.name);
        others.map(String::as_str).collect::<Vec<_>>().join(", ")
    });
    ensure!(
        listed == deployed,
        "besides {}, the configuration lists the clusters [{listed}], but stack {stack} in region \
         {region} of account {account} has [{deployed}]. If that is the wrong stack, use other \
         credentials, --stack or --region. Otherwise update this checkout, or first finish \
         onboarding or offboarding the cluster in which they differ",
        change.name,
    );
    let mut problems = next.disagreements(catalog, &edited.configuration);
    problems.extend(bad_combinations(&after));
    let template = Path::new("template.yaml");
    if template.exists() {
        problems.extend(Declared::read(template)?.bad_values(&sam)?);
    }
    ensure!(
        problems.is_empty(),
        "the deployment would fail. Mend the configuration, or parameter_overrides in \
         samconfig.toml:\n  {}",
        problems.join("\n  ")
    );
    for (name, new) in after.iter().filter(|(name, _)| *name != "Clusters") {
        let Some(old) = before.get(name).filter(|old| *old != new) else { continue };
        let change =
            format!("samconfig.toml changes {name} from {} to {}", Quoted(old), Quoted(new));
        ensure!(
            !(has_clusters && GATEWAY_PARAMETERS.contains(&name.as_str())),
            "{change}, which would cut the clusters off from the gateway. Put the stack's value \
             there, or first deploy that change by itself, as docs/operations.md describes"
        );
        output::note(change);
    }
    Ok(output::line(format_args!("{is_deployed} {}", url.value))?)
}

fn check_status(stack: &str, status: &str) -> anyhow::Result<()> {
    let remedy = match status {
        "CREATE_COMPLETE"
        | "UPDATE_COMPLETE"
        | "UPDATE_ROLLBACK_COMPLETE"
        | "UPDATE_FAILED"
        | "IMPORT_COMPLETE"
        | "IMPORT_ROLLBACK_COMPLETE" => return Ok(()),
        "UPDATE_ROLLBACK_FAILED" => "run `aws cloudformation continue-update-rollback` first",
        _ if status.ends_with("_IN_PROGRESS") => "wait until that has ended",
        _ => "run `sam delete`, and deploy it again",
    };
    bail!("stack {stack} is {status}, and takes no update: {remedy}")
}
