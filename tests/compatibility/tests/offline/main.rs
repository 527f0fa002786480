//! The promises that need no cluster to check.

#![allow(deprecated, reason = "a released name must compile, even once it has a successor")]

mod command_line;
mod configuration;
mod functions;
mod library;
mod onboard;
mod recording;
mod reports;
mod routes;
mod template;
