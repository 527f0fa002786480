//! `ravelin check`.

mod exceptions;
mod files;
mod reports;
mod verdicts;
mod warn_only;
