//! `ravelin check`.

mod ci_reports;
mod custom_kinds;
mod exceptions;
mod failing;
mod files;
mod reports;
mod verdicts;
mod warn_only;
