//! Tells a cluster to call the endpoints, without ever locking it out.
//!
//! Each endpoint has one webhook configuration, named `ravelin-<endpoint>` and labelled as ours.
//! This crate names no family: it is handed the endpoints.
//!
//! Every change can be repeated or cut short. A validator may refuse what its mutator would have
//! put right, so mutators are the first to be called and the last to go.

#![cfg(feature = "unstable")]

mod apply;
mod callers;
mod change;
mod coverage;
mod drift;
mod error;
mod latest;
mod object;
mod overlap;
mod patch;
mod plan;
mod prefilter;
mod probe;
pub mod rbac;
mod register;
mod route;
mod settings;
mod status;
mod store;
mod suspend;
mod suspension;
mod target;
mod tokens;
mod unregister;

pub use callers::{Caller, callers};
pub use change::{Change, Event};
pub use coverage::{Coverage, coverage};
pub use error::{CallError, Error};
pub use plan::Plan;
pub use probe::{PROBE_NAMESPACE, Passed};
pub use register::{register, undo};
pub use status::{Probe, Registered, RegisteredHook, Status, status};
pub use store::Store;
pub use suspend::{resume, suspend};
pub use suspension::Suspension;
pub use target::{Address, Target};
pub use unregister::{EMERGENCY_COMMAND, unregister};
