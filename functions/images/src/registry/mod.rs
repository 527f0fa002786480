//! A client for the few calls of the OCI distribution API that admission needs.

mod challenge;
mod client;
mod credentials;
mod host;
mod manifest;
mod repository;
mod transport;

#[cfg(feature = "unstable")]
pub use challenge::Challenge;
pub(crate) use client::Registry;
pub(crate) use credentials::CredentialSource;
pub use host::Host;
pub(crate) use manifest::Descriptor;
pub(crate) use repository::{RepositoryClient, Resolution};
pub(crate) use transport::Transport;
