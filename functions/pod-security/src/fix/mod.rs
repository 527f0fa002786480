//! Fills in what `restricted` needs and a pod left unset.

mod fill;
mod webhook;

pub use webhook::PodSecurityFix;
