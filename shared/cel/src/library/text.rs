//! Values as Go prints them.

use crate::error::{Error, Result};
use crate::types::duration;
use crate::value::Value;

/// What `string()` gives for one of CEL's own scalars.
pub(super) fn scalar_text(value: &Value) -> Result<String> {
    Ok(match value {
        Value::String(text) => text.to_string(),
        Value::Bool(holds) => holds.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Uint(number) => number.to_string(),
        Value::Double(number) => double_text(*number),
        Value::Bytes(bytes) => str::from_utf8(bytes)
            .map_err(|_| "invalid UTF-8 in bytes, cannot convert to string")?
            .to_owned(),
        Value::Duration(nanoseconds) => duration::text(*nanoseconds),
        Value::Timestamp(time) => time.to_string(),
        _ => return Err(Error::Mismatch),
    })
}

/// A value within an error's text. Anything but a scalar is shown by its type.
pub(crate) fn plain_text(value: &Value) -> String {
    scalar_text(value).unwrap_or_else(|_| value.type_name().to_owned())
}

/// The shortest digits that read back the same, with an exponent from a million up.
pub(super) fn double_text(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "+Inf" } else { "-Inf" }.to_owned();
    }
    match split_exponent(&format!("{number:e}")) {
        (_, -4..6) => number.to_string(),
        (digits, exponent) => format!("{digits}e{exponent:+03}"),
    }
}

/// The two parts of what `{:e}` printed.
pub(super) fn split_exponent(text: &str) -> (&str, i32) {
    let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
    (digits, exponent.parse().unwrap_or(0))
}
