//! The pod webhooks of fluent-pvc-operator, whose own controllers run unchanged.
//!
//! [`Mutator`] gives a pod a claim of its own and a log sidecar. [`Validator`] checks that both
//! survived the mutators that came after it.

mod api;
mod inject;
mod mutator;
mod name;
mod other_pods;
mod provision;
mod settings;
mod validator;

pub use mutator::Mutator;
pub use validator::Validator;
