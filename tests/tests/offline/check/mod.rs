//! `ravelin check`.

mod files;
mod reports;
mod verdicts;
