//! What a stack asks of its configuration.

use std::path::{Component, Path};

use catalog::Catalog;
use catalog::stack::Stack;
use shared::config::Configuration;
use shared::quote::Quoted;

use super::findings::Findings;
use crate::parameters::{Declared, bad_combinations};
use crate::samconfig::SamConfig;

/// A parameter that `samconfig.toml` leaves out is taken to have the template's default.
pub fn check_parameters(
    catalog: &Catalog,
    configuration: &Configuration,
    sam: &SamConfig,
    found: &mut Findings,
) -> anyhow::Result<()> {
    let declared = Declared::read(&sam.file.path.with_file_name("template.yaml"))?;
    let parameters = declared.defaults().into_iter().chain(sam.parameters()?).collect();
    found.problems.extend(declared.bad_values(sam)?);
    found.problems.extend(bad_combinations(&parameters));
    found
        .problems
        .extend(Stack::with_parameters(&parameters).disagreements(catalog, configuration));
    found.not_checked.push("parameters that the stack was given outside samconfig.toml");
    Ok(())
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
