//! What a network plugin is, and the steps that plugins share.

mod admission;
pub(crate) mod balancer;
mod edits;
mod error;
mod exposure;
mod not_ready;
mod plugin;
pub(crate) mod service;
pub(crate) mod status;
mod writes;

pub(crate) use admission::Admission;
pub(crate) use edits::{AddedPort, Edits, InPlaceUpdate};
pub(crate) use error::{PluginError, Reason, explain_missing_crd};
pub(crate) use exposure::Exposure;
pub(crate) use not_ready::Serves;
pub(crate) use plugin::{Plugin, PluginFuture};
pub(crate) use writes::{Manifest, Stored};
