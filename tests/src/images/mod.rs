//! A real registry, filled by crane and cosign, with moto for ECR's API.

mod cosign;
pub mod ecr;
mod front;
mod registry;

pub use cosign::{Format, Key};
pub use front::{Answer, Call, Front};
pub use registry::{Image, Registry};

use std::process::Command;

use crate::programs;

/// crane or cosign. Go uses no proxy for loopback, so the dead one stops every other connection.
pub fn client(name: &str) -> Command {
    let mut command = programs::command(programs::tool(name));
    let dead = "http://127.0.0.1:0";
    command.envs([("HTTPS_PROXY", dead), ("HTTP_PROXY", dead), ("COSIGN_PASSWORD", "")]);
    command
}
