//! What is wrong with one field of a webhook configuration.

use std::fmt::Display;

/// A mistake that becomes a `ConfigError` once its file and line are looked up.
pub(super) struct InvalidField {
    /// The field's path, such as `rules[0].scope`.
    pub(super) field: String,
    pub(super) problem: String,
}

impl InvalidField {
    pub(super) fn new(field: &str, problem: impl Display) -> Self {
        Self { field: field.to_owned(), problem: problem.to_string() }
    }

    /// The same mistake, with its path starting at `parent`.
    pub(super) fn within(self, parent: &str) -> Self {
        Self { field: format!("{parent}.{}", self.field).trim_end_matches('.').to_owned(), ..self }
    }
}

pub(super) fn require(holds: bool, field: &str, problem: &str) -> Result<(), InvalidField> {
    if holds { Ok(()) } else { Err(InvalidField::new(field, problem)) }
}
