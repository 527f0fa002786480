//! The two webhooks.

mod hooks;
mod permissions;
mod pin;
mod policy;
mod request;
mod verdict;

pub use pin::ImagePin;
pub use policy::ImagePolicy;
