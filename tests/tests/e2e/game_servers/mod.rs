//! The game server webhooks. The tests make the writes of the controllers and the kubelet.

#![allow(clippy::unwrap_used, reason = "a helper fails its test as well as the test itself")]

mod allocation;
mod bad_input;
mod clouds;
mod conformance;
mod fixture;
mod flow;
mod forgery;
mod lifecycles;
mod load_balancers;
mod missing_crds;
mod registration;
mod sets;
mod transcripts;
