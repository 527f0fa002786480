//! A check that a pod fails.

use std::fmt::{self, Display};

use super::check::Check;
use super::finding::Finding;
use super::wording::Wording;

/// A check that a pod fails. It displays as upstream's `reason (detail)`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Violation<'a> {
    /// The check that fails.
    pub check: &'static Check,
    /// Everything that the check found. Never empty.
    pub findings: Vec<Finding<'a>>,
}

impl Violation<'_> {
    /// The findings in upstream's words.
    pub fn wording(&self) -> Wording {
        (self.check.word)(&self.findings)
    }
}

impl Display for Violation<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.wording().fmt(out)
    }
}

/// Several violations, worded once for both a message and a summary.
pub(crate) struct Wordings(Vec<Wording>);

impl Wordings {
    pub(crate) fn of(violations: &[Violation]) -> Self {
        Self(violations.iter().map(Violation::wording).collect())
    }

    pub(crate) fn reasons(&self) -> String {
        self.0.iter().map(|wording| wording.reason).collect::<Vec<_>>().join(", ")
    }
}

impl Display for Wordings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let separators = std::iter::once("").chain(std::iter::repeat(", "));
        separators.zip(&self.0).try_for_each(|(before, wording)| write!(out, "{before}{wording}"))
    }
}
