//! Writes the CEL of match conditions.
//!
//! It uses no optional syntax, which Kubernetes 1.28 lacks.

use std::fmt;
use std::ops::Not;

use serde_json::json;

/// The most items of a list or map that a condition looks at. With lists in lists, that keeps any
/// object within an apiserver's cost budget: a longer list costs a call, and never an error.
pub(crate) const MAX_ITEMS: usize = 100;

/// A boolean expression. Constants are folded, since an apiserver pays for every operation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cel {
    Constant(bool),
    /// Text that binds at least as tightly as a comparison.
    Term(String),
    All(Vec<Cel>),
    Any(Vec<Cel>),
    Not(Box<Cel>),
}

impl Cel {
    /// `text` may be a comparison, and may have no `&&`, `||` or `?` outside parentheses.
    pub(crate) fn term(text: impl Into<String>) -> Self {
        Self::Term(text.into())
    }

    /// Whether every part holds. They are evaluated in order, so the cheapest goes first.
    pub(crate) fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::join(parts, true, Self::All)
    }

    /// Whether some part holds.
    pub(crate) fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::join(parts, false, Self::Any)
    }

    fn join(
        parts: impl IntoIterator<Item = Self>,
        neutral: bool,
        joined: fn(Vec<Self>) -> Self,
    ) -> Self {
        let mut kept = Vec::new();
        for part in parts {
            if part == Self::Constant(!neutral) {
                return part;
            } else if part != Self::Constant(neutral) && !kept.contains(&part) {
                kept.push(part);
            }
        }
        if kept.len() > 1 { joined(kept) } else { kept.pop().unwrap_or(Self::Constant(neutral)) }
    }

    /// Whether the field is present. Its parent has to be. An apiserver leaves out what is null,
    /// and also false, 0 and "" wherever the API does not tell them from an unset field.
    pub(crate) fn has(path: &str) -> Self {
        Self::term(format!("has({path})"))
    }

    /// Whether the field is absent, or `holds` does.
    pub(crate) fn if_set(path: &str, holds: Self) -> Self {
        Self::any([!Self::has(path), holds])
    }

    /// Whether the value at `path` is one of `values`, which may be any text.
    pub(crate) fn one_of(path: &str, values: &[impl AsRef<str>]) -> Self {
        match values.iter().map(AsRef::as_ref).collect::<Vec<_>>().as_slice() {
            [] => Self::Constant(false),
            // CEL reads every escape that JSON writes.
            [only] => Self::term(format!("{path} == {}", json!(only))),
            several => Self::term(format!("{path} in {}", json!(several))),
        }
    }

    /// Whether the list or map at `path` is absent, or is short and `holds` of every `item`.
    pub(crate) fn each(path: &str, item: &str, holds: Self) -> Self {
        if holds == Self::Constant(true) {
            return holds;
        }
        let every = Self::term(format!("{path}.all({item}, {holds})"));
        Self::if_set(path, Self::all([Self::is_short(path), every]))
    }

    /// Whether the list or map at `path` has at most [`MAX_ITEMS`].
    pub(crate) fn is_short(path: &str) -> Self {
        Self::term(format!("size({path}) <= {MAX_ITEMS}"))
    }

    /// `holds`, in which `name` stands for `value`.
    pub(crate) fn with(name: &str, value: &str, holds: Self) -> Self {
        match holds {
            Self::Constant(_) => holds,
            _ => Self::term(format!("[{value}].all({name}, {holds})")),
        }
    }

    /// `then` if this holds, and `otherwise` if it does not.
    pub(crate) fn choose(self, then: Self, otherwise: Self) -> Self {
        match (then, otherwise) {
            (then, Self::Constant(false)) => Self::all([then, self]),
            (Self::Constant(false), otherwise) => Self::all([otherwise, !self]),
            (then, otherwise) => Self::term(format!("({self} ? {then} : {otherwise})")),
        }
    }
}

impl Not for Cel {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Constant(value) => Self::Constant(!value),
            Self::Not(opposite) => *opposite,
            other => Self::Not(other.into()),
        }
    }
}

impl fmt::Display for Cel {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut join = |parts: &[Self], operator| {
            parts.iter().enumerate().try_for_each(|(index, part)| {
                let operator = if index == 0 { "" } else { operator };
                match (self, part) {
                    (Self::All(_), Self::Any(_)) => write!(out, "{operator}({part})"),
                    _ => write!(out, "{operator}{part}"),
                }
            })
        };
        match self {
            Self::All(parts) => join(parts, " && "),
            Self::Any(parts) => join(parts, " || "),
            Self::Constant(value) => write!(out, "{value}"),
            Self::Term(text) => out.write_str(text),
            Self::Not(opposite) => match &**opposite {
                Self::Term(text) if !text.contains(' ') => write!(out, "!{text}"),
                _ => write!(out, "!({opposite})"),
            },
        }
    }
}
