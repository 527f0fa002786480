//! Resolves the names of a parsed expression, and refuses what could never run.

mod calls;
mod compiler;
mod macros;
mod paths;

pub use compiler::Scope;
