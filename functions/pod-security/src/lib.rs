//! The Pod Security Standards, as upstream's webhook applies them, word for word.
//!
//! [`PodSecurity`] validates, and [`PodSecurityFix`] fills in what a pod left unset.
//!
//! The hidden items are for `ravelin check` and `ravelin scan`, and any release may change them.
//! `checks` is pure: a pod and a policy in, violations out. `Settings` and its `Evaluator` apply
//! floors and exceptions, for the webhook and the command line alike.

mod admission;
mod bounded;
mod builtin;
#[doc(hidden)]
pub mod checks;
mod evaluator;
mod exception;
mod fix;
mod labels;
#[doc(hidden)]
pub mod pod;
#[doc(hidden)]
pub mod policy;
mod settings;

pub use admission::PodSecurity;
#[doc(hidden)]
pub use builtin::OverruledExceptions;
#[doc(hidden)]
pub use evaluator::{Evaluator, Refusal};
#[doc(hidden)]
pub use exception::ExcusedCheck;
pub use fix::PodSecurityFix;
#[doc(hidden)]
pub use labels::{Modes, label_faults};
#[doc(hidden)]
pub use settings::Settings;
