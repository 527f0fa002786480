//! Whether a request is matched by rules and selectors, as an apiserver decides it.

pub mod critical;
mod labels;
mod rules;
pub mod terms;
pub mod written;

pub use labels::{RequestLabels, needs_namespace_lookup};
pub use rules::{lists, resource_parts, rule_matches, rule_matches_in_any_version, rules_meet};
