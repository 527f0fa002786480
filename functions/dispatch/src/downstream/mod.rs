//! One call to one downstream webhook: the review that is sent, and the reply that comes back.

mod call;
mod error;
mod reply;
mod review;

pub(crate) use call::{Outcome, call};
pub(crate) use error::CallError;
pub(crate) use reply::Reply;
pub(crate) use review::{Objects, REVIEW_VERSIONS};
