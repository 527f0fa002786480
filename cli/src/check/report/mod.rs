//! What `check` found, and the formats in which it says so.

mod findings;
mod junit;
mod sarif;
mod text;

use crate::output;
pub use findings::{Outcome, Problem, Report, Severity, Violation};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Junit,
}

impl Format {
    pub fn render(self, report: &Report) -> String {
        match self {
            Self::Text => text::render(report),
            Self::Json => output::json(report),
            Self::Sarif => output::json(&sarif::log(report)),
            Self::Junit => junit::render(report),
        }
    }
}
