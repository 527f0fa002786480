//! Entries of a section's `exceptions`: where each applies, why, and until when.
//!
//! A family reads what an entry excuses, and keeps that in [`Exception::excused`].

mod end;
mod entry;
mod expiry;
mod tracker;

pub use end::ExceptionEnd;
pub use entry::{CommonKeys, Container, EntryPath, Exception, Mismatch};
pub use tracker::{Candidates, ExceptionTracker};
