//! What a backslash means in Go: one character, or a class of them.

use super::cursor::{consumed, skip, take};
use super::syntax_error::{Parsed, invalid};

/// A class that no character is in.
pub(super) const NOTHING: &str = r"[^\x00-\x{10FFFF}]";
/// About how many states a Unicode class takes, where a character takes one.
const UNICODE_CLASS_SIZE: usize = 1500;

/// A code point in the engine's syntax, with no meaning but itself. It must not be a surrogate.
pub(super) fn literal(code: u32) -> String {
    match char::from_u32(code) {
        Some(plain) if plain.is_ascii_alphanumeric() => plain.into(),
        _ => format!(r"\x{{{code:X}}}"),
    }
}

/// Reads the escape of one character, such as `\n`, `\x41` or `\.`, from the start of `rest`.
pub(super) fn character<'a>(rest: &mut &'a str) -> Parsed<'a, u32> {
    let start = *rest;
    take(rest);
    let is_octal = |it: char| it.is_digit(8);
    let code = match take(rest) {
        None => return invalid("trailing backslash at end of expression", ""),
        // A single digit would be a back reference.
        Some(first @ '0'..='7') if first == '0' || rest.starts_with(is_octal) => {
            let more = rest.chars().take(2).take_while(|it| is_octal(*it)).count();
            *rest = &rest[more..];
            u32::from_str_radix(&consumed(start, rest)[1..], 8).ok()
        }
        Some('x') => hexadecimal(rest),
        Some(letter) if letter.is_ascii_alphanumeric() => {
            "abtnvfr".find(letter).filter(|_| letter != 'b').map(|index| 7 + index as u32)
        }
        Some(other) => other.is_ascii().then_some(other.into()),
    };
    code.map_or_else(|| invalid("invalid escape sequence", consumed(start, rest)), Ok)
}

fn hexadecimal(rest: &mut &str) -> Option<u32> {
    if !skip(rest, "{") {
        let (high, low) = (take(rest)?, take(rest)?);
        return Some(high.to_digit(16)? * 16 + low.to_digit(16)?);
    }
    let mut code = None;
    loop {
        match take(rest)? {
            '}' => return code,
            digit => {
                let longer = code.unwrap_or(0) * 16 + digit.to_digit(16)?;
                code = Some((longer <= char::MAX.into()).then_some(longer)?);
            }
        }
    }
}

/// Reads the escape of a class, such as `\w` or `\pL`, and gives it with its size. `None` if `rest`
/// starts with something else.
pub(super) fn class<'a>(rest: &mut &'a str) -> Parsed<'a, Option<(String, usize)>> {
    let start = *rest;
    let Some(letter) = rest.strip_prefix('\\').and_then(|it| it.chars().next()) else {
        return Ok(None);
    };
    // Go's are ASCII, and its `\s` has no vertical tab.
    let members = match letter.to_ascii_lowercase() {
        'd' => Some("0-9"),
        's' => Some(r"\t\n\f\r\x20"),
        'w' => Some("0-9A-Za-z_"),
        'p' => None,
        _ => return Ok(None),
    };
    *rest = &rest[2..];
    let bracketed =
        |is_negated, members: &str| format!("[{}{members}]", if is_negated { "^" } else { "" });
    if let Some(members) = members {
        return Ok(Some((bracketed(letter.is_uppercase(), members), 8)));
    }
    let mut name = if skip(rest, "{") {
        let Some((name, after)) = rest.split_once('}') else {
            return invalid("invalid character class range", start);
        };
        *rest = after;
        name
    } else {
        let before = *rest;
        take(rest);
        consumed(before, rest)
    };
    let is_negated = skip(&mut name, "^") != letter.is_uppercase();
    match unicode_members(name) {
        Some(members) => Ok(Some((bracketed(is_negated, &members), UNICODE_CLASS_SIZE))),
        None => invalid("invalid character class range", consumed(start, rest)),
    }
}

/// Go knows general categories and scripts, and no other property.
fn unicode_members(name: &str) -> Option<String> {
    if !name.chars().all(|it| it.is_ascii_alphabetic() || "_- ".contains(it)) {
        return None;
    }
    if name == "Cs" {
        return Some(NOTHING.to_owned());
    }
    let candidates = ["gc", "sc"].into_iter().map(|property| format!(r"\p{{{property}={name}}}"));
    candidates.into_iter().find(|class| regex_syntax::parse(class).is_ok())
}
