//! HTTPS to one downstream webhook. Nothing here knows what a review is.

mod error;
mod target;
mod tls;
mod token;

pub(crate) use error::TransportError;
pub(crate) use target::{Body, Post, Target};
pub(crate) use tls::Trust;
