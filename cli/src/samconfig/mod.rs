//! `samconfig.toml`, where the SAM CLI keeps the stack's name and parameters.

mod overrides;
mod toml_value;

use std::path::Path;

use serde_json::Value;
use toml_edit::DocumentMut;

use crate::edit::{TextFile, line_ending};
use crate::exit::usage;
pub use overrides::Parameters;
use toml_value::parse_toml;

pub const FILE: &str = "samconfig.toml";
pub const BUILT_TEMPLATE: &str = ".aws-sam/build/template.yaml";
const OVERRIDES: &str = "parameter_overrides";
/// The commands whose settings `sam deploy` takes. The first that has a key wins.
const COMMANDS: [&str; 2] = ["deploy", "global"];

pub struct SamConfig {
    pub file: TextFile,
    value: Value,
}

impl SamConfig {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        Self::parse(TextFile::read(path)?)
    }

    /// The file in the current folder, or else a new one with what a deployment needs.
    pub fn current() -> anyhow::Result<Self> {
        let path = Path::new(FILE);
        if path.exists() {
            return Self::read(path);
        }
        // The SAM CLI would pass over it as soon as there is a TOML file.
        if let Some(other) =
            ["samconfig.yaml", "samconfig.yml"].iter().find(|it| Path::new(it).exists())
        {
            return Err(usage(format!("only TOML can be edited here: convert {other} to {FILE}")));
        }
        Self::blank()
    }

    /// A file that is not saved yet, with what a deployment needs.
    pub fn blank() -> anyhow::Result<Self> {
        let text = format!(
            "version = 0.1\n\n\
             [default.global.parameters]\n\
             language_extensions = true\n\n\
             [default.deploy.parameters]\n\
             template = \"{BUILT_TEMPLATE}\"\n\
             resolve_s3 = true\n\
             capabilities = \"CAPABILITY_IAM CAPABILITY_AUTO_EXPAND\"\n"
        );
        Self::parse(TextFile::new(Path::new(FILE), text))
    }

    fn parse(file: TextFile) -> anyhow::Result<Self> {
        let value = parse_toml(&file.path, &file.text)?;
        Ok(Self { file, value })
    }

    /// A setting of `sam deploy`, such as `region`.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.find(key)?.1.as_str().filter(|text| !text.is_empty())
    }

    /// The value of a flag, which may not contradict the setting `key`: the file's parameters are
    /// those of the stack that it names.
    pub fn agreed<'a>(
        &'a self,
        key: &str,
        flag: &str,
        given: Option<&'a str>,
    ) -> anyhow::Result<Option<&'a str>> {
        match (given, self.setting(key)) {
            (Some(given), Some(set)) if given != set => Err(usage(format!(
                "{flag} is {given}, but {FILE} holds the parameters of a stack with {key} = \
                 \"{set}\": leave {flag} out, or change {key} there"
            ))),
            (given, set) => Ok(given.or(set)),
        }
    }

    /// The parameters that `sam deploy` passes. The stack keeps its values of the others.
    pub fn parameters(&self) -> anyhow::Result<Parameters> {
        let Some((_, value)) = self.find(OVERRIDES) else { return Ok(Parameters::new()) };
        let path = &self.file.path;
        overrides::read(value, path.parent().unwrap_or(path))
            .map_err(|error| usage(format!("{}: {OVERRIDES}: {error:#}", path.display())))
    }

    /// Sets one parameter, to a value without quotes or spaces, and leaves all else as it is.
    pub fn set_parameter(&mut self, name: &str, value: &str) -> anyhow::Result<()> {
        let mut wanted = self.parameters()?;
        if wanted.insert(name.to_owned(), value.to_owned()).as_deref() == Some(value) {
            return Ok(());
        }
        // Changing it where it is written is not enough if an included file sets it later.
        for change in [overrides::replace, overrides::append] {
            self.edit(|item| change(item, name, value))?;
            if self.parameters()? == wanted {
                return Ok(());
            }
        }
        Err(usage(format!("{FILE}: cannot set {name}: write {OVERRIDES} as a list of strings")))
    }

    fn edit(&mut self, change: impl FnOnce(&mut toml_edit::Item)) -> anyhow::Result<()> {
        let mut document: DocumentMut = self.file.text.parse().map_err(usage)?;
        let command = self.find(OVERRIDES).map_or(COMMANDS[0], |(command, _)| command);
        let mut item = document.as_item_mut();
        for key in ["default", command, "parameters"] {
            let mut implicit = toml_edit::Table::new();
            implicit.set_implicit(true);
            let table = item.as_table_like_mut();
            let table = table.ok_or_else(|| usage(format!("{FILE}: {key} is not in a table")))?;
            item = table.entry(key).or_insert(implicit.into());
        }
        let table = item.as_table_like_mut();
        let table = table.ok_or_else(|| usage(format!("{FILE}: parameters is not a table")))?;
        change(table.entry(OVERRIDES).or_insert(toml_edit::value("")));

        let newline = line_ending(&self.file.text);
        self.file.text = document.to_string().replace("\r\n", "\n").replace('\n', newline);
        self.value = parse_toml(&self.file.path, &self.file.text)?;
        Ok(())
    }

    fn find(&self, key: &str) -> Option<(&'static str, &Value)> {
        let mut commands = COMMANDS.into_iter();
        commands.find_map(|it| Some((it, self.value["default"][it]["parameters"].get(key)?)))
    }
}

#[cfg(test)]
mod tests;
