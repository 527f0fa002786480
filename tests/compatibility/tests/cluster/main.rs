//! The promises that take a real apiserver to check.

mod answers;
mod port_ledgers;
mod registrations;
mod support;
