//! Tells a cluster to call the endpoints, without ever locking it out.
//!
//! Each endpoint has one webhook configuration, named `ravelin-<endpoint>` and labelled as ours.
//! This crate names no family: it is handed the endpoints.

#![cfg(feature = "unstable")]

mod callers;
mod change;
mod error;
mod object;
mod overlap;
mod plan;
mod probe;
pub mod rbac;
mod register;
mod status;
mod store;
mod suspension;
mod target;
mod tokens;

pub use callers::{Caller, callers};
pub use change::Change;
pub use error::{CallError, Error};
pub use plan::Plan;
pub use probe::PROBE_NAMESPACE;
pub use register::{EMERGENCY_COMMAND, register, unregister};
pub use status::{Registered, RegisteredHook, status};
pub use store::Store;
pub use suspension::{resume, suspend};
pub use target::{Address, Target};
