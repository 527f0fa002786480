//! The `podSecurity` section of the configuration.

use std::str::FromStr;
use std::time::Duration;

use serde_json::Value;
use shared::Verdict;
use shared::config::{ClusterConfig, ConfigError, Section, UpstreamFormat};
use shared::exception::{EntryPath, Exception};
use shared::names::{is_dns_label, is_dns_subdomain};
use shared::pattern::Namespaces;
use shared::quote::Quoted;
use shared::view::StringMap;

use crate::exception::{ExcusedChecks, RawException};
use crate::labels::{Mode, Modes, NamespacePolicy};
use crate::pod::Pod;
use crate::policy::{Level, NEWEST_RELEASE, Policy, Release, Version};

pub(crate) const SECTION: &str = "podSecurity";
pub(crate) const SCHEMA: &str = include_str!("../schema.json");
pub(crate) const UPSTREAM_FORMAT: UpstreamFormat = UpstreamFormat::new(
    "PodSecurityConfiguration",
    &[
        "pod-security.admission.config.k8s.io/v1",
        "pod-security.admission.config.k8s.io/v1beta1",
        "pod-security.admission.config.k8s.io/v1alpha1",
    ],
)
.of_plugin("PodSecurity");

/// One cluster's `podSecurity` section.
#[derive(Debug)]
pub struct Settings {
    pub(crate) defaults: Modes,
    pub(crate) exemptions: Exemptions,
    pub(crate) newest: Release,
    pub(crate) warn_only: bool,
    pub(crate) namespace_cache: Duration,
    pub(crate) skip_lookups: bool,
    /// Off too without `skip_lookups`, whose users want audit annotations on every pod.
    pub(crate) prefilter: bool,
    pub(crate) floors: Vec<Floor>,
    pub(crate) exceptions: Vec<Exception<ExcusedChecks>>,
    pub(crate) fix: Option<FixSettings>,
}

#[derive(Debug)]
pub(crate) struct Floor {
    pub(crate) namespaces: Namespaces,
    /// Never empty.
    policies: Vec<(Mode, Policy)>,
}

/// `podSecurity.fix`.
#[derive(Debug)]
pub(crate) struct FixSettings {
    pub(crate) namespaces: Namespaces,
    pub(crate) run_as_non_root: bool,
}

shared::view! {
    #[serde(deny_unknown_fields)]
    struct RawSettings {
        defaults: Defaults,
        exemptions: Exemptions,
        newest_version: String,
        warn_only: bool,
        namespace_cache_seconds: u32,
        skip_lookup_for_compliant_pods: Option<bool>,
        prefilter: Option<bool>,
        floors: Vec<RawFloor>,
        exceptions: Vec<RawException>,
        fix: Option<RawFix>,
    }

    #[serde(deny_unknown_fields)]
    struct RawFloor {
        namespaces: Vec<String>,
        enforce: String,
        audit: String,
        warn: String,
        version: String,
    }

    #[serde(deny_unknown_fields)]
    struct RawFix {
        namespaces: Vec<String>,
        run_as_non_root: bool,
    }

    #[serde(deny_unknown_fields)]
    struct Defaults {
        enforce: String,
        #[serde(rename = "enforce-version")]
        enforce_version: String,
        audit: String,
        #[serde(rename = "audit-version")]
        audit_version: String,
        warn: String,
        #[serde(rename = "warn-version")]
        warn_version: String,
    }

    #[serde(deny_unknown_fields)]
    pub(crate) struct Exemptions {
        pub(crate) namespaces: Vec<String>,
        pub(crate) runtime_classes: Vec<String>,
        pub(crate) usernames: Vec<String>,
    }
}

impl Settings {
    /// The settings of a cluster. One without the section has upstream's defaults.
    pub fn of(cluster: &ClusterConfig) -> Result<Self, ConfigError> {
        Self::read(&cluster.section_or_empty(SECTION))
    }

