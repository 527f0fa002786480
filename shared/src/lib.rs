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
//! Items marked `#[doc(hidden)]` are public only for Ravelin's other crates, which depend on this
//! one at an exact version. Any release may change them.

// Lets `view!` name this crate the same way inside and outside it.
extern crate self as shared;

pub mod cluster;
pub mod config;
mod context;
pub mod description;
mod endpoint;
pub mod lambda;
pub mod patch;
pub mod review;
mod verdict;
pub mod view;
mod webhook;

#[doc(hidden)]
pub mod callers;
#[doc(hidden)]
pub mod env;
#[doc(hidden)]
pub mod exception;
#[doc(hidden)]
pub mod https;
#[doc(hidden)]
pub mod log;
#[doc(hidden)]
pub mod matching;
#[doc(hidden)]
pub mod metrics;
#[doc(hidden)]
pub mod pattern;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod probe;
#[doc(hidden)]
pub mod selector;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod tls;
#[doc(hidden)]
pub mod workload;
#[doc(hidden)]
pub mod yaml;

pub use context::Context;
#[doc(hidden)]
pub use endpoint::{Endpoint, Instance};
pub use patch::Mutation;
pub use review::{Request, Status};
pub use verdict::{Failure, Verdict};
pub use webhook::{Answer, Webhook};
