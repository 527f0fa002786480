//! From a parser's events to documents.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag, options};

use super::error::Error;
use super::node::{Content, Document, Node};
use super::scalar;

/// How deeply maps and lists may nest.
const MAX_DEPTH: usize = 100;
/// How many values the aliases of one file may copy. Long text counts once for every 64 bytes.
pub(super) const MAX_COPIES: usize = 1_000_000;
/// YAML stops at 1,024, and JSON nowhere. The parser holds this much of a line as tokens.
const MAX_KEY_LENGTH: usize = 64 << 10;

/// Adds the documents in `text` that are not empty to `found`.
pub(super) fn documents(
    text: &str,
    lines_before: usize,
    copies_left: &AtomicUsize,
    found: &mut Vec<Document>,
) -> Result<(), Error> {
    // Directives stand before the `---` that this part was cut at.
    if text.lines().all(|line| line.trim().is_empty() || line.starts_with(['%', '#'])) {
        return Ok(());
    }
    let options = options! { emit_comments: false, simple_key_max_lookahead: MAX_KEY_LENGTH };
    let mut builder = Builder {
        parser: Parser::new_from_str_with_options(text, options),
        lines_before,
        copies_left,
        anchors: HashMap::new(),
        duplicates: Vec::new(),
    };
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(()),
            (event, line) if event.is_node() => {
                let root = builder.node(event, line, 0)?.node;
                let duplicates = std::mem::take(&mut builder.duplicates);
                if !matches!(root.content, Content::Null) {
                    found.push(Document { root, duplicates });
                }
            }
            _ => {}
        }
    }
}

/// kubectl takes a few spellings that YAML 1.2 forbids, so the parser's words alone would puzzle.
fn with_remedy(problem: &str) -> String {
    let remedies = [
        ("comments must be separated", "put a space before the #"),
        ("cannot start with '-' followed by", r#"write a lone - in quotes, as "-""#),
        ("unknown escape character", r"between double quotes, write \' as ' and a backslash as \\"),
    ];
    match remedies.iter().find(|(words, _)| problem.contains(words)) {
        Some((_, remedy)) => format!("{problem}; {remedy}"),
        None => problem.to_owned(),
    }
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines_before: usize,
    copies_left: &'a AtomicUsize,
    anchors: HashMap<usize, Built>,
    duplicates: Vec<(usize, String)>,
}

#[derive(Clone)]
struct Built {
    node: Node,
    extent: Extent,
}

/// How large a node is with every alias expanded.
#[derive(Clone, Copy)]
struct Extent {
    values: usize,
    height: usize,
}

impl Extent {
    fn include(&mut self, child: Self) {
        self.values += child.values;
        self.height = self.height.max(child.height + 1);
    }
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, usize), Error> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, self.lines_before + span.start.line())),
            Some(Err(error)) => Err(Error::new(
                self.lines_before + error.marker().line(),
                with_remedy(&error.info()),
            )),
            None => Ok((Event::StreamEnd, self.lines_before)),
        }
    }

    fn node(&mut self, event: Event, line: usize, depth: usize) -> Result<Built, Error> {
        let too_deep = || Error::new(line, format!("nested more than {MAX_DEPTH} levels deep"));
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let mut extent = Extent { values: 1, height: 0 };
        let (content, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                extent.values += text.len() / 64;
                let content = resolve(&text, style, tag.as_deref());
                (content.map_err(|problem| Error::new(line, problem))?, anchor)
            }
            Event::SequenceStart(_, anchor, _) => (self.list(&mut extent, depth)?, anchor),
            Event::MappingStart(_, anchor, _) => (self.map(&mut extent, depth)?, anchor),
            Event::Alias(anchor) => {
                let copy = self.copy(anchor, line)?;
                return if depth + copy.extent.height > MAX_DEPTH {
                    Err(too_deep())
                } else {
                    Ok(copy)
                };
            }
            _ => return Err(Error::new(line, "a value is missing")),
        };
        let built = Built { node: Node { line, content }, extent };
        if anchor != 0 {
            self.anchors.insert(anchor, built.clone());
        }
        Ok(built)
    }

    fn copy(&mut self, anchor: usize, line: usize) -> Result<Built, Error> {
        let original = self.anchors.get(&anchor);
        let mut copy =
            original.ok_or_else(|| Error::new(line, "an anchor contains itself"))?.clone();
        let spend = |left: usize| left.checked_sub(copy.extent.values);
        self.copies_left.fetch_update(Relaxed, Relaxed, spend).map_err(|_| {
            Error::new(line, format!("aliases expand to more than {MAX_COPIES} values"))
        })?;
        copy.node.line = line;
        Ok(copy)
    }

    fn list(&mut self, extent: &mut Extent, depth: usize) -> Result<Content, Error> {
        let mut items = Vec::new();
        loop {
            let (event, line) = self.next()?;
            if matches!(event, Event::SequenceEnd) {
                return Ok(Content::List(items.into()));
            }
            let item = self.node(event, line, depth + 1)?;
            extent.include(item.extent);
            items.push(item.node);
        }
    }

    /// Of two entries with one key the later counts, even if a merge brought it.
    fn map(&mut self, extent: &mut Extent, depth: usize) -> Result<Content, Error> {
        let mut entries = Vec::new();
        loop {
            let (event, line) = self.next()?;
            let is_merge = match &event {
                Event::MappingEnd => break,
                Event::Scalar(text, style, _, tag) => {
                    text == "<<" && tag.as_deref().map_or(*style == ScalarStyle::Plain, may_merge)
                }
                _ => false,
            };
            let key = self.node(event, line, depth + 1)?;
            let name = key_text(key.node)?;
            let (event, value_line) = self.next()?;
            let value = self.node(event, value_line, depth + 1)?;
            extent.include(key.extent);
            extent.include(value.extent);
            if is_merge {
                merge(&value.node, &mut entries)?;
            } else {
                entries.push(Entry { key: name, value: Node { line, ..value.node }, is_own: true });
            }
        }
        entries.reverse();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries.dedup_by(|earlier, last| {
            let is_same = earlier.key == last.key;
            if is_same && earlier.is_own && last.is_own {
                self.duplicates.push((last.value.line, last.key.to_string()));
            }
            is_same
        });
        Ok(Content::Map(entries.into_iter().map(|entry| (entry.key, entry.value)).collect()))
    }
}

