//! `ravelin template`: the stack's template, with a block for each endpoint of the catalog.

mod policies;

use std::path::Path;

use anyhow::Context;
use catalog::Catalog;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use pod_security::PodSecurity;
use serde::Serialize;
use serde_json::{Value, json};
use shared::quote::Quoted;
use shared::{Endpoint, Webhook};

use crate::exit::usage;
use crate::output;
use policies::Policy;

#[derive(clap::Args)]
pub struct Args {
    /// The crate that builds your own endpoints and registrar, as a path from the template's folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    code: String,
    /// The binary of your own registrar [default: this command's name, with "registrar" for "ravelin"]
    #[arg(long, value_name = "NAME")]
    registrar: Option<String>,
}

/// What the template says about one endpoint.
#[derive(Serialize)]
struct Block {
    name: &'static str,
    /// Its switch, and the start of its resources' logical ids.
    id: String,
    path: &'static str,
    is_on_by_default: bool,
    is_builtin: bool,
}

pub fn print(catalog: &Catalog, args: &Args) -> anyhow::Result<()> {
    Ok(output::raw(&render(catalog, args)?)?)
}

fn render(catalog: &Catalog, args: &Args) -> anyhow::Result<String> {
    let blocks: Vec<_> = catalog.endpoints().iter().map(block).collect::<Result<_, _>>()?;
    // The built-in registrar would refuse the section of any other endpoint.
    let own_registrar = match &args.registrar {
        Some(name) => Some(name.clone()),
        None if blocks.iter().all(|block| block.is_builtin) => None,
        None => Some(registrar_of_this_command()?),
    };
    let sections = Vec::from_iter(catalog.sections().known().iter().map(|section| section.name));
    let variables = json!({
        "endpoints": blocks,
        "policies": Policy::all(catalog.endpoints())?,
        "sections": sections.join(","),
        "own_code": args.code,
        "own_registrar": own_registrar,
    });

    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let syntax = minijinja::syntax::SyntaxConfig::builder()
        .trim_blocks(true)
        .keep_trailing_newline(true)
        .build()?;
    environment.set_syntax(syntax);
    environment.add_filter("quoted", |text: &str| json!(text).to_string());
    let template = environment.render_str(include_str!("template.yaml.jinja"), Serde(variables))?;
    // A key that is there twice is an error here, where CloudFormation would keep the last.
    serde_saphyr::from_str::<Value>(&template)
        .context("an endpoint's NAME gives a name that the template already uses")?;
    Ok(template)
}

fn block(endpoint: &Endpoint) -> anyhow::Result<Block> {
    let Endpoint { name, path, .. } = *endpoint;
    anyhow::ensure!(
        path.chars()
            .all(|character| character.is_ascii_alphanumeric() || "/._-".contains(character)),
        "the PATH of {name} is {}, and a gateway takes only letters, digits and / . _ -",
        Quoted(path)
    );
    Ok(Block {
        name,
        id: endpoint.template_name(),
        path,
        is_on_by_default: name == PodSecurity::NAME,
        is_builtin: Catalog::builtin().endpoints().iter().any(|builtin| builtin.name == name),
    })
}

/// `registrar-with-owner` for `ravelin-with-owner`.
fn registrar_of_this_command() -> anyhow::Result<String> {
    let program = std::env::args_os().next().unwrap_or_default();
    let name = Path::new(&program).file_stem().unwrap_or_default().to_string_lossy();
    let registrar = name.strip_prefix("ravelin-").map(|rest| format!("registrar-{rest}"));
    registrar.ok_or_else(|| {
        usage("give --registrar: the binary that calls registrar::run with your catalog")
    })
}
