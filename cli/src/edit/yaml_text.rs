//! Edits of YAML or JSON text. They can go wrong on a rare spelling, so the caller parses the result.

use std::ops::Range;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, Span, StructureStyle, options};

use super::text_file::line_ending;
use crate::output::one_line;

/// A value, and the bytes in which it is written.
struct Node {
    range: Range<usize>,
    /// The text of a scalar.
    scalar: Option<String>,
    is_flow: bool,
    /// A list's items, or a map's keys and values in alternation.
    children: Vec<Node>,
}

/// Adds an entry to the map at `path`. `block` is that entry in block style, and `value` its content.
pub fn insert(text: &str, path: &[&str], block: &str, value: &Value) -> Option<String> {
    let (root, newline) = (parse(text)?, line_ending(text));
    let flow = one_line(&value.to_string()).into_owned();
    let flow_entry = flow.strip_prefix('{')?.strip_suffix('}')?;
    let lines = |indent: usize| -> String {
        block.lines().map(|line| format!("{newline}{:indent$}{line}", "")).collect()
    };
    let map = root.at(path)?;
    if let [.., key, last] = &map.children[..] {
        let indent = key.range.start - line_start(text, key.range.start);
        if !map.is_flow {
            let end = end_of_block(text, last.range.end, indent);
            return Some(splice(text, end..end, &lines(indent)));
        }
        let gap =
            if starts_line(text, key) { format!("{newline}{:indent$}", "") } else { " ".into() };
        return Some(splice(text, last.range.end..last.range.end, &format!(",{gap}{flow_entry}")));
    }

    // The map is `{}` or null, or is not written at all.
    let (name, above) = path.split_last()?;
    let parent = root.at(above)?;
    let key = &parent.children[parent.position(name)?];
    let colon = key.range.end + text[key.range.end..].find(':')? + 1;
    let nothing = colon..map.range.end.max(colon);
    if parent.is_flow {
        return Some(splice(text, nothing, &format!(" {flow}")));
    }
    let end = line_end(text, nothing.end);
    let indent = key.range.start - line_start(text, key.range.start) + 2;
    Some(splice(&splice(text, end..end, &lines(indent)), nothing, ""))
}

/// Takes the entry `name` out of the map at `path`.
pub fn remove(text: &str, path: &[&str], name: &str) -> Option<String> {
    let root = parse(text)?;
    let map = root.at(path)?;
    let index = map.position(name)?;
    let (start, end) = (map.children[index].range.start, map.children.get(index + 1)?.range.end);
    let previous = index.checked_sub(1).map(|index| &map.children[index]);
    let range = match (map.is_flow, previous, map.children.get(index + 2)) {
        (false, ..) => {
            let above = text[..line_start(text, start)].strip_suffix('\n')?.trim_end_matches('\r');
            above.len()..end_of_block(text, end, start - line_start(text, start))
        }
        (true, _, Some(next)) => start..next.range.start,
        (true, Some(previous), None) => previous.range.end..end,
        (true, None, None) => map.range.start + 1..map.range.end - 1,
    };
    Some(splice(text, range, ""))
}

/// Puts `word`, which needs no escapes, at the front of the list at `path`, written as the first item is.
pub fn prepend(text: &str, path: &[&str], word: &str) -> Option<String> {
    let root = parse(text)?;
    let list = root.at(path)?;
    let start = list.children.first()?.range.start;
    let quote = text.get(start..=start).filter(|first| ["\"", "'"].contains(first)).unwrap_or("");
    let gap = if list.is_flow {
        ", ".to_owned()
    } else {
        format!("{}{}", line_ending(text), &text[line_start(text, start)..start])
    };
    Some(splice(text, start..start, &format!("{quote}{word}{quote}{gap}")))
}

/// Drops all but the first item of the list at `path`.
pub fn keep_first(text: &str, path: &[&str]) -> Option<String> {
    let root = parse(text)?;
    let items = &root.at(path)?.children;
    Some(splice(text, items.first()?.range.end..items.last()?.range.end, ""))
}

impl Node {
    fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |map, key| map.children.get(map.position(key)? + 1))
    }

    /// Whether this is the null that stands for no value at all.
    fn is_left_out(&self, text: &str) -> bool {
        matches!(self.scalar.as_deref(), Some("" | "~"))
            && !text[self.range.clone()].starts_with(['~', '"', '\''])
    }

    /// Where a map has `key` among its children.
    fn position(&self, key: &str) -> Option<usize> {
        let mut keys = self.children.iter().enumerate().step_by(2);
        keys.find(|(_, node)| node.scalar.as_deref() == Some(key)).map(|(index, _)| index)
    }
}

/// The first document. Its depth is bounded, because the configuration has been loaded before.
fn parse(text: &str) -> Option<Node> {
    let parser = Parser::new_from_str_with_options(text, options! { emit_comments: false });
    let mut events = parser.map_while(Result::ok);
    let first = events.find(|(event, _)| event.is_node())?;
    node(text, first, &mut events)
}

fn node<'a>(
    text: &str,
    (event, span): (Event, Span),
    events: &mut impl Iterator<Item = (Event<'a>, Span)>,
) -> Option<Node> {
    let Range { start, end } = span.byte_range()?;
    let range = start..start + text.get(start..end)?.trim_end().len();
    let mut this = Node { range, scalar: None, is_flow: false, children: Vec::new() };
    match event {
        Event::Scalar(scalar, ..) => this.scalar = Some(scalar.into_owned()),
        Event::MappingStart(style, ..) | Event::SequenceStart(style, ..) => {
            this.is_flow = style == StructureStyle::Flow;
            loop {
                let next = events.next()?;
                if matches!(next.0, Event::MappingEnd | Event::SequenceEnd) {
                    let bracket = next.1.byte_range()?.start + 1;
                    let last = this.children.last().map(|child| child.range.end);
                    this.range.end = if this.is_flow { bracket } else { last? };
                    break;
                }
                let mut child = node(text, next, events)?;
                // The parser puts a value that is left out anywhere before the next thing.
                if let Some(key) = this.children.last().filter(|_| child.is_left_out(text)) {
                    let colon = text[key.range.end..].starts_with(':');
                    let end = key.range.end + usize::from(colon);
                    child.range = end..end;
                }
                this.children.push(child);
            }
        }
        _ => {}
    }
    Some(this)
}

fn splice(text: &str, range: Range<usize>, new: &str) -> String {
    [&text[..range.start], new, &text[range.end..]].concat()
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// Before the line's ending.
fn line_end(text: &str, at: usize) -> usize {
    text[at..].find(['\r', '\n']).map_or(text.len(), |length| at + length)
}

fn starts_line(text: &str, node: &Node) -> bool {
    text[line_start(text, node.range.start)..node.range.start].trim().is_empty()
}

/// The end of an entry whose value ends `at`, with the comments that are indented under its key.
fn end_of_block(text: &str, at: usize, indent: usize) -> usize {
    let mut end = line_end(text, at);
    while let Some(next) = text[end..].find('\n').map(|length| end + length + 1) {
        let line = &text[next..line_end(text, next)];
        if !line.trim_start().starts_with('#') || line.len() - line.trim_start().len() <= indent {
            break;
        }
        end = next + line.len();
    }
    end
}
