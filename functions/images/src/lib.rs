//! Container images: allowed repositories, digests in place of tags, signatures and ECR findings.
//!
//! [`ImagePin`] turns tags into digests, and [`ImagePolicy`] judges those digests. They share no
//! state, so the second trusts nothing that the first did.
//!
//! The `unstable` feature is for `ravelin check`, `ravelin scan` and the fuzzer, and any release may
//! change it.

#![cfg_attr(not(feature = "unstable"), allow(dead_code, reason = "other crates use them"))]

mod cache;
mod checker;
mod ecr;
mod endpoints;
mod error;
mod facts;
mod judgement;
mod limits;
mod pod;
mod reference;
mod registry;
mod settings;
mod signature;

pub use endpoints::{ImagePin, ImagePolicy};
#[cfg(feature = "unstable")]
pub use {
    checker::{Checker, Lookups},
    judgement::{Check, Judgement, Unjudged, Violation},
    pod::{ImageUse, Pod},
    reference::{InvalidReference, Reference},
    registry::{Challenge, Host},
};
