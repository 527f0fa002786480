//! The options that several commands share.

mod common;
mod scope;
mod target;
mod values;

pub use common::Common;
pub use scope::{Scope, client_among};
pub use target::{ProbeArgs, TargetArgs};
pub use values::{dns_label, level};
