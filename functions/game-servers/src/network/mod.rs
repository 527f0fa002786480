//! What a network plugin is, and the steps that plugins share.

mod admission;
mod edits;
mod error;
mod plugin;
pub(crate) mod service;
pub(crate) mod status;
mod writes;

pub(crate) use admission::Admission;
pub(crate) use edits::{AddedPort, Edits, InPlaceUpdate};
pub(crate) use error::{PluginError, Reason};
pub(crate) use plugin::{Plugin, PluginFuture};
pub(crate) use writes::{Manifest, Stored};
