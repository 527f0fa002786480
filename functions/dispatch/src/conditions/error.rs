//! Why a condition cannot be compiled or evaluated.

use std::fmt;

use cel::{ExecutionError, ParseErrors};

use super::supported::Unsupported;

#[derive(Debug, thiserror::Error)]
pub(crate) enum CompileError {
    #[error("is not valid CEL{}", first_syntax_error(.0))]
    Syntax(#[from] ParseErrors),
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
}

/// The errors of a hook's conditions, displayed as an apiserver lists them. Never empty.
#[derive(Debug)]
pub(crate) struct ConditionErrors(pub(super) Vec<ConditionError>);

#[derive(Debug, thiserror::Error)]
#[error("expression '{expression}' resulted in error: {source}")]
pub(super) struct ConditionError {
    pub(super) expression: String,
    pub(super) source: EvaluationError,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum EvaluationError {
    #[error("the result is not a bool")]
    NotBool,
    #[error("{}", describe(.0))]
    Execution(#[from] ExecutionError),
    #[error("the evaluation panicked")]
    Panicked,
    #[error("operation cancelled: actual cost limit exceeded")]
    TooCostly,
}

impl fmt::Display for ConditionErrors {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let errors: Vec<_> = self.0.iter().map(ToString::to_string).collect();
        match errors.as_slice() {
            [only] => out.write_str(only),
            several => write!(out, "[{}]", several.join(", ")),
        }
    }
}

impl std::error::Error for ConditionErrors {}

fn first_syntax_error(errors: &ParseErrors) -> String {
    let first = errors.errors.first();
    first.map(|it| format!(" at {}:{}: {}", it.pos.0, it.pos.1, it.msg)).unwrap_or_default()
}

/// Most of the library's messages print their operands, which are parts of the objects.
fn describe(error: &ExecutionError) -> String {
    match error {
        ExecutionError::NoSuchKey(key) => format!("no such key: {key}"),
        ExecutionError::NoSuchOverload(overload) => overload.to_string(),
        ExecutionError::IndexOutOfBounds(_) => "index out of bounds".to_owned(),
        ExecutionError::DivisionByZero(_) => "division by zero".to_owned(),
        ExecutionError::RemainderByZero(_) => "modulus by zero".to_owned(),
        ExecutionError::Overflow(..) => "overflow".to_owned(),
        ExecutionError::FunctionError { function, .. } => format!("{function} failed"),
        _ => "no such overload".to_owned(),
    }
}
