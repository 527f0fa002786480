//! The types that have a syntax of their own, read as an apiserver reads them and with its errors.

pub(crate) mod address;
pub(crate) mod duration;
mod number;
mod quantity;
mod semver;
mod timestamp;
mod url;

pub use quantity::Quantity;
pub use semver::Semver;
pub use timestamp::Timestamp;
pub use url::Url;
