//! Changes to files that users keep: as text, so that their comments and layout stay.

mod configuration;
mod text_file;
mod yaml_text;

pub use configuration::{Edit, Edited, clusters_parameter};
pub use text_file::{TextFile, line_ending};
