//! Says on standard error how far a scan has come.

use std::io::{IsTerminal, Write, stderr};

use crate::output::one_line;

/// One line that counts up on a terminal, and a line now and then in a log.
pub struct Progress<'a> {
    what: &'a str,
    read: usize,
    is_terminal: bool,
    is_shown: bool,
}

impl<'a> Progress<'a> {
    /// Several clusters at once would write over each other's lines, so theirs are not shown.
    pub fn new(what: &'a str, is_shown: bool) -> Self {
        Self { what, read: 0, is_terminal: stderr().is_terminal(), is_shown }
    }

    pub fn step(&mut self) {
        self.read += 1;
        if self.read.is_multiple_of(if self.is_terminal { 50 } else { 5000 }) {
            self.show(if self.is_terminal { "\r" } else { " so far\n" });
        }
    }

    fn show(&self, end: &str) {
        if self.is_shown {
            // A scan is no worse for a progress line that cannot be written.
            let _ = write!(stderr(), "{} read: {}{end}", one_line(self.what), self.read);
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if self.read > 0 {
            self.show("\n");
        }
    }
}
