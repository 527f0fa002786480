//! Where an object holds pods: a known place in a built-in kind, and any place in a custom one.

mod search;
mod template;

pub use search::{find, holds_patterns};
pub use template::{ONLY_IN_PART, PodTemplate, Shape, spell};
