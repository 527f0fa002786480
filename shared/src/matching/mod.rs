//! Whether a request is matched by rules and selectors, as an apiserver decides it.

mod labels;
mod rules;

pub use labels::{RequestLabels, needs_namespace_lookup};
pub use rules::{resource_parts, rule_matches, rule_matches_in_any_version, rules_meet};
