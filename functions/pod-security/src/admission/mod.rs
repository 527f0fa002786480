//! The validating webhook.

mod decode;
mod error;
mod evaluation;
mod existing_pods;
mod lookup;
mod metrics;
mod namespaces;
mod pods;
mod request_kind;
mod webhook;
mod workloads;

pub use webhook::PodSecurity;
