//! What a stack asks of its configuration.

use std::path::{Component, Path};

use catalog::Catalog;
use catalog::stack::Stack;
use serde_json::Value;
use shared::config::Configuration;
use shared::quote::Quoted;

use super::findings::Findings;
use crate::exit::usage;
use crate::file::read_text;
use crate::samconfig::{Parameters, SamConfig};

/// A parameter that `samconfig.toml` leaves out is taken to have the template's default.
pub fn check_parameters(
    catalog: &Catalog,
    configuration: &Configuration,
    sam: &SamConfig,
    found: &mut Findings,
) -> anyhow::Result<()> {
    let declared = declared_parameters(&sam.file.path.with_file_name("template.yaml"))?;
    let defaults = declared.as_object().into_iter().flatten();
    let mut parameters: Parameters =
        defaults.map(|(name, parameter)| (name.clone(), as_text(&parameter["Default"]))).collect();
    for (name, value) in sam.parameters()? {
        let allowed = declared[&name]["AllowedValues"].as_array().into_iter().flatten();
        let allowed: Vec<_> = allowed.map(as_text).collect();
        let setting = format!("{} sets {name} to {}", sam.file.path.display(), Quoted(&value));
        if declared.get(&name).is_none() {
            found.problems.push(format!("{setting}, but template.yaml has no such parameter"));
        } else if !allowed.is_empty() && !allowed.contains(&value) {
            found.problems.push(format!("{setting}, which is none of {}", allowed.join(", ")));
        }
        parameters.insert(name, value);
    }
    found
        .problems
        .extend(Stack::with_parameters(&parameters).disagreements(catalog, configuration));
    found.not_checked.push("parameters that the stack was given outside samconfig.toml");
    Ok(())
}

fn declared_parameters(template: &Path) -> anyhow::Result<Value> {
    let document = shared::yaml::documents(&read_text(template)?).next().transpose();
    let document = document.map_err(|error| usage(format!("{}:{error}", template.display())))?;
    Ok(document.and_then(|it| Some(it.root.get("Parameters")?.to_value())).unwrap_or_default())
}

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn outside_the_folder(file: &str) -> Option<String> {
    let depth = Path::new(file).components().try_fold(0_usize, |depth, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    });
    depth.is_none().then(|| {
        format!(
            "a stack's functions would not find {}, since only the configuration's folder is \
             deployed: put it there, and name it by a relative path",
            Quoted(file)
        )
    })
}
