//! What the stack tells the registrar through its environment.

use anyhow::Context;
use catalog::Catalog;
use shared::config::Configuration;

/// Read for each event, not at start-up, so that a bad file is reported to CloudFormation.
pub fn configuration(catalog: &Catalog) -> anyhow::Result<Configuration> {
    Ok(catalog.load(Some(variable("RAVELIN_CONFIG")?.as_ref()))?)
}

/// The id of one of a cluster's secrets.
pub fn secret(cluster: &str, name: &str) -> anyhow::Result<String> {
    Ok(format!("{}/{cluster}/{name}", variable("RAVELIN_REGISTRAR_SECRETS")?))
}

fn variable(name: &str) -> anyhow::Result<String> {
    shared::env::variable(name).with_context(|| format!("{name} is not set"))
}
