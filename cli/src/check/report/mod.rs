//! What `check` found, and the formats in which it says so.

mod findings;
mod junit;
mod sarif;
mod text;

use std::io::{self, Write};

use crate::output;
pub use findings::{FailureLevel, Outcome, Problem, Report, Severity, Violation, Warned};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Junit,
}

impl Format {
    /// Each format is written a result at a time, since its text can be many times the report.
    pub fn write(self, report: &Report, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Text => text::write(report, out),
            Self::Json => output::write_json(out, report),
            Self::Sarif => output::write_json(out, &sarif::log(report)),
            Self::Junit => junit::write(report, out),
        }
    }
}
