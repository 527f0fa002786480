//! Prints each change to a cluster's registrations as it is made.

use anyhow::bail;
use registration::{Error, Event};

use crate::output;

/// The changes of one command to one cluster.
#[derive(Default)]
pub struct Changes {
    prefix: String,
    is_any_printed: bool,
    has_effect: bool,
}

impl Changes {
    /// For a command that works on several clusters, so that each line names its own.
    pub fn of_cluster(name: &str) -> Self {
        Self { prefix: format!("{name}: "), ..Self::default() }
    }

    pub fn print(&mut self, event: Event) {
        let prefix = &self.prefix;
        match event {
            Event::Warning(warning) => output::note(format_args!("{prefix}warning: {warning}")),
            Event::Change(change) => {
                self.is_any_printed = true;
                self.has_effect |= change.has_effect();
                // A full disk is no reason to leave a cluster half changed.
                let line = format!("{prefix}{change}");
                output::line(&line).unwrap_or_else(|_| output::note(&line));
            }
        }
    }

    /// The result of the work, with the way on after a failure midway.
    pub fn conclude(self, result: Result<(), Error>) -> anyhow::Result<()> {
        match result {
            Ok(()) if !self.is_any_printed => {
                output::note(format_args!("{}nothing is registered", self.prefix));
                Ok(())
            }
            Err(error) if self.has_effect => {
                bail!("{error}\nThe changes above were made. Run the command again to finish")
            }
            result => Ok(result?),
        }
    }
}
