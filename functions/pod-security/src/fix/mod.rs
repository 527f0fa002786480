//! Fills in what `restricted` needs and a pod left unset.

mod fill;
mod request;
mod webhook;

pub(crate) use request::apply;
pub use webhook::PodSecurityFix;
