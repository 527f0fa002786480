//! The configuration file: common keys, clusters, and one section for each family of endpoints.

mod configuration;
mod document;
mod format;
mod header;
mod keys;
mod place;
mod schema;
mod section;

pub(crate) use configuration::DEFAULT_CLUSTER;
pub use document::ConfigError;
pub use format::UpstreamFormat;
pub use section::Section;
unstable_use!(configuration::{ClusterConfig, Configuration});
unstable_use!(format::{SectionFormat, Sections});
unstable_use!(keys::is_reserved);
unstable_use!(schema::schema);
