//! `ravelin completions` and `ravelin schema`: what shells and editors need to know.

use anyhow::Context;
use catalog::Catalog;
use clap_complete::Shell;

use crate::output;

pub fn completions(shell: Shell, mut command: clap::Command) -> anyhow::Result<()> {
    // Written to memory first, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "ravelin", &mut script);
    Ok(output::raw(&String::from_utf8(script)?)?)
}

pub fn schema(catalog: &Catalog) -> anyhow::Result<()> {
    let schema = shared::config::schema(catalog.sections().known());
    Ok(output::json(&schema.context("an endpoint's SCHEMA is no JSON object")?)?)
}
