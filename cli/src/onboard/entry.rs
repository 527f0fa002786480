//! Changes to the configuration, as text so that its comments stay, and checked by parsing them.

use std::path::Path;

use catalog::Catalog;
use serde_json::{Value, json};
use shared::config::{ClusterConfig, Configuration};
use shared::pipeline::Exposure;

use super::args::Args;
use super::script::Script;
use super::token::Token;
use crate::exit::usage;

/// A new cluster's lines, and the configuration that appending them gives.
pub struct Entry {
    pub text: String,
    pub configuration: Configuration,
    index: usize,
}

impl Entry {
    /// Saves the tokens, once it is certain that they can be used.
    pub fn new(
        catalog: &Catalog,
        args: &Args,
        context: &str,
        file: &Path,
        current: &Configuration,
        folder: &Path,
    ) -> anyhow::Result<Self> {
        // CloudFormation's ids have no hyphens.
        let is_alike = |other: &str| {
            other != args.name && other.replace('-', "") == args.name.replace('-', "")
        };
        if let Some(other) = current.clusters().iter().find(|c| c.is_listed() && is_alike(&c.name))
        {
            return Err(usage(format!(
                "the name must differ from {} by more than hyphens",
                other.name
            )));
        }
        let path_token = Token::at(folder.join("path-token"))?;
        let bearer =
            args.bearer_token.then(|| Token::at(folder.join("bearer-token"))).transpose()?;
        let lines = [
            Some(format!("{}:", json!(args.name))),
            Some(format!("  context: {}", json!(context))),
            Some("  callers:".to_owned()),
            Some(format!("    pathTokens: [{}]", path_token.digest())),
            bearer.as_ref().map(|token| format!("    bearerTokens: [{}]", token.digest())),
            (!args.source_address.is_empty())
                .then(|| format!("    sourceAddresses: {}", json!(args.source_address))),
            args.trust_network.then(|| "    trustNetwork: true".to_owned()),
            current
                .top_level()
                .section("podSecurity")
                .map(|_| "  podSecurity: {warnOnly: true} # remove to enforce".to_owned()),
        ];
        let lines: Vec<_> = lines.into_iter().flatten().collect();

        let before = read_for_editing(file)?;
        let entry = match current.clusters().iter().find(|c| c.is_listed() && c.name == args.name) {
            None => Self::appended(catalog, &before, &lines, file, current, &args.name)?,
            // An earlier run of the steps got this far.
            Some(listed) if listed.callers.path_tokens == [path_token.digest()] => {
                require_checks(args, bearer.as_ref(), listed)?;
                Self::of(catalog, String::new(), &before, file, &args.name).map_err(usage)?
            }
            Some(_) => {
                return Err(usage(format!(
                    "{} is onboarded already; --rotate replaces its token",
                    args.name
                )));
            }
        };
        for instance in catalog.instances(entry.cluster())? {
            let flags = "Here: --bearer-token, --source-address or --trust-network";
            Exposure::Internet
                .check(entry.cluster(), &instance)
                .map_err(|error| usage(format!("{error}. {flags}")))?;
        }
        [Some(path_token), bearer].iter().flatten().try_for_each(Token::save)?;
        Ok(entry)
    }

    pub fn cluster(&self) -> &ClusterConfig {
        &self.configuration.clusters()[self.index]
    }

    fn appended(
        catalog: &Catalog,
        before: &str,
        lines: &[String],
        file: &Path,
        current: &Configuration,
        name: &str,
    ) -> anyhow::Result<Self> {
        let has_key = current.clusters().iter().all(ClusterConfig::is_listed);
        let start =
            [(!before.ends_with('\n')).then_some("\n"), (!has_key).then_some("clusters:\n")];
        let start: String = start.into_iter().flatten().collect();
        let attempt = |indent: &str| {
            let lines: String = lines.iter().map(|line| format!("{indent}{line}\n")).collect();
            Self::of(catalog, format!("{start}{lines}"), before, file, name)
        };
        attempt("  ").or_else(|error| attempt("    ").map_err(|_| error)).map_err(|error| {
            let file = file.display();
            usage(format!("cannot append the cluster to {file}, which must end with `clusters` in block style: {error}"))
        })
    }

    fn of(
        catalog: &Catalog,
        text: String,
        before: &str,
        file: &Path,
        name: &str,
    ) -> anyhow::Result<Self> {
        let configuration =
            Configuration::parse_as(file, &format!("{before}{text}"), &catalog.sections())?;
        let index = configuration.clusters().iter().position(|cluster| cluster.name == name);
        let index =
            index.ok_or_else(|| anyhow::anyhow!("the entry would land under another key"))?;
        Ok(Self { text, configuration, index })
    }
}

/// The printed steps edit the file with a shell, which would corrupt one in UTF-16.
fn read_for_editing(file: &Path) -> anyhow::Result<String> {
    let name = file.display();
    let bytes = std::fs::read(file).map_err(|error| usage(format!("{name}: {error}")))?;
    let problem = "save it as UTF-8, because the steps of `onboard` edit it";
    String::from_utf8(bytes).map_err(|_| usage(format!("{name}: {problem}")))
}

/// An entry is never rewritten, so a check that it lacks would be asked for and silently not made.
fn require_checks(
    args: &Args,
    bearer: Option<&Token>,
    listed: &ClusterConfig,
) -> anyhow::Result<()> {
    let written = listed.section("callers").map(|section| section.parse::<Value>()).transpose()?;
    let addresses = &written.unwrap_or_default()["sourceAddresses"];
    let key = if bearer.is_some_and(|token| !listed.callers.bearer_tokens.contains(&token.digest()))
    {
        "bearerTokens"
    } else if !args.source_address.is_empty() && *addresses != json!(args.source_address) {
        "sourceAddresses"
    } else if args.trust_network && !listed.callers.trust_network {
        "trustNetwork"
    } else {
        return Ok(());
    };
    Err(usage(format!(
        "{} is in the configuration already, with other callers.{key}: change that there",
        args.name
    )))
}

/// Makes the next path token, and gives the script the two digests that it swaps.
pub fn rotate(
    catalog: &Catalog,
    script: &mut Script,
    file: &Path,
    cluster: &ClusterConfig,
    folder: &Path,
) -> anyhow::Result<()> {
    let token = Token::at(folder.join("next-path-token"))?;
    let new = token.digest();
    let old = match cluster.callers.path_tokens[..] {
        [old] if old != new => old,
        // An earlier run of the steps got this far.
        [first, old] if first == new => old,
        _ => {
            return Err(usage(
                "the cluster must have exactly one path token, other than the next one",
            ));
        }
    };

    let (before, both) = (read_for_editing(file)?, format!("{new}, {old}"));
    let during =
        if before.contains(&both) { before } else { before.replace(&old.to_string(), &both) };
    let parsed = Configuration::parse_as(file, &during, &catalog.sections()).ok();
    let clusters = parsed.iter().flat_map(Configuration::clusters);
    if !clusters.into_iter().any(|c| c.name == cluster.name && c.callers.path_tokens == [new, old])
    {
        return Err(usage(format!(
            "write the cluster's token as `pathTokens: [{old}]`, so that it can be replaced"
        )));
    }
    token.save()?;
    script.set("old", &old.to_string());
    script.set("new", &new.to_string());
    Ok(())
}
