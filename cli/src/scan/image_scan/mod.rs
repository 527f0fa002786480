//! The images that a cluster runs, as `image-policy` would judge them.

mod exceptions;
mod inventory;
mod report;
mod rows;

pub use exceptions::render as exceptions;
pub use inventory::Inventory;
pub use report::text;
pub use rows::{Row, ensure_looked_up, judge};
