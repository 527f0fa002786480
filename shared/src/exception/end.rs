//! When an exception ends, for those who watch over a configuration.

use std::time::SystemTime;

use super::expiry::Expiry;

/// The end of an exception that has `expires`, whichever family it belongs to.
#[derive(Clone, Debug)]
pub struct ExceptionEnd {
    pub(super) exception: String,
    pub(super) expiry: Expiry,
}

impl ExceptionEnd {
    /// Which exception of its section this is: `exceptions[INDEX] (EXCUSED: REASON)`.
    pub fn exception(&self) -> &str {
        &self.exception
    }

    /// The value of `expires`, as it was written.
    pub fn date(&self) -> &str {
        self.expiry.as_written()
    }

    /// Whether the exception excuses nothing any more.
    pub fn has_passed(&self, now: SystemTime) -> bool {
        self.expiry.has_passed(now)
    }

    /// Whether the end is within the notice period of 14 days, or has passed.
    pub fn needs_notice(&self, now: SystemTime) -> bool {
        self.expiry.needs_notice(now)
    }
}
