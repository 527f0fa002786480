//! An apiserver's webhook dispatcher as two webhooks: one registration in front of many.
//!
//! [`DispatchValidate`] calls validating hooks in parallel, and [`DispatchMutate`] calls mutating
//! ones in turn. Both read ordinary webhook configuration objects, and derive their own
//! registration from them.

mod apply;
mod conditions;
mod config;
mod downstream;
mod endpoints;
mod entries;
mod hook;
mod hook_set;
mod metrics;
mod mutate;
mod proxy_calls;
mod results;
mod selection;
mod transport;
mod validate;

pub use mutate::DispatchMutate;
pub use validate::DispatchValidate;
