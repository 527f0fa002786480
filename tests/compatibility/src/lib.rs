//! The released library interface, and what the compatibility tests share. See `README.md`.

#![allow(deprecated, reason = "a released name must compile, even once it has a successor")]

pub mod fixtures;
pub mod interface;
pub mod recording;