struct Entry {
    key: Arc<str>,
    value: Node,
    /// Whether it is written in this map, and not merged into it.
    is_own: bool,
}

/// In a list of maps to merge, the first has the last word.
fn merge(source: &Node, entries: &mut Vec<Entry>) -> Result<(), Error> {
    let is_list = matches!(source.content, Content::List(_));
    for map in if is_list { source.items() } else { std::slice::from_ref(source) }.iter().rev() {
        let Content::Map(merged) = &map.content else {
            return Err(Error::new(map.line, "<< takes a map, or a list of maps"));
        };
        let merged = merged.iter().cloned();
        entries.extend(merged.map(|(key, value)| Entry { key, value, is_own: false }));
    }
    Ok(())
}

fn key_text(key: Node) -> Result<Arc<str>, Error> {
    match key.content {
        Content::Text(text) => Ok(text),
        Content::Bool(_) | Content::Number(_) => Ok(key.to_value().to_string().into()),
        _ => Err(Error::new(key.line, "a key must be text, not null, a list or a map")),
    }
}

/// The `str` of `!!str`.
fn type_of(tag: &Tag) -> Option<Cow<'_, str>> {
    tag.suffix_in_namespace("tag:yaml.org,2002:")
}

/// Under any other tag, `<<` is an ordinary key.
fn may_merge(tag: &Tag) -> bool {
    type_of(tag).as_deref() == Some("merge") || matches!(tag.parts(), ("", "!") | ("!", ""))
}

fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Content, &'static str> {
    let is_plain = tag.is_none() && style == ScalarStyle::Plain;
    match (tag.and_then(type_of).as_deref(), is_plain) {
        (Some("bool" | "int" | "float" | "null"), _) | (_, true) => {
            scalar::resolve(text).ok_or("a number must be finite")
        }
        (Some("binary"), _) => {
            let bytes = BASE64_STANDARD.decode(text.replace('\n', ""));
            let bytes = bytes.map_err(|_| "!!binary takes base64")?;
            Ok(Content::Text(String::from_utf8_lossy(&bytes).into()))
        }
        _ => Ok(Content::Text(text.into())),
    }
}
