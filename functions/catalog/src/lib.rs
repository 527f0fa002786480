//! The endpoints that the `ravelin` command and the registrar know.
//!
//! [`Catalog::builtin`] lists Ravelin's own. Add yours with [`Catalog::with`], and hand the result to
//! `ravelin::run` or `registrar::run`.

#![cfg_attr(not(feature = "unstable"), allow(unused_imports, reason = "they serve that feature"))]

#[cfg(feature = "unstable")]
pub mod stack;

use std::path::Path;

use shared::config::{ClusterConfig, ConfigError, Configuration, Sections, is_reserved};
use shared::names::is_dns_label;
use shared::{Endpoint, Instance, Instances, Webhook};

/// A list of endpoints.
#[derive(Clone, Debug)]
#[must_use]
pub struct Catalog {
    endpoints: Vec<Endpoint>,
}

impl Catalog {
    /// Ravelin's own endpoints.
    pub fn builtin() -> Self {
        Self { endpoints: Vec::new() }
            .with::<pod_security::PodSecurity>()
            .with::<pod_security::PodSecurityFix>()
            .with::<fluent_pvc::Mutator>()
            .with::<fluent_pvc::Validator>()
            .with::<controller_mesh::ControllerMesh>()
            .with::<dispatch::DispatchValidate>()
            .with::<dispatch::DispatchMutate>()
            .with::<game_servers::GameServerPod>()
            .with::<game_servers::GameServerSet>()
            .with::<policies::Policies>()
            .with::<images::ImagePin>()
            .with::<images::ImagePolicy>()
    }

    /// Adds the endpoint that `W` implements.
    ///
    /// # Panics
    ///
    /// If the constants of `W` are malformed, or could be mistaken for another endpoint's.
    pub fn with<W: Webhook>(mut self) -> Self {
        let new = Endpoint::of::<W>();
        assert!(is_dns_label(new.name), "the NAME {:?} is no DNS label", new.name);
        assert!(
            new.path.starts_with('/') && !new.path.ends_with('/'),
            "the PATH of {} must start with a slash, and not end with one",
            new.name
        );
        for old in &self.endpoints {
            if let Some(constant) = clash(old, &new) {
                panic!("the {constant} of {} is too like that of {}", new.name, old.name);
            }
        }
        self.endpoints.push(new);
        self
    }
}

#[cfg(feature = "unstable")]
impl Catalog {
    /// Every endpoint, in the order in which they were added.
    pub fn endpoints(&self) -> &[Endpoint] {
        &self.endpoints
    }

    /// The sections that a configuration may have.
    pub fn sections(&self) -> Sections {
        Sections::all(self.endpoints.iter().map(|endpoint| endpoint.section))
    }

    /// Reads a configuration, and checks every section of it for every cluster.
    pub fn load(&self, path: Option<&Path>) -> Result<Configuration, ConfigError> {
        let configuration = Configuration::load(path, &self.sections())?;
        self.check(&configuration)?;
        Ok(configuration)
    }

    /// Checks every section of a configuration for every cluster.
    pub fn check(&self, configuration: &Configuration) -> Result<(), ConfigError> {
        let mut all = std::iter::once(configuration.top_level()).chain(configuration.clusters());
        let mut instances = Instances::new(&self.endpoints);
        all.try_for_each(|cluster| instances.of(cluster).map(drop))
    }

    /// The endpoints that are on for a cluster, with its settings.
    pub fn instances(&self, cluster: &ClusterConfig) -> Result<Vec<Instance>, ConfigError> {
        Instance::all(&self.endpoints, cluster)
    }

    /// Like [`instances`](Self::instances), but a bad section does not hide the others.
    pub fn each_instance(
        &self,
        cluster: &ClusterConfig,
    ) -> impl Iterator<Item = Result<Instance, ConfigError>> {
        self.endpoints.iter().filter_map(move |endpoint| {
            Instance::all(&[*endpoint], cluster).map(|mut one| one.pop()).transpose()
        })
    }
}

/// The constant that keeps two endpoints from running side by side.
fn clash(a: &Endpoint, b: &Endpoint) -> Option<&'static str> {
    let either_way = |test: fn(&Endpoint, &Endpoint) -> bool| test(a, b) || test(b, a);
    if a.name == b.name {
        Some("NAME")
    } else if either_way(|a, b| format!("{}/", a.path).starts_with(&format!("{}/", b.path))) {
        Some("PATH")
    } else if a.section.name != b.section.name
        && either_way(|a, b| is_reserved(a.section.name, &b.section))
    {
        Some("SECTION")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_may_not_be_mistaken_for_another() {
        let old = Endpoint::of::<pod_security::PodSecurity>();
        for (name, path, section, expected) in [
            ("own", "/pod-security-own", "own", None),
            ("own", "/own", "podSecurity", None),
            ("pod-security", "/own", "own", Some("NAME")),
            ("own", "/pod-security/own", "own", Some("PATH")),
            ("own", "/own", "podSecurity2", Some("SECTION")),
            ("own", "/own", "exceptions", Some("SECTION")),
            ("own", "/own", "clusters", Some("SECTION")),
        ] {
            let mut new = old;
            (new.name, new.path, new.section.name) = (name, path, section);
            assert_eq!(clash(&old, &new), expected, "{name} {path} {section}");
        }
    }

    #[test]
    #[should_panic(expected = "the NAME of pod-security is too like that of pod-security")]
    fn an_endpoint_is_listed_once() {
        let _ = Catalog::builtin().with::<pod_security::PodSecurity>();
    }
}
