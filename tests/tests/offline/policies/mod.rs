//! The `policies` section, with no cluster.

mod check;
mod loading;
mod reviews;
