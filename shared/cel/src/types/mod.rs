//! The types that have a syntax of their own, read as an apiserver reads them and with its errors.

pub(crate) mod address;
pub(crate) mod duration;
mod quantity;
mod semver;
mod timestamp;
mod url;

pub use quantity::Quantity;
pub use semver::Semver;
pub use timestamp::Timestamp;
pub use url::Url;

/// Splits the digits off the start of `text`.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// Splits a `+` or `-` off the start of `text`, and says whether it was a `-`.
fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}
