//! From an error to a message and an exit status.

use std::fmt::Display;
use std::process::ExitCode;

use shared::config::ConfigError;

use crate::output;

/// Something wrong with the command line or with a file that it names.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

pub fn usage(problem: impl Display) -> anyhow::Error {
    Usage(format!("{problem:#}")).into()
}

/// What was left undone when a signal ended the command.
#[derive(Debug, thiserror::Error)]
#[error("{cause:#}")]
struct Interrupted {
    status: u8,
    cause: anyhow::Error,
}

pub fn interrupted(status: u8, cause: anyhow::Error) -> anyhow::Error {
    Interrupted { status, cause }.into()
}

pub fn report(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    output::note(format_args!("error: {error:#}"));
    if let Some(Interrupted { status, .. }) = error.downcast_ref() {
        return ExitCode::from(*status);
    }
    let is_usage = error.is::<Usage>()
        || error.is::<ConfigError>()
        || matches!(
            error.downcast_ref(),
            Some(registration::Error::Configuration(_) | registration::Error::PathToken { .. })
        );
    ExitCode::from(if is_usage { 2 } else { 1 })
}
