//! The steps that change the configuration and `samconfig.toml`.

use std::path::Path;

use anyhow::{bail, ensure};
use catalog::Catalog;
use shared::callers::Digest;

use crate::contexts::{self, Contexts};
use crate::edit::{Edit, Edited, TextFile, clusters_parameter};
use crate::file::read_text;
use crate::onboard;
use crate::options::Common;
use crate::output;
use crate::samconfig::SamConfig;
use crate::script::config_file;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("edit").required(true))]
pub struct Change {
    pub name: String,
    #[arg(long, group = "edit", value_name = "ENTRY")]
    add: Option<String>,
    #[arg(long, group = "edit")]
    remove: bool,
    #[arg(long, group = "edit", value_name = "DIGEST")]
    add_token: Option<String>,
    #[arg(long, group = "edit", value_name = "DIGEST")]
    keep_token: Option<String>,
}

impl Change {
    /// Both files as they would be afterwards, with every section checked.
    pub fn preview(
        &self,
        catalog: &Catalog,
        common: &Common,
        mut sam: SamConfig,
    ) -> anyhow::Result<(Edited, SamConfig)> {
        let edit = match (&self.add, &self.add_token, &self.keep_token) {
            (Some(entry), ..) => Edit::Add(entry),
            (_, Some(digest), _) => Edit::AddToken(digest),
            (.., Some(digest)) => Edit::KeepToken(digest),
            _ => Edit::Remove,
        };
        let edited = edit.apply(catalog, &config_file(common)?, &self.name)?;
        catalog.check(&edited.configuration)?;
        sam.set_parameter("Clusters", &clusters_parameter(&edited.configuration))?;
        Ok((edited, sam))
    }

    pub fn check(
        &self,
        catalog: &Catalog,
        common: &Common,
        edited: &Edited,
        token_file: &Path,
        roles: Option<&str>,
    ) -> anyhow::Result<()> {
        let token = token_file.exists().then(|| read_text(token_file)).transpose()?;
        let digest = token.map(|token| Digest::of(token.trim()));
        ensure!(
            digest.is_some()
                && digest.as_ref() == edited.cluster(&self.name)?.callers.path_tokens.first(),
            "these steps are finished or out of date, since {} does not hold the token that they \
             would register: print them again",
            token_file.display(),
        );
        // Old roles would take rights away from an endpoint that was turned on since.
        if let Some(roles) = roles {
            let instances = catalog.instances(edited.cluster(&self.name)?)?;
            let current = [true, false].map(|is_eks| onboard::roles(&instances, is_eks).ok());
            ensure!(
                current.iter().any(|current| current.as_deref() == Some(roles)),
                "these steps are out of date, since the endpoints now need other rights: print \
                 them again"
            );
        }
        if self.add.is_some() {
            let contexts = Contexts::local(common)?;
            let context = contexts.select(common.context.as_deref())?;
            if let Some(owner) = contexts.other_entry(&edited.configuration, &self.name, &context) {
                bail!(contexts::taken(&context, owner));
            }
        }
        Ok(())
    }
}

pub fn set_force_delete(mut sam: SamConfig, value: &str) -> anyhow::Result<()> {
    sam.set_parameter("ForceDelete", value)?;
    save(&sam.file)
}

pub fn save(file: &TextFile) -> anyhow::Result<()> {
    if file.save()? {
        output::line(format_args!("changed {}", file.path.display()))?;
    }
    Ok(())
}
