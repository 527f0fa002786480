//! The `gameServers` section of the configuration.

use std::fmt::Display;

use serde_json::json;
use shared::config::{ConfigError, Section};
use shared::names::is_dns_label;

use crate::network::Plugin;
use crate::plugins;
use crate::provider::{Clouds, Providers};

pub(crate) const SECTION: &str = "gameServers";
pub(crate) const SCHEMA: &str = include_str!("../schema.json");

pub(crate) struct Settings {
    /// The plugins that are enabled, and not left to upstream.
    pub(crate) plugins: Vec<Box<dyn Plugin>>,
    /// The network types that upstream's webhook keeps serving, sorted.
    pub(crate) upstream_types: Vec<String>,
    /// Why a provider that its file enables is off.
    pub(crate) warnings: Vec<String>,
}

shared::view! {
    #[serde(deny_unknown_fields)]
    struct Written {
        ledger_namespace: Option<String>,
        provider_config: Option<String>,
        upstream_network_types: Vec<String>,
    }
}

impl Settings {
    pub(crate) fn read(section: &Section) -> Result<Self, ConfigError> {
        let written: Written = section.parse()?;
        let ledger_namespace = written.ledger_namespace.as_deref().unwrap_or("ravelin");
        if !is_dns_label(ledger_namespace) {
            return Err(section.invalid("ledgerNamespace", "must be the name of a namespace"));
        }
        let providers = written.provider_config.map(|file| read_providers(section, &file));
        let providers = providers.transpose()?.unwrap_or_default();

        let mut upstream_types = written.upstream_network_types;
        // The types are written into a CEL expression.
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        let is_odd = |name: &String| name.is_empty() || !name.bytes().all(is_plain);
        if let Some(index) = upstream_types.iter().position(is_odd) {
            let problem = "must be one network type, such as AlibabaCloud-SLB";
            return Err(section.invalid(&format!("upstreamNetworkTypes[{index}]"), problem));
        }
        upstream_types.sort();
        upstream_types.dedup();

        let mut plugins = plugins::enabled(&providers, ledger_namespace);
        plugins.retain(|plugin| !upstream_types.iter().any(|name| name == plugin.name()));
        Ok(Self { plugins, upstream_types, warnings: providers.warnings })
    }

    pub(crate) fn plugin(&self, network_type: &str) -> Option<&dyn Plugin> {
        self.plugins.iter().map(AsRef::as_ref).find(|plugin| plugin.name() == network_type)
    }

    pub(crate) fn leaves_to_upstream(&self, network_type: &str) -> bool {
        self.upstream_types.iter().any(|name| name == network_type)
    }

    /// Upstream's words for a type that nothing serves.
    pub(crate) fn type_requirement(&self) -> String {
        let ours = self.plugins.iter().map(|plugin| plugin.name());
        let mut names: Vec<&str> = self.upstream_types.iter().map(String::as_str).collect();
        ours.for_each(|name| names.push(name));
        names.sort_unstable();
        format!("network type must be one of [{}]", names.join(" "))
    }
}

fn read_providers(section: &Section, file: &str) -> Result<Providers, ConfigError> {
    let path = section.resolve(file);
    let invalid = |error: &dyn Display| {
        section.invalid("providerConfig", format!("{}: {error}", path.display()))
    };
    let text = shared::file::read_text(&path).map_err(|error| invalid(&error))?;
    let mut providers = Providers::parse(&text).map_err(|error| invalid(&error))?;
    let Providers { kubernetes, aws, clouds, warnings } = &mut providers;
    let mut contents = json!({"kubernetes": kubernetes, "aws": aws});
    // A file that turns no cloud on keeps the digest that registrations have recorded.
    if *clouds != Clouds::default() {
        contents["clouds"] = json!(clouds);
    }
    section.record_contents(file, contents);
    warnings.iter_mut().for_each(|warning| *warning = format!("{}: {warning}", path.display()));
    Ok(providers)
}

/// What to tell the user about a network type that nothing serves.
pub(crate) fn unknown_type(network_type: &str) -> String {
    format!(
        "nothing serves network type {}: enable its provider in gameServers.providerConfig, or \
         list it in gameServers.upstreamNetworkTypes",
        shared::quote::Quoted(network_type),
    )
}
