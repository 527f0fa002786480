//! The Pod Security Standards, as upstream's webhook applies them, word for word.
//!
//! [`PodSecurity`] validates, and [`PodSecurityFix`] fills in what a pod left unset.
//!
//! The `unstable` feature is for `ravelin check` and `ravelin scan`, and any release may change it.
//! `checks` is pure: a pod and a policy in, violations out. `Settings` and its `Evaluator` apply
//! floors and exceptions, for the webhook and the command line alike.

#![cfg_attr(
    not(feature = "unstable"),
    allow(dead_code, unused_imports, reason = "other crates use them")
)]

mod admission;
mod bounded;
mod builtin;
mod cel;
#[cfg(feature = "unstable")]
pub mod checks;
#[cfg(not(feature = "unstable"))]
mod checks;
mod evaluator;
mod exception;
mod fix;
mod labels;
mod near_miss;
#[cfg(feature = "unstable")]
pub mod pod;
#[cfg(not(feature = "unstable"))]
mod pod;
#[cfg(feature = "unstable")]
pub mod policy;
#[cfg(not(feature = "unstable"))]
mod policy;
mod prefilter;
mod settings;

pub use admission::PodSecurity;
pub use fix::PodSecurityFix;
#[cfg(feature = "unstable")]
pub use {
    builtin::OverruledExceptions,
    evaluator::{Evaluator, Refusal},
    exception::ExcusedChecks,
    labels::{Modes, label_faults},
    settings::Settings,
};
