//! The configuration file: common keys, clusters, and one section for each family of endpoints.

mod configuration;
mod document;
mod format;
mod header;
mod invalid;
mod keys;
mod loaded;
mod place;
mod plugin;
mod schema;
mod section;

pub use document::ConfigError;
pub use format::UpstreamFormat;
pub use section::Section;
unstable_use!(configuration::{ClusterConfig, Configuration, DEFAULT_CLUSTER});
unstable_use!(format::{SectionFormat, Sections});
unstable_use!(invalid::{InvalidField, require});
unstable_use!(keys::is_reserved);
unstable_use!(loaded::LoadedSettings);
unstable_use!(schema::schema);
