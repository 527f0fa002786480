//! YAML and JSON, read as kubectl reads them, with the line of everything.
//!
//! ```
//! let documents: Vec<_> = shared::yaml::documents("# note\nhostPID: yes\nmode: 0644").collect();
//! let root = &documents[0].as_ref().unwrap().root;
//! assert_eq!(root.to_value(), serde_json::json!({"hostPID": true, "mode": 420}));
//! assert_eq!(root.get("mode").unwrap().line(), 3);
//! ```

mod build;
mod error;
mod node;
mod scalar;

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use serde::de::IgnoredAny;

use crate::quote::escape_as_json;
use build::MAX_COPIES;
pub use error::Error;
pub use node::{Document, Node};

/// The documents of a file. One that cannot be read does not hide those after it.
pub fn documents(text: &str) -> impl Iterator<Item = Result<Document, Error>> {
    parts(text).flat_map(|part| part.documents())
}

/// A piece of a file that can be parsed by itself, and so on any thread.
#[derive(Debug)]
pub struct Part<'a> {
    text: &'a str,
    lines_before: usize,
    /// How many values the aliases of the whole file may still copy.
    copies_left: Arc<AtomicUsize>,
}

/// Cuts a file between its documents.
pub fn parts(text: &str) -> impl Iterator<Item = Part<'_>> {
    let (mut lines, copies_left) = (0, Arc::new(AtomicUsize::new(MAX_COPIES)));
    yaml_parts(text).into_iter().flat_map(json_parts).map(move |text| {
        let lines_before = lines;
        lines += text.bytes().filter(|&byte| byte == b'\n').count();
        Part { text, lines_before, copies_left: Arc::clone(&copies_left) }
    })
}

impl Part<'_> {
    /// Its documents, up to the first that cannot be read.
    pub fn documents(&self) -> Vec<Result<Document, Error>> {
        let (Self { text, lines_before, copies_left }, mut documents) = (self, Vec::new());
        let outcome = unambiguous(text, *lines_before)
            .and_then(|yaml| build::documents(&yaml, *lines_before, copies_left, &mut documents));
        let error = outcome.err().map(|error| blame_template(error, text, *lines_before));
        documents.into_iter().map(Ok).chain(error.map(Err)).collect()
    }
}

/// Cuts at each `---` before any parsing, as kubectl does, so no anchor outlives its document.
fn yaml_parts(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        let rest = line.trim_start_matches('\u{feff}').strip_prefix("---");
        let is_separator = |rest: &&str| rest.chars().next().is_none_or(|c| " \t\r\n#".contains(c));
        if let Some(rest) = rest.filter(is_separator) {
            parts.push(&text[start..at]);
            start = at + line.len() - rest.len();
        }
        at += line.len();
    }
    parts.push(&text[start..]);
    parts.into_iter().map(|part| part.trim_start_matches('\u{feff}')).collect()
}

/// Cuts between JSON objects that follow one another, as `jq` writes them.
fn json_parts(text: &str) -> Vec<&str> {
    let (mut parts, mut rest) = (Vec::new(), text);
    while rest.trim_start().starts_with('{') {
        let mut objects = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let Some(Ok(_)) = objects.next() else { break };
        let (object, after) = rest.split_at(objects.byte_offset());
        if !after.trim_start().starts_with('{') {
            break;
        }
        parts.push(object);
        rest = after;
    }
    parts.push(rest);
    parts
}

/// YAML that kubectl, the parser and an editor all read alike.
fn unambiguous(text: &str, lines_before: usize) -> Result<Cow<'_, str>, Error> {
    if text.is_ascii() && !text.contains('\r') && !text.contains('\u{7f}') {
        return Ok(text.into());
    }
    // JSON is YAML, but for a few characters that only JSON allows unescaped in a string.
    if serde_json::from_str::<IgnoredAny>(text).is_ok() {
        let needs_escape = |it| matches!(it, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}');
        // There a carriage return is white space, and no line.
        return Ok(escape_as_json(&text.replace('\r', " "), needs_escape).into());
    }
    // kubectl does this before it parses, so CRLF that was converted twice is still one break.
    let text = text.strip_suffix('\r').unwrap_or(text).replace("\r\n", "\n");
    // kubectl ends a line at each of these, so a field could hide in what looks like a comment.
    let breaks = ['\r', '\u{85}', '\u{2028}', '\u{2029}'];
    for (index, line) in text.lines().enumerate() {
        if let Some(found) = line.chars().find(|it| breaks.contains(it)) {
            let code = u32::from(found);
            let problem = format!("U+{code:04X} is a line break to kubectl; use LF or CRLF");
            return Err(Error::new(lines_before + index + 1, problem));
        }
    }
    Ok(text.into())
}

/// A parser stumbles some way after a template's `{{`, and in words that do not help.
fn blame_template(error: Error, part: &str, lines_before: usize) -> Error {
    let is_action = |line: &str| {
        line.split_once("{{").is_some_and(|(before, _)| !before.contains(['#', '"', '\'']))
    };
    match part.lines().position(is_action).map(|index| lines_before + index + 1) {
        Some(line) if line == error.line => {
            Error::new(line, "{{ begins a template that is not rendered; render it first")
        }
        Some(line) if line < error.line => {
            let hint = format!("line {line} looks like a template that is not rendered");
            Error::new(error.line, format!("{}; {hint}", error.problem))
        }
        _ => error,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Result<Node, Error> {
        documents(text).next().unwrap().map(|document| document.root)
    }

    #[test]
    fn only_line_feeds_count_as_lines() {
        for text in ["a: x\r\r\n  y\r\r\nb: 1\r", "{\r\r\"a\": \"x y\",\r\n\n\r\"b\": 1}"] {
            let root = read(text).unwrap();
            assert_eq!(root.to_value(), json!({"a": "x y", "b": 1}), "{text:?}");
            assert_eq!(root.get("b").unwrap().line(), 3, "{text:?}");
        }
        let problem = "U+000D is a line break to kubectl; use LF or CRLF";
        assert_eq!(read("?\r\r\r\r").unwrap_err(), Error::new(1, problem));
    }

    #[test]
    fn a_spelling_that_only_kubectl_takes_is_named_with_one_that_works() {
        for (refused, remedy, mended, value) in [
            ("a: \"x\"# note", "put a space before the #", "a: \"x\" # note", json!("x")),
            ("a: [x, -]", r#"in quotes, as "-""#, r#"a: [x, "-"]"#, json!(["x", "-"])),
            (r#"a: "it\'s""#, r"write \' as '", r#"a: "it's""#, json!("it's")),
        ] {
            let error = read(&format!("b: 1\n{refused}")).unwrap_err();
            assert!(error.line == 2 && error.problem.contains(remedy), "{error}");
            assert_eq!(read(mended).unwrap().to_value()["a"], value);
        }
    }

    #[test]
    fn a_key_in_json_may_be_longer_than_yaml_allows() {
        let object = json!({"k".repeat(2000): 1});
        assert_eq!(read(&object.to_string()).unwrap().to_value(), object);
    }
}
