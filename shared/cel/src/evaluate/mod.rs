//! Walks a compiled expression.

mod evaluation;
mod loops;
mod paths;

pub use evaluation::Evaluation;