    pub(crate) fn read(section: &Section) -> Result<Self, ConfigError> {
        let (written, json): (RawSettings, Value) = (section.parse()?, section.parse()?);
        let policy = |mode: &str, level, version| -> Result<_, ConfigError> {
            Ok(Policy {
                level: parse(section, &format!("defaults.{mode}"), level)?,
                version: parse(section, &format!("defaults.{mode}-version"), version)?,
            })
        };
        let defaults = Modes {
            enforce: policy(
                "enforce",
                &written.defaults.enforce,
                &written.defaults.enforce_version,
            )?,
            audit: policy("audit", &written.defaults.audit, &written.defaults.audit_version)?,
            warn: policy("warn", &written.defaults.warn, &written.defaults.warn_version)?,
        };
        written.exemptions.check(section)?;
        let newest = match parse(section, "newestVersion", &written.newest_version)? {
            Version::Pinned(release) if release > NEWEST_RELEASE => {
                let problem = format!("this release of Ravelin knows v1.{NEWEST_RELEASE} at most");
                return Err(section.invalid("newestVersion", problem));
            }
            version => version.release(NEWEST_RELEASE),
        };
        let floors = written.floors.into_iter().enumerate();
        let floors =
            floors.map(|(index, floor)| Floor::read(section, index, floor, &json["floors"][index]));
        let exceptions = written.exceptions.into_iter().enumerate().map(|(index, exception)| {
            exception.read(EntryPath { section, index }, &json["exceptions"][index])
        });
        let skip_lookups = written.skip_lookup_for_compliant_pods.unwrap_or(true);
        Ok(Self {
            floors: floors.collect::<Result<_, _>>()?,
            exceptions: exceptions.collect::<Result<_, _>>()?,
            fix: written.fix.map(|fix| FixSettings::read(section, fix)).transpose()?,
            defaults,
            exemptions: written.exemptions,
            newest,
            warn_only: written.warn_only,
            namespace_cache: Duration::from_secs(written.namespace_cache_seconds.into()),
            skip_lookups,
            prefilter: skip_lookups && written.prefilter.unwrap_or(true),
        })
    }

    /// Whether the namespace is exempt.
    pub fn exempts_namespace(&self, namespace: &str) -> bool {
        self.exemptions.namespaces.iter().any(|exempt| exempt == namespace)
    }

    /// The namespaces that are exempt.
    pub fn exempt_namespaces(&self) -> &[String] {
        &self.exemptions.namespaces
    }

    /// Whether the pod's runtime class is exempt.
    pub fn exempts_pod(&self, pod: &Pod) -> bool {
        self.exemptions.runtime_classes.contains(&pod.spec.runtime_class_name)
    }

    /// Whether denials are turned into warnings.
    pub fn only_warns(&self) -> bool {
        self.warn_only
    }

    /// The pipeline does this too, but not for a user's webhook that calls ours.
    pub(crate) fn apply_warn_only(&self, verdict: Verdict) -> Verdict {
        if self.warn_only { verdict.only_warning() } else { verdict }
    }

    /// The policies that a namespace's labels and the defaults give.
    pub fn modes(&self, labels: &StringMap) -> Modes {
        NamespacePolicy::read(labels, self.defaults).modes
    }

    /// The `enforce` floors of a namespace, all of which a pod must pass.
    pub fn floors(&self, namespace: &str) -> impl Iterator<Item = Policy> {
        self.floors_of(Mode::Enforce, namespace)
    }

    pub(crate) fn floors_of(&self, mode: Mode, namespace: &str) -> impl Iterator<Item = Policy> {
        let floors = self.floors.iter().filter(move |floor| floor.namespaces.contains(namespace));
        floors.filter_map(move |floor| floor.policy(mode))
    }

    /// The strictest floor of a namespace, in any of the three modes.
    pub fn strictest_floor(&self, namespace: &str) -> Option<Policy> {
        let floors = Mode::ALL.into_iter().flat_map(|mode| self.floors_of(mode, namespace));
        floors.max_by_key(|floor| floor.level)
    }

