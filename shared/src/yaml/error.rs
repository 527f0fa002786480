//! What is wrong with a YAML text.

/// Why text could not be read. It quotes no value, because a line could hold a secret.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{line}: {problem}")]
#[non_exhaustive]
pub struct Error {
    /// Where, from 1.
    pub line: usize,
    /// What is wrong.
    pub problem: String,
}

impl Error {
    pub(super) fn new(line: usize, problem: impl Into<String>) -> Self {
        Self { line, problem: problem.into() }
    }
}
