//! Ravelin's endpoints as one list, and what follows from it: the validation of a whole
//! configuration, RBAC, and registration with a cluster.
//!
//! This crate serves the `ravelin` command and the registrar. It has no supported API: its items are
//! hidden, and any release may change them.

#[doc(hidden)]
pub mod rbac;
#[doc(hidden)]
pub mod registration;

use std::path::Path;

use shared::config::{ConfigError, Configuration, SECTIONS};
use shared::{Endpoint, Instance};

/// Every endpoint.
#[doc(hidden)]
pub const ENDPOINTS: &[Endpoint] = &[
    Endpoint::of::<pod_security::PodSecurity>(),
    Endpoint::of::<pod_security::PodSecurityFix>(),
    Endpoint::of::<fluent_pvc::Mutator>(),
    Endpoint::of::<fluent_pvc::Validator>(),
    Endpoint::of::<controller_mesh::ControllerMesh>(),
    Endpoint::of::<dispatch::DispatchValidate>(),
    Endpoint::of::<dispatch::DispatchMutate>(),
    Endpoint::of::<game_servers::GameServerPod>(),
    Endpoint::of::<game_servers::GameServerSet>(),
];

/// Reads a configuration, and checks every section of it for every cluster.
#[doc(hidden)]
pub fn load(path: Option<&Path>) -> Result<Configuration, ConfigError> {
    let configuration = Configuration::load(path, SECTIONS)?;
    for cluster in std::iter::once(configuration.top_level()).chain(configuration.clusters()) {
        Instance::all(ENDPOINTS, cluster)?;
    }
    Ok(configuration)
}

/// What `template.yaml` calls an endpoint: its name in PascalCase.
#[doc(hidden)]
pub fn template_name(endpoint: &Endpoint) -> String {
    let words = endpoint.name.split('-').filter_map(|word| word.split_at_checked(1));
    words.map(|(initial, rest)| initial.to_uppercase() + rest).collect()
}
