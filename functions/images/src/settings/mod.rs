//! The `images` section of the configuration.

mod exception;
mod pattern;
mod registry;
mod rule;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use shared::config::{ConfigError, Section};
use shared::exception::{EntryPath, Exception};
use shared::names::is_dns_label;
use shared::quote::Quoted;

use crate::reference::Repository;
use exception::WrittenException;
pub(crate) use exception::{Excused, UNSCANNED};
pub(crate) use registry::RegistryAccess;
use registry::WrittenRegistry;
use rule::WrittenRule;
pub(crate) use rule::{Action, Rule, Thresholds};

pub(crate) const SECTION: &str = "images";
pub(crate) const SCHEMA: &str = include_str!("../../schema.json");
const DEFAULT_CACHE_SECONDS: u32 = 300;

/// One cluster's `images` section.
pub(crate) struct Settings {
    pub(crate) rules: Vec<Rule>,
    /// By host. It has every host that a pinning rule names.
    pub(crate) registries: BTreeMap<String, RegistryAccess>,
    pub(crate) exceptions: Vec<Exception<Excused>>,
    pub(crate) exempt_namespaces: Vec<String>,
    pub(crate) warn_only: bool,
    pub(crate) cache_age: Duration,
}

shared::view! {
    #[serde(deny_unknown_fields)]
    struct WrittenSettings {
        rules: Vec<WrittenRule>,
        registries: BTreeMap<String, Option<WrittenRegistry>>,
        exceptions: Vec<WrittenException>,
        exemptions: Exemptions,
        warn_only: bool,
        cache_seconds: Option<u32>,
    }

    #[serde(deny_unknown_fields)]
    struct Exemptions {
        namespaces: Vec<String>,
    }
}

impl Settings {
    pub(crate) fn read(section: &Section) -> Result<Self, ConfigError> {
        let json: Value = section.parse()?;
        rule::refuse_keyless(section, &json)?;
        let written: WrittenSettings = section.parse()?;
        if written.rules.is_empty() {
            return Err(section.invalid("rules", "is required: without a rule no image is allowed"));
        }
        let rules = written.rules.into_iter().enumerate();
        let rules = rules.map(|(index, rule)| rule.read(section, index, &json["rules"][index]));
        let rules = rules.collect::<Result<Vec<_>, _>>()?;
        rule::refuse_unreachable(section, &rules)?;
        let exceptions = written.exceptions.into_iter().enumerate().map(|(index, exception)| {
            exception.read(EntryPath { section, index }, &json["exceptions"][index])
        });
        let exempt_namespaces = written.exemptions.namespaces;
        if let Some(index) = exempt_namespaces.iter().position(|name| !is_dns_label(name)) {
            let problem =
                format!("{} is not a namespace's name", Quoted(&exempt_namespaces[index]));
            return Err(section.invalid(&format!("exemptions.namespaces[{index}]"), problem));
        }
        let cache_seconds = written.cache_seconds.unwrap_or(DEFAULT_CACHE_SECONDS);
        Ok(Self {
            registries: registry::read_all(section, written.registries, &rules)?,
            rules,
            exceptions: exceptions.collect::<Result<_, _>>()?,
            exempt_namespaces,
            warn_only: written.warn_only,
            cache_age: Duration::from_secs(cache_seconds.into()),
        })
    }

    /// The first rule that matches.
    pub(crate) fn rule_for(&self, namespace: &str, repository: &Repository) -> Option<&Rule> {
        shared::work::count(self.rules.len());
        self.rules.iter().find(|rule| rule.matches(namespace, repository))
    }

    pub(crate) fn exempts(&self, namespace: &str) -> bool {
        self.exempt_namespaces.iter().any(|exempt| exempt == namespace)
    }
}
