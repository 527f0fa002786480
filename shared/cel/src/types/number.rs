//! The parts of a written number.

/// Splits the digits off the start of `text`.
pub(super) fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// Splits a `+` or `-` off the start of `text`, and says whether it was a `-`.
pub(super) fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}
