//! A value that knows its lines.

use std::sync::Arc;

use serde_json::Value;

/// One document that is not empty.
#[derive(Debug)]
#[non_exhaustive]
pub struct Document {
    /// Its content.
    pub root: Node,
    /// The keys that a map has twice, with the line of the one that counts, which is the last.
    pub duplicates: Vec<(usize, String)>,
}

/// A value in a document. Clones share their content, so an alias costs nothing until it is read.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub(super) line: usize,
    pub(super) content: Content,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Content {
    #[default]
    Null,
    Bool(bool),
    Number(serde_json::Number),
    Text(Arc<str>),
    List(Arc<[Node]>),
    /// Sorted by key, without repeats.
    Map(Arc<[(Arc<str>, Node)]>),
}

impl Node {
    /// The line where it starts, from 1. For a value in a map, that is the line of its key.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The value under `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Content::Map(entries) = &self.content else { return None };
        let index = entries.binary_search_by(|(other, _)| (**other).cmp(key)).ok()?;
        Some(&entries[index].1)
    }

    /// The items, of which there are none unless this is a list.
    pub fn items(&self) -> &[Self] {
        match &self.content {
            Content::List(items) => items,
            _ => &[],
        }
    }

    /// The text, if this is text.
    pub fn as_str(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    /// What a path of keys and indices leads to, or else the last thing on the way that exists.
    pub fn nearest<S: AsRef<str>>(&self, path: impl IntoIterator<Item = S>) -> &Self {
        let mut node = self;
        for step in path {
            let item = || node.items().get(step.as_ref().parse::<usize>().ok()?);
            let Some(next) = node.get(step.as_ref()).or_else(item) else { break };
            node = next;
        }
        node
    }

    /// The same as JSON.
    pub fn to_value(&self) -> Value {
        match &self.content {
            Content::Null => Value::Null,
            Content::Bool(value) => Value::Bool(*value),
            Content::Number(number) => Value::Number(number.clone()),
            Content::Text(text) => Value::from(&**text),
            Content::List(items) => items.iter().map(Self::to_value).collect(),
            Content::Map(entries) => {
                entries.iter().map(|(key, value)| (&**key, value.to_value())).collect()
            }
        }
    }
}
