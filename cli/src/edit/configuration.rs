//! The changes that the steps of `onboard` and `offboard` make to the configuration.

use std::path::Path;

use catalog::Catalog;
use serde_json::{Value, json};
use shared::config::{ClusterConfig, Configuration};

use super::text_file::TextFile;
use super::yaml_text;
use crate::exit::usage;

const CLUSTERS: &str = "clusters";

/// A change to one cluster. One that has been made already changes nothing.
#[derive(Clone, Copy)]
pub enum Edit<'a> {
    /// Lists the cluster. This is its entry, in block style and with its key.
    Add(&'a str),
    Remove,
    /// Makes this digest the first of its path tokens.
    AddToken(&'a str),
    /// Drops the path tokens that follow this digest.
    KeepToken(&'a str),
}

/// A configuration with a change that is not saved yet.
pub struct Edited {
    pub file: TextFile,
    pub configuration: Configuration,
}

impl Edited {
    pub fn cluster(&self, name: &str) -> anyhow::Result<&ClusterConfig> {
        let cluster = self.configuration.clusters().iter().find(|cluster| cluster.name == name);
        cluster.ok_or_else(|| usage(format!("the configuration lists no cluster {name}")))
    }
}

/// The value of the parameter `Clusters` that goes with a configuration.
pub fn clusters_parameter(configuration: &Configuration) -> String {
    let listed = configuration.clusters().iter().filter(|cluster| cluster.is_listed());
    listed.map(|cluster| cluster.name.as_str()).collect::<Vec<_>>().join(",")
}

impl Edit<'_> {
    pub fn apply(self, catalog: &Catalog, path: &Path, name: &str) -> anyhow::Result<Edited> {
        let mut file = TextFile::read(path)?;
        let parse = |text: &str| Configuration::parse_as(path, text, &catalog.sections());
        parse(&file.text)?;
        file.text = self.on_text(&file.text, name).ok_or_else(|| {
            usage(format!(
                "{}: cannot {} without changing anything else. Make the file a `kind: \
                 Configuration` in which cluster {name} is written out, without anchors or aliases",
                path.display(),
                self.describe(name),
            ))
        })?;
        Ok(Edited { configuration: parse(&file.text)?, file })
    }

    fn describe(self, name: &str) -> String {
        match self {
            Self::Add(_) => format!("add {name}"),
            Self::Remove => format!("remove {name}"),
            Self::AddToken(_) | Self::KeepToken(_) => format!("replace the path token of {name}"),
        }
    }

    /// The text is edited, and the same is done to its value. Then the two have to agree.
    fn on_text(self, text: &str, name: &str) -> Option<String> {
        let mut wanted = value_of(text)?;
        let is_listed = wanted[CLUSTERS].get(name).is_some();
        let edited = match self {
            Self::Add(_) if is_listed => text.to_owned(),
            Self::Add(entry) => add(text, &mut wanted, name, entry)?,
            Self::Remove if !is_listed => text.to_owned(),
            Self::Remove => {
                wanted[CLUSTERS].as_object_mut()?.remove(name);
                yaml_text::remove(text, &[CLUSTERS], name)?
            }
            Self::AddToken(digest) => match path_tokens(&mut wanted, name)? {
                (_, tokens) if tokens.first()? == digest => text.to_owned(),
                (path, tokens) => {
                    tokens.insert(0, json!(digest));
                    yaml_text::prepend(text, &path, digest)?
                }
            },
            Self::KeepToken(digest) => {
                let (path, tokens) = path_tokens(&mut wanted, name)?;
                *tokens = vec![json!(digest)];
                yaml_text::keep_first(text, &path)?
            }
        };
        (value_of(&edited)? == wanted).then_some(edited)
    }
}

fn add(text: &str, wanted: &mut Value, name: &str, entry: &str) -> Option<String> {
    let value = value_of(entry)?;
    let edited = if wanted.get(CLUSTERS).is_some() {
        yaml_text::insert(text, &[CLUSTERS], entry, &value)?
    } else {
        let lines: String = entry.lines().map(|line| format!("\n  {line}")).collect();
        yaml_text::insert(text, &[], &format!("{CLUSTERS}:{lines}"), &json!({CLUSTERS: value}))?
    };
    // In an upstream's format, the key would be one of that section's settings.
    (wanted["kind"] == "Configuration").then_some(())?;
    let clusters = wanted.as_object_mut()?.entry(CLUSTERS).or_insert(json!({}));
    clusters.as_object_mut()?.insert(name.to_owned(), value.get(name)?.clone());
    Some(edited)
}

/// The list that counts for a cluster, and where it stands: in its entry, or else at the top.
fn path_tokens<'a, 'v>(
    root: &'v mut Value,
    name: &'a str,
) -> Option<(Vec<&'a str>, &'v mut Vec<Value>)> {
    let has_own = root[CLUSTERS][name]["callers"]["pathTokens"].is_array();
    let entry = has_own.then_some([CLUSTERS, name]).into_iter().flatten();
    let path: Vec<_> = entry.chain(["callers", "pathTokens"]).collect();
    let tokens = path.iter().try_fold(root, |value, key| value.get_mut(key))?.as_array_mut()?;
    Some((path, tokens))
}

/// With `clusters:` read as `clusters: {}`, which means the same.
fn value_of(text: &str) -> Option<Value> {
    let mut documents = shared::yaml::documents(text);
    let document = documents.next()?.ok().filter(|document| document.duplicates.is_empty())?;
    let mut value = document.root.to_value();
    if let Some(clusters @ Value::Null) = value.get_mut(CLUSTERS) {
        *clusters = json!({});
    }
    documents.next().is_none().then_some(value)
}

#[cfg(test)]
mod tests;