    /// What is valid, but likely not what its author meant.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.exceptions.iter().flat_map(|exception| {
            exception.excused.starred_values().map(|(control, value)| {
                format!(
                    "{SECTION}.exceptions[{}] excuses {control} only for the exact value {}: in \
                     values, * is no wildcard",
                    exception.index(),
                    Quoted(value),
                )
            })
        })
    }

    /// The exceptions, in the order of the file.
    pub fn exceptions(&self) -> &[Exception<ExcusedChecks>] {
        &self.exceptions
    }

    /// Whether any exception is configured.
    pub fn has_exceptions(&self) -> bool {
        !self.exceptions.is_empty()
    }
}

impl FixSettings {
    fn read(section: &Section, written: RawFix) -> Result<Self, ConfigError> {
        let namespaces = Namespaces::read(section, "fix", written.namespaces)?;
        Ok(Self { namespaces, run_as_non_root: written.run_as_non_root })
    }
}

impl Floor {
    /// `json` is the same floor, and still has the keys whose value is `null`.
    fn read(
        section: &Section,
        index: usize,
        written: RawFloor,
        json: &Value,
    ) -> Result<Self, ConfigError> {
        let path = format!("floors[{index}]");
        let version = parse(section, &format!("{path}.version"), &written.version)?;
        let invalid =
            |mode: Mode, problem| section.invalid(&format!("{path}.{}", mode.as_str()), problem);
        let levels = [
            (Mode::Enforce, written.enforce),
            (Mode::Audit, written.audit),
            (Mode::Warn, written.warn),
        ];
        let mut policies = Vec::new();
        for (mode, level) in levels {
            // Read as absent, an `enforce` whose value was deleted would turn the floor off.
            if json.get(mode.as_str()).is_none() {
                continue;
            }
            let level = level.parse().ok().filter(|&level| level != Level::Privileged);
            let level = level.ok_or_else(|| invalid(mode, "must be baseline or restricted"))?;
            policies.push((mode, Policy { level, version }));
        }
        if policies.is_empty() {
            let problem = "must be baseline or restricted, unless warn or audit is set";
            return Err(invalid(Mode::Enforce, problem));
        }
        let namespaces = Namespaces::read(section, &path, written.namespaces)?;
        Ok(Self { namespaces, policies })
    }

    pub(crate) fn policy(&self, mode: Mode) -> Option<Policy> {
        self.policies.iter().find_map(|&(own, policy)| (own == mode).then_some(policy))
    }
}

/// As upstream, an empty value is the default.
fn parse<T>(section: &Section, path: &str, text: &str) -> Result<T, ConfigError>
where
    T: Default + FromStr<Err = &'static str>,
{
    if text.is_empty() {
        Ok(T::default())
    } else {
        text.parse().map_err(|e| section.invalid(path, e))
    }
}

impl Exemptions {
    fn check(&self, section: &Section) -> Result<(), ConfigError> {
        let check = |list: &str, names: &[String], is_valid: fn(&str) -> bool, rule: &str| {
            for (index, name) in names.iter().enumerate() {
                let problem = if !is_valid(name) {
                    format!("Invalid value: {}: {rule}", Quoted(name))
                } else if names[..index].contains(name) {
                    format!("Duplicate value: {}", Quoted(name))
                } else {
                    continue;
                };
                return Err(section.invalid(&format!("exemptions.{list}[{index}]"), problem));
            }
            Ok(())
        };
        check("namespaces", &self.namespaces, is_dns_label, "must be a lowercase RFC 1123 label")?;
        let rule = "must be a lowercase RFC 1123 subdomain";
        check("runtimeClasses", &self.runtime_classes, is_dns_subdomain, rule)?;
        check("usernames", &self.usernames, |name| !name.is_empty(), "username must not be empty")
    }
}
