//! The options that several commands share.

mod common;
mod target;
mod values;

pub use common::Common;
pub use target::{ProbeArgs, TargetArgs};
pub use values::{dns_label, level};
