//! Keeps users' text from being mistaken for the message, JSON or shell command around it.

use std::fmt::{self, Write};

use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

/// Displays text in double quotes, escaped as Go's `%q` does, which is how apiservers quote.
///
/// ```
/// assert_eq!(shared::quote::Quoted("a \"b\"\n").to_string(), r#""a \"b\"\n""#);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_char('"')?;
        for character in self.0.chars() {
            let code = u32::from(character);
            match character {
                '"' | '\\' => write!(out, "\\{character}"),
                '\x07' => out.write_str("\\a"),
                '\x08' => out.write_str("\\b"),
                '\x0c' => out.write_str("\\f"),
                '\n' => out.write_str("\\n"),
                '\r' => out.write_str("\\r"),
                '\t' => out.write_str("\\t"),
                '\x0b' => out.write_str("\\v"),
                _ if is_printable(character) => out.write_char(character),
                _ if character.is_ascii() => write!(out, "\\x{code:02x}"),
                _ if code <= 0xffff => write!(out, "\\u{code:04x}"),
                _ => write!(out, "\\U{code:08x}"),
            }?;
        }
        out.write_char('"')
    }
}

fn is_printable(character: char) -> bool {
    use GeneralCategoryGroup::{Other, Separator};
    // The first test spares nearly all text a search of Unicode's tables.
    matches!(character, ' '..='~')
        || !matches!(character.general_category_group(), Other | Separator)
}

/// Writes the characters that `is_chosen` picks, which must be below U+10000, as `\u001b`.
pub fn escape_as_json(text: &str, is_chosen: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_chosen(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Text as one word of a POSIX shell command.
pub fn shell_word(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-./:_".contains(&byte);
    if !text.is_empty() && text.bytes().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_as_go_does() {
        for (text, quoted) in [
            ("", r#""""#),
            ("\\\x07\x08\x0c\r\t\x0b", r#""\\\a\b\f\r\t\v""#),
            ("\0\x1b\x7f", r#""\x00\x1b\x7f""#),
            ("é 世 🙂 e\u{301}", "\"é 世 🙂 e\u{301}\""),
            ("\u{85}\u{a0}\u{ad}\u{2028}\u{e000}", r#""\u0085\u00a0\u00ad\u2028\ue000""#),
            ("\u{e0001}", r#""\U000e0001""#),
        ] {
            assert_eq!(Quoted(text).to_string(), quoted);
        }
    }
}
