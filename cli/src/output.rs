//! Writes to the terminal. Text from a cluster or a file stays text there.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};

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
            if self.has_colour {
                self.text += &format!("{style}{}{style:#}", one_line(part));
            } else {
                self.text += &one_line(part);
            }
        }
        self.text.push('\n');
    }

    /// Moves the lines so far to `out`.
    pub fn drain_into(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.text.as_bytes())?;
        self.text.clear();
        Ok(())
    }
}

/// A line of the result, on standard output.
pub fn line(text: impl Display) -> io::Result<()> {
    raw(&(printable(text) + "\n"))
}

/// A result that is safe to show already, on standard output.
pub fn raw(text: &str) -> io::Result<()> {
    stream(|out| out.write_all(text.as_bytes()))
}

/// Like [`raw`], for a result that is too large to hold as text.
pub fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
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
pub fn write_json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(EscapedJson(&mut *out), value)?;
    out.write_all(b"\n")
}

/// The same, on standard output.
pub fn json(value: &impl serde::Serialize) -> io::Result<()> {
    stream(|out| write_json(out, value))
}

struct EscapedJson<'a>(&'a mut dyn Write);

impl Write for EscapedJson<'_> {
    /// serde_json writes whole characters, and has escaped those below the space.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|&byte| byte < 0x7f) {
            self.0.write_all(bytes)?;
        } else {
            self.0.write_all(one_line(&String::from_utf8_lossy(bytes)).as_bytes())?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Text that can neither steer a terminal nor pass for a line of its own.
pub fn one_line(text: &str) -> Cow<'_, str> {
    // Without an early exit, the compiler tests many bytes at once.
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'));
    if is_plain { text.into() } else { escape_as_json(text, steers).into() }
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
