//! The phrases that upstream's messages are made of.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

use shared::quote::Quoted;

use super::finding::{Finding, Subject};
use crate::pod::Container;

/// A violation in upstream's words. It displays as `reason (detail)`.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct Wording {
    /// A few fixed words.
    pub reason: &'static str,
    /// Which containers and values are at fault.
    pub detail: String,
}

impl Display for Wording {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} ({})", self.reason, self.detail)
    }
}

pub(super) fn plural(count: usize, one: &'static str, many: &'static str) -> &'static str {
    if count == 1 { one } else { many }
}

/// `"a", "b"`. Upstream does not escape here.
pub(super) fn quoted(items: impl IntoIterator<Item = impl Display>) -> String {
    joined(items.into_iter().map(|item| fmt::from_fn(move |out| write!(out, "\"{item}\""))), ", ")
}

pub(super) fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let mut text = String::with_capacity(64);
    for (index, item) in items.into_iter().enumerate() {
        let _ = write!(text, "{}{item}", if index == 0 { "" } else { separator });
    }
    text
}

/// The values found, sorted and without repeats.
pub(super) fn values<'a>(findings: impl IntoIterator<Item = &'a Finding<'a>>) -> BTreeSet<&'a str> {
    findings.into_iter().filter_map(|finding| finding.value.as_deref()).collect()
}

/// `key="value"` for each annotation found, sorted.
pub(super) fn annotations(findings: &[Finding]) -> BTreeSet<String> {
    let pairs = findings.iter().filter_map(|finding| match (finding.subject, &finding.value) {
        (Subject::Annotation(key), Some(value)) => Some(format!("{key}={}", Quoted(value))),
        _ => None,
    });
    pairs.collect()
}

/// The findings of a forbidden value, and those of a missing one.
pub(super) fn set_and_missing<'a>(
    findings: &[Finding<'a>],
) -> (Vec<Finding<'a>>, Vec<Finding<'a>>) {
    findings.iter().cloned().partition(|finding| finding.value.is_some())
}

/// A list of names, displayed as `container "a"` or `volumes "a", "b"`.
pub(crate) struct Names<'a> {
    noun: &'static str,
    names: Vec<&'a str>,
}

impl Names<'_> {
    pub(super) fn uses(&self) -> &'static str {
        plural(self.names.len(), "uses", "use")
    }

    pub(super) fn sorted(mut self) -> Self {
        self.names.sort_unstable();
        self.names.dedup();
        self
    }
}

impl Display for Names<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{} {}", self.noun, plural(self.names.len(), "", "s"), quoted(&self.names))
    }
}

pub(crate) fn containers<'a>(findings: &[Finding<'a>]) -> Names<'a> {
    let found = findings.iter().filter_map(|finding| match finding.subject {
        Subject::Container(container) => Some(container),
        _ => None,
    });
    let mut found: Vec<&Container> = found.collect();
    // Containers are compared by address: a template may have two containers of one name,
    // and upstream lists both.
    found.dedup_by(|a, b| std::ptr::eq(*a, *b));
    Names { noun: "container", names: found.iter().map(|container| &*container.name).collect() }
}

pub(super) fn volumes<'a>(findings: &[Finding<'a>]) -> Names<'a> {
    let names = findings.iter().filter_map(|finding| match finding.subject {
        Subject::Volume(volume) => Some(&*volume.name),
        _ => None,
    });
    Names { noun: "volume", names: names.collect() }
}

/// `pod and container "a" and annotations`, or as much of that as was found.
pub(super) fn who(findings: &[Finding]) -> String {
    let (containers, annotations) = (containers(findings), annotations(findings).len());
    let parts = [
        findings.iter().any(|f| matches!(f.subject, Subject::Pod)).then(|| "pod".to_owned()),
        (!containers.names.is_empty()).then(|| containers.to_string()),
        (annotations > 0).then(|| plural(annotations, "annotation", "annotations").to_owned()),
    ];
    joined(parts.into_iter().flatten(), " and ")
}
