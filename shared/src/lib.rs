//! What every Ravelin endpoint stands on, and what a webhook of your own is written with.
//!
//! An endpoint is one implementation of [`Webhook`], with a `main` that calls [`lambda::run`].
//! Limits, the caller check, the deadline, the panic guard, logs and metrics come with that.
//!
//! | To | Use |
//! |---|---|
//! | Read settings | [`config::Section`] |
//! | Name requests and rights | [`description::Description`], [`description::Hook`] |
//! | Read the object | [`Request`], through a [`view!`] |
//! | Read or write the cluster | [`Context`], with a [`cluster::Resource`] |
//! | Allow or deny | [`Verdict`], [`Status`] |
//! | Change the object | [`patch::Draft`] and [`patch::Edit`], which give a [`Mutation`] |
//!
//! # Stability
//!
//! What these pages show is the supported API, and later releases keep it working. Take the
//! Kubernetes types from [`description`], so that your crate follows this one's `k8s-openapi`.
//!
//! The `unstable` feature adds what Ravelin's other crates need. They depend on this one at an exact
//! version, and any release may change it.

#![cfg_attr(
    not(feature = "unstable"),
    allow(dead_code, unused_imports, reason = "other crates use them")
)]

// Lets `view!` name this crate the same way inside and outside it.
extern crate self as shared;

/// Re-exports items for this crate, and with the `unstable` feature for others too.
macro_rules! unstable_use {
    ($($items:tt)+) => {
        #[cfg(feature = "unstable")]
        pub use $($items)+;
        #[cfg(not(feature = "unstable"))]
        pub(crate) use $($items)+;
    };
}

pub mod cluster;
pub mod config;
mod context;
pub mod description;
mod endpoint;
mod failure;
mod finding;
mod instances;
pub mod lambda;
#[doc(hidden)]
pub mod macro_support;
pub mod patch;
pub mod review;
mod verdict;
pub mod view;
mod webhook;

// Public only with the feature. A macro would hide these modules from rustfmt.
#[cfg(feature = "unstable")]
pub mod authorities;
#[cfg(not(feature = "unstable"))]
mod authorities;
#[cfg(feature = "unstable")]
pub mod callers;
#[cfg(not(feature = "unstable"))]
mod callers;
#[cfg(feature = "unstable")]
pub mod causes;
#[cfg(not(feature = "unstable"))]
mod causes;
#[cfg(feature = "unstable")]
pub mod env;
#[cfg(not(feature = "unstable"))]
mod env;
#[cfg(feature = "unstable")]
pub mod file;
#[cfg(not(feature = "unstable"))]
mod file;
#[cfg(feature = "unstable")]
pub mod https;
#[cfg(not(feature = "unstable"))]
mod https;
#[cfg(feature = "unstable")]
pub mod log;
#[cfg(not(feature = "unstable"))]
mod log;
#[cfg(feature = "unstable")]
pub mod matching;
#[cfg(not(feature = "unstable"))]
mod matching;
#[cfg(feature = "unstable")]
pub mod metrics;
#[cfg(not(feature = "unstable"))]
mod metrics;
#[cfg(feature = "unstable")]
pub mod names;
#[cfg(not(feature = "unstable"))]
mod names;
#[cfg(feature = "unstable")]
pub mod pipeline;
#[cfg(not(feature = "unstable"))]
mod pipeline;
#[cfg(feature = "unstable")]
pub mod probe;
#[cfg(not(feature = "unstable"))]
mod probe;
#[cfg(feature = "unstable")]
pub mod quote;
#[cfg(not(feature = "unstable"))]
mod quote;
#[cfg(feature = "unstable")]
pub mod selector;
#[cfg(not(feature = "unstable"))]
mod selector;
#[cfg(feature = "unstable")]
pub mod tls;
#[cfg(not(feature = "unstable"))]
mod tls;
#[cfg(feature = "unstable")]
pub mod work;
#[cfg(not(feature = "unstable"))]
mod work;
#[cfg(feature = "unstable")]
pub mod yaml;
#[cfg(not(feature = "unstable"))]
mod yaml;

// Used by the families and commands alone.
#[cfg(feature = "unstable")]
pub mod defaults;
#[cfg(feature = "unstable")]
pub mod exception;
#[cfg(feature = "unstable")]
pub mod pattern;
#[cfg(feature = "unstable")]
pub mod pool;
#[cfg(feature = "unstable")]
pub mod quantity;
#[cfg(feature = "unstable")]
pub mod workload;

pub use context::Context;
pub use failure::Failure;
pub use patch::Mutation;
pub use review::{Request, Status};
pub use verdict::Verdict;
pub use webhook::{Answer, Webhook};
unstable_use!(endpoint::{Endpoint, Instance});
unstable_use!(finding::Finding);
unstable_use!(instances::Instances);
