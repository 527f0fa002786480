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

pub fn report(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    output::note(format_args!("error: {error:#}"));
    let is_usage = error.is::<Usage>()
        || error.is::<ConfigError>()
        || matches!(
            error.downcast_ref(),
            Some(registration::Error::Configuration(_) | registration::Error::PathToken { .. })
        );
    ExitCode::from(if is_usage { 2 } else { 1 })
}
