//! `Custom::RavelinConfiguration`: holds the configuration to the stack's parameters.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;
use catalog::Catalog;
use catalog::stack::{Gateway, Stack};
use serde::Deserialize;
use shared::config::Configuration;

use crate::event::Switch;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Properties {
    clusters: BTreeSet<String>,
    gateway: Gateway,
    switches: BTreeMap<String, Switch>,
}

pub fn check(
    catalog: &Catalog,
    configuration: &Configuration,
    Properties { clusters, gateway, switches }: &Properties,
) -> anyhow::Result<()> {
    let on = switches.iter().filter(|(_, switch)| **switch == Switch::True);
    let stack = Stack {
        clusters: clusters.iter().filter(|name| !name.is_empty()).cloned().collect(),
        gateway: *gateway,
        switched_on: on.map(|(name, _)| name.clone()).collect(),
    };
    let problems = stack.disagreements(catalog, configuration);
    ensure!(problems.is_empty(), "{}", problems.join("; "));
    Ok(())
}
