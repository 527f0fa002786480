//! Durations as Go writes them, such as `1h30m`.

use super::number::{split_digits, split_sign};

pub(crate) const MILLISECOND: i64 = 1_000_000;
pub(crate) const SECOND: i64 = 1000 * MILLISECOND;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;

/// The nanoseconds of `text`.
pub(crate) fn parse(text: &str) -> Option<i64> {
    let (is_negative, mut rest) = split_sign(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0_i128;
    loop {
        let (whole, after) = split_digits(rest);
        let (fraction, after) = after.strip_prefix('.').map_or(("", after), split_digits);
        let unit_length = after.find(|it: char| it == '.' || it.is_ascii_digit());
        let unit;
        (unit, rest) = after.split_at(unit_length.unwrap_or(after.len()));
        let unit = match unit {
            _ if whole.is_empty() && fraction.is_empty() => return None,
            "ns" => 1,
            "us" | "µs" | "μs" => 1000,
            "ms" => MILLISECOND,
            "s" => SECOND,
            "m" => MINUTE,
            "h" => HOUR,
            _ => return None,
        };
        let number = |digits: &str| format!("0{digits}").parse::<u64>().ok().map(i128::from);
        let fraction = &fraction[..fraction.len().min(18)];
        let part = number(fraction)? * i128::from(unit) / 10_i128.pow(fraction.len() as u32);
        total = total.checked_add(number(whole)? * i128::from(unit) + part)?;
        if rest.is_empty() {
            return (if is_negative { -total } else { total }).try_into().ok();
        }
    }
}

/// What `string()` gives, which is always in seconds.
pub(crate) fn text(nanoseconds: i64) -> String {
    format!("{}s", (nanoseconds / SECOND) as f64 + (nanoseconds % SECOND) as f64 / 1e9)
}
