//! What an expression computes with. A clone shares the contents.

use std::cmp::Ordering;
use std::ops::Deref;
use std::sync::Arc;

use ipnet::IpNet;

use crate::error::Error;
use crate::regex::Pattern;
use crate::types::{Quantity, Semver, Timestamp, Url};

/// A CEL value. JSON deserializes into it, with whole numbers as [`Int`](Self::Int).
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "the names are CEL's")]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Arc<str>),
    Bytes(Arc<[u8]>),
    List(Arc<Nested<Vec<Value>>>),
    /// Sorted by key, so that iteration has a fixed order.
    Map(Arc<Nested<Vec<(Value, Value)>>>),
    Optional(Option<Arc<Nested<Value>>>),
    Type(&'static str),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    Quantity(Arc<Quantity>),
    Url(Arc<Url>),
    Ip(std::net::IpAddr),
    Cidr(IpNet),
    Semver(Arc<Semver>),
    /// A named format, by its name.
    Format(&'static str),
    /// A string where a function takes a regular expression.
    Pattern(Arc<Pattern>),
    /// Stands for what the caller does not know, and names it. Reading it is an
    /// [`Error::Unknown`](crate::Error::Unknown).
    Unknown(&'static str),
}

/// Contents with their depth, by which the evaluator keeps recursion over values bounded.
#[derive(Debug)]
pub struct Nested<T> {
    depth: usize,
    contents: T,
}

impl<T> Deref for Nested<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.contents
    }
}

impl Value {
    pub(crate) const NONE: Self = Self::Optional(None);

    pub(crate) fn list(items: Vec<Self>) -> Self {
        let depth = 1 + items.iter().map(Self::depth).max().unwrap_or(0);
        Self::List(Arc::new(Nested { depth, contents: items }))
    }

    /// A map in which the last entry for a key wins.
    pub(crate) fn map(mut entries: Vec<(Self, Self)>) -> Self {
        entries.reverse();
        entries.sort_by(|(a, _), (b, _)| key_order(a, b));
        entries.dedup_by(|(a, _), (b, _)| key_order(a, b).is_eq());
        let depths = entries.iter().map(|(key, value)| key.depth().max(value.depth()));
        Self::Map(Arc::new(Nested { depth: 1 + depths.max().unwrap_or(0), contents: entries }))
    }

    pub(crate) fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(|it| Arc::new(Nested { depth: 1 + it.depth(), contents: it })))
    }

    /// The field of a map.
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        let found = entries.binary_search_by(|(key, _)| match key {
            Self::String(key) => (**key).cmp(name),
            _ => Ordering::Less,
        });
        found.ok().map(|index| &entries[index].1)
    }

    /// This map with one field set. Any other value counts as an empty map.
    pub fn with_field(&self, name: &str, value: Self) -> Self {
        let mut entries = if let Self::Map(entries) = self { entries.to_vec() } else { Vec::new() };
        entries.push((name.into(), value));
        Self::map(entries)
    }

    /// The text of a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The value of a map under `key`. Numbers of different types can be the same key.
    pub(crate) fn entry(&self, key: &Self) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        let found = entries.binary_search_by(|(other, _)| key_order(other, key));
        found.ok().map(|index| &entries[index].1)
    }

    /// The value, unless it stands for what is not known.
    pub(crate) fn known(self) -> Result<Self, Error> {
        if let Self::Unknown(what) = self { Err(Error::Unknown(what)) } else { Ok(self) }
    }

    pub(crate) fn can_be_key(&self) -> bool {
        use Value::*;
        matches!(self, Bool(_) | Int(_) | Uint(_) | Double(_) | String(_))
    }

    pub(crate) fn depth(&self) -> usize {
        match self {
            Self::List(list) => list.depth,
            Self::Map(map) => map.depth,
            Self::Optional(Some(optional)) => optional.depth,
            _ => 0,
        }
    }

    /// The bytes of a string, or of `bytes`.
    pub(crate) fn text_length(&self) -> usize {
        match self {
            Self::String(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            _ => 0,
        }
    }

    /// The memory that this alone holds at its top level, which is none if it is shared.
    pub(crate) fn unshared_bytes(&self) -> usize {
        fn sole<T: ?Sized>(shared: &Arc<T>, bytes: usize) -> usize {
            if Arc::strong_count(shared) == 1 { bytes + size_of::<Value>() } else { 0 }
        }
        match self {
            Self::String(text) => sole(text, text.len()),
            Self::Bytes(bytes) => sole(bytes, bytes.len()),
            Self::List(items) => sole(items, size_of_val(items.as_slice())),
            Self::Map(entries) => sole(entries, size_of_val(entries.as_slice())),
            _ => 0,
        }
    }

    /// The name that `type()` gives.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::String(_) | Self::Pattern(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Format(_) => "kubernetes.NamedFormat",
            Self::Unknown(_) => "unknown",
        }
    }

    /// The type as a few of an apiserver's errors name it, which is by its name in Go.
    pub(crate) fn go_type_name(&self) -> &'static str {
        match self {
            Self::Null => "types.Null",
            Self::Bool(_) => "types.Bool",
            Self::Int(_) => "types.Int",
            Self::Uint(_) => "types.Uint",
            Self::Double(_) => "types.Double",
            Self::String(_) => "types.String",
            Self::Bytes(_) => "types.Bytes",
            Self::Optional(_) => "*types.Optional",
            Self::Duration(_) => "types.Duration",
            Self::Timestamp(_) => "types.Timestamp",
            Self::Quantity(_) => "cel.Quantity",
            Self::List(_) => "[]interface {}",
            Self::Map(_) => "map[string]interface {}",
            other => other.type_name(),
        }
    }
}

/// Bools, then numbers, then strings.
pub(crate) fn key_order(a: &Value, b: &Value) -> Ordering {
    // A whole number is ranked exactly, and a fraction beside the whole number below it.
    let rank = |key: &Value| match *key {
        Value::Bool(it) => (0, i128::from(it), 0),
        Value::Int(it) => (1, it.into(), 0),
        Value::Uint(it) => (1, it.into(), 0),
        Value::Double(it) if it.fract() == 0.0 && it.abs() < 1e30 => (1, it as i128, 0),
        Value::Double(it) => (1, it.floor() as i128, it.to_bits()),
        Value::String(_) => (2, 0, 0),
        _ => (3, 0, 0),
    };
    match (a, b) {
        (Value::String(a), Value::String(b)) => a.cmp(b),
        _ => rank(a).cmp(&rank(b)),
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

/// A size or a position.
impl From<usize> for Value {
    fn from(value: usize) -> Self {
        Self::Int(value as i64)
    }
}

/// The result of a `compareTo`.
impl From<Ordering> for Value {
    fn from(value: Ordering) -> Self {
        Self::Int(value as i64)
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::String(value.into())
    }
}

impl From<String> for Value {
    fn from(value: String) -> Self {
        Self::String(value.into())
    }
}

impl<T: Into<Self>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::list(items.into_iter().map(Into::into).collect())
    }
}
