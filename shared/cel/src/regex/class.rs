//! Go's `[...]`, in which `[`, `&&`, `--` and `~~` mean only themselves.

use super::cursor::{consumed, skip, take};
use super::escape::{self, NOTHING, literal};
use super::syntax_error::{Parsed, invalid};

const POSIX_CLASSES: &str =
    "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
const BAD_RANGE: &str = "invalid character class range";

/// Reads the class that `rest` starts with, and gives it in the engine's syntax, with its size.
pub(super) fn bracketed<'a>(rest: &mut &'a str) -> Parsed<'a, (String, usize)> {
    let whole = *rest;
    take(rest);
    let mut out = String::from(if skip(rest, "^") { "[^" } else { "[" });
    let mut size = 0;
    // A `]` at the start is a member.
    while size == 0 || !skip(rest, "]") {
        let (members, members_size) = match posix(rest)? {
            Some(class) => (format!("[{class}]"), 8),
            None => match escape::class(rest)? {
                Some(class) => class,
                None => (range(rest, whole)?, 8),
            },
        };
        out += &members;
        size += members_size;
    }
    Ok((out + "]", size))
}

fn posix<'a>(rest: &mut &'a str) -> Parsed<'a, Option<&'a str>> {
    let start = *rest;
    let Some((name, after)) = rest.strip_prefix("[:").and_then(|it| it.split_once(":]")) else {
        return Ok(None);
    };
    *rest = after;
    let name = name.strip_prefix('^').unwrap_or(name);
    if !POSIX_CLASSES.split(' ').any(|known| known == name) {
        return invalid(BAD_RANGE, consumed(start, rest));
    }
    Ok(Some(consumed(start, rest)))
}

/// Reads one character, or two with a `-` between them.
fn range<'a>(rest: &mut &'a str, whole: &'a str) -> Parsed<'a, String> {
    let start = *rest;
    let member = |rest: &mut &'a str| {
        if rest.starts_with('\\') {
            return escape::character(rest);
        }
        take(rest).map_or(invalid("missing closing ]", whole), |it| Ok(it.into()))
    };
    let low = member(rest)?;
    let is_range = rest.len() >= 2 && !rest.starts_with("-]") && skip(rest, "-");
    let high = if is_range { member(rest)? } else { low };
    if high < low {
        return invalid(BAD_RANGE, consumed(start, rest));
    }
    // Go takes surrogates, which no text holds.
    let low = if char::from_u32(low).is_some() { low } else { 0xE000 };
    let high = if char::from_u32(high).is_some() { high } else { 0xD7FF };
    Ok(if low > high { NOTHING.to_owned() } else { format!("{}-{}", literal(low), literal(high)) })
}
