//! What is wrong with one field of a Kubernetes object that a setting names.

use std::fmt::Display;

/// A mistake that becomes a `ConfigError` once its file and line are looked up.
pub struct InvalidField {
    /// The field's path, such as `rules[0].scope`.
    pub field: String,
    /// What is wrong with it.
    pub problem: String,
}

impl InvalidField {
    /// A mistake at the path `field`.
    pub fn new(field: &str, problem: impl Display) -> Self {
        Self { field: field.to_owned(), problem: problem.to_string() }
    }

    /// The same mistake, with its path starting at `parent`.
    #[must_use]
    pub fn within(self, parent: &str) -> Self {
        Self { field: format!("{parent}.{}", self.field), ..self }
    }
}

/// A mistake in `field`, unless `holds`.
pub fn require(holds: bool, field: &str, problem: &str) -> Result<(), InvalidField> {
    if holds { Ok(()) } else { Err(InvalidField::new(field, problem)) }
}
