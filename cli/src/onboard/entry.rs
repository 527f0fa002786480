//! A new cluster's entry in the configuration, and its tokens.

use std::path::Path;

use catalog::Catalog;
use catalog::stack::resource_suffix;
use serde_json::{Value, json};
use shared::Instance;
use shared::config::{ClusterConfig, Configuration};
use shared::pipeline::Exposure;

use super::args::Args;
use super::token::Token;
use crate::edit::Edit;
use crate::exit::usage;
use crate::output::one_line;

pub struct Entry {
    /// In block style, with its key.
    pub text: String,
    /// The endpoints that the cluster gets.
    pub instances: Vec<Instance>,
    /// Not saved yet.
    pub tokens: Vec<Token>,
}

impl Entry {
    pub fn new(
        catalog: &Catalog,
        args: &Args,
        context: &str,
        file: &Path,
        current: &Configuration,
    ) -> anyhow::Result<Self> {
        let (name, folder) = (&args.target.name, args.target.folder());
        let mut listed = current.clusters().iter().filter(|cluster| cluster.is_listed());
        let is_alike =
            |other: &str| other != name && resource_suffix(other) == resource_suffix(name);
        if let Some(other) = listed.clone().find(|cluster| is_alike(&cluster.name)) {
            let other = &other.name;
            return Err(usage(format!("the name must differ from {other} by more than hyphens")));
        }
        let path_token = Token::at(folder.join("path-token"))?;
        let bearer =
            args.bearer_token.then(|| Token::at(folder.join("bearer-token"))).transpose()?;
        match listed.find(|cluster| cluster.name == *name) {
            None => {}
            // An earlier run of the steps got this far.
            Some(listed) if listed.callers.path_tokens == [path_token.digest()] => {
                require_same(args, context, bearer.as_ref(), listed)?;
            }
            Some(_) => {
                return Err(usage(format!(
                    "{name} is onboarded already; --rotate replaces its token"
                )));
            }
        }

        let lines = [
            Some(format!("{}:", json!(name))),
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
        let text: String =
            lines.iter().flatten().map(|line| one_line(line).into_owned() + "\n").collect();

        let edited = Edit::Add(&text).apply(catalog, file, name)?;
        let cluster = edited.cluster(name)?;
        let instances = catalog.instances(cluster)?;
        for instance in &instances {
            let flags = "Here: --bearer-token, --source-address or --trust-network";
            Exposure::Internet
                .check(cluster, instance)
                .map_err(|error| usage(format!("{error}. {flags}")))?;
        }
        Ok(Self { text, instances, tokens: [path_token].into_iter().chain(bearer).collect() })
    }
}

/// An entry is never rewritten, so what it lacks would be asked for and silently not done.
fn require_same(
    args: &Args,
    context: &str,
    bearer: Option<&Token>,
    listed: &ClusterConfig,
) -> anyhow::Result<()> {
    let written = listed.section("callers").map(|section| section.parse::<Value>()).transpose()?;
    let addresses = &written.unwrap_or_default()["sourceAddresses"];
    let difference = if listed.context.as_ref().is_some_and(|own| own != context) {
        "another context"
    } else if bearer.is_some_and(|token| !listed.callers.bearer_tokens.contains(&token.digest())) {
        "other callers.bearerTokens"
    } else if !args.source_address.is_empty() && *addresses != json!(args.source_address) {
        "other callers.sourceAddresses"
    } else if args.trust_network && !listed.callers.trust_network {
        "other callers.trustNetwork"
    } else {
        return Ok(());
    };
    let name = &listed.name;
    Err(usage(format!(
        "{name} is in the configuration already, with {difference}: change that there"
    )))
}
