//! `ravelin check`.

mod files;
mod reports;
mod verdicts;
mod warn_only;
