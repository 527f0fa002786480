//! The dispatcher, in front of webhooks on this machine.

#![allow(clippy::unwrap_used, reason = "the helpers of tests")]

mod broken_hooks;
mod costly_conditions;
mod reviews;
mod unreadable_objects;
