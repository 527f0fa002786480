//! AdmissionReview, `v1` and `v1beta1`.
//!
//! kube's types for this are not used: they lose the uid of a request whose object does not parse,
//! drop unknown fields, and write patches as arrays of numbers.

#[cfg(feature = "unstable")]
mod attributes;
mod incoming;
mod one_pass;
mod request;
mod status;

#[cfg(feature = "unstable")]
pub use attributes::Attributes;
pub(crate) use incoming::Incoming;
pub(crate) use one_pass::parse;
pub use request::{GroupVersionKind, GroupVersionResource, Operation, Request, UserInfo};
pub(crate) use status::OnWire;
pub use status::Status;
unstable_use!(one_pass::{ObjectView, OnePass});
