//! Writes to the terminal. Text from a cluster or a file stays text there.

use std::fmt::Display;
use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use serde_json::Value;
use shared::quote::escape_as_json;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// A report for standard output, in colour if that is a terminal and `NO_COLOR` is not set.
pub struct Page {
    pub text: String,
    has_colour: bool,
}

impl Page {
    pub fn new() -> Self {
        Self {
            text: String::new(),
            has_colour: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
        }
    }

    pub fn line(&mut self, parts: &[(Style, &str)]) {
        for &(style, part) in parts {
            let style = if self.has_colour { style } else { PLAIN };
            self.text += &format!("{style}{}{style:#}", one_line(part));
        }
        self.text.push('\n');
    }
}

/// A line of the result, on standard output.
pub fn line(text: impl Display) -> io::Result<()> {
    raw(&(printable(text) + "\n"))
}

/// A result that is safe to show already, on standard output.
pub fn raw(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        // As in `ravelin rbac | head`.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// A line beside the result, on standard error.
pub fn note(text: impl Display) {
    // There is nowhere left to report a failure of this.
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

pub fn manifests(objects: &[Value]) -> anyhow::Result<()> {
    Ok(raw(&yaml(objects)?)?)
}

/// Manifests, as YAML documents in which every control character is escaped.
pub fn yaml(objects: &[Value]) -> anyhow::Result<String> {
    let document = |object| {
        // A block scalar has no escapes, and would hold a tab as it is.
        let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
        Ok(format!("---\n{}", serde_saphyr::to_string_with_options(object, options)?))
    };
    objects.iter().map(document).collect()
}

/// `1 pod`, `2 pods`.
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Indented JSON, in which nothing that would steer a terminal is left unescaped.
pub fn json(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(value).expect("a report's keys are text");
    escape_as_json(&text, |character| character != '\n' && steers(character)) + "\n"
}

/// Text that can neither steer a terminal nor pass for a line of its own.
pub fn one_line(text: &str) -> String {
    escape_as_json(text, steers)
}

/// Control characters, those that break or reorder a line, and the two that XML forbids.
fn steers(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

fn printable(text: impl Display) -> String {
    text.to_string()
        .replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}
