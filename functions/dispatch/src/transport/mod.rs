//! HTTPS to one downstream webhook. Nothing here knows what a review is.

mod error;
mod post;
mod service;
mod target;
mod tls;
mod token;
mod url;

pub(crate) use error::TransportError;
pub(crate) use post::{Body, Post};
pub(crate) use service::ServiceTarget;
pub(crate) use target::Target;
pub(crate) use tls::Trust;
pub(crate) use url::UrlTarget;
