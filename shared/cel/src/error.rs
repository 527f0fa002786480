//! Why an expression cannot be compiled, or has no value.

use std::borrow::Cow;

/// An expression that cannot run.
#[derive(Debug, thiserror::Error)]
#[error("at {line}:{column}: {reason}")]
pub struct CompileError {
    /// The line within the expression, from 1.
    pub line: usize,
    /// The column within that line, from 1.
    pub column: usize,
    /// What is wrong there.
    pub reason: String,
}

/// The reason for which an expression that names `authorizer` is refused.
pub(crate) const NO_AUTHORIZER: &str =
    "authorizer is not supported: only an apiserver can answer it";

impl CompileError {
    /// Whether the expression names `authorizer`, and is valid up to there.
    pub fn needs_authorizer(&self) -> bool {
        self.reason == NO_AUTHORIZER
    }

    pub(crate) fn at(source: &str, offset: usize, reason: impl Into<String>) -> Self {
        let lines = source[..offset].split('\n');
        let column = lines.clone().next_back().unwrap_or_default().chars().count() + 1;
        Self { line: lines.count(), column, reason: reason.into() }
    }
}

/// Why an expression has no value, in an apiserver's words.
///
/// The text may quote parts of the object, so it is for the object's author and not for a log.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// An ordinary error, which `||`, `&&`, `all` and `exists` can absorb.
    #[error("{0}")]
    Failed(Cow<'static, str>),
    /// A function has no overload for its arguments. The evaluator adds their types to the text.
    #[error("no such overload")]
    Mismatch,
    /// The result depends on a [`Value::Unknown`](crate::Value::Unknown), which this names.
    #[error("{0} is not known")]
    Unknown(&'static str),
    /// The expression has spent all that one expression may.
    #[error("operation cancelled: actual cost limit exceeded")]
    TooCostly,
    /// The expressions of one evaluation have together spent its budget.
    #[error(
        "validation failed due to running out of cost budget, no further validation rules will be run"
    )]
    OutOfBudget,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// What most operators say of operands that they cannot combine.
pub(crate) const NO_OVERLOAD: Error = Error::Failed(Cow::Borrowed("no such overload"));
pub(crate) const OVERFLOW: Error = Error::Failed(Cow::Borrowed("integer overflow"));
pub(crate) const UNSIGNED_OVERFLOW: Error =
    Error::Failed(Cow::Borrowed("unsigned integer overflow"));

impl Error {
    /// Whether this ends the expression at once, so that nothing absorbs it.
    pub(crate) fn is_fatal(&self) -> bool {
        matches!(self, Self::TooCostly | Self::OutOfBudget)
    }

    /// The error as an apiserver reports it for the expression with the text `source`.
    pub fn in_expression(&self, source: &str) -> String {
        match self {
            Self::OutOfBudget => self.to_string(),
            _ => format!("expression '{source}' resulted in error: {self}"),
        }
    }
}

impl From<String> for Error {
    fn from(text: String) -> Self {
        Self::Failed(text.into())
    }
}

impl From<&'static str> for Error {
    fn from(text: &'static str) -> Self {
        Self::Failed(text.into())
    }
}
