//! What the checks found in the images of one pod.

use std::fmt;

use crate::pod::ImageUse;

/// The four things that can be wrong with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    /// Its reference, its repository, or its lack of a digest.
    Image,
    /// Its tag is denied or unknown.
    Tag,
    /// No listed key signed it.
    Signature,
    /// It has findings, or no scan.
    Findings,
}

/// The results for a list of images.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Judgement<'a> {
    /// Each is a reason to refuse the pod.
    pub violations: Vec<Violation<'a>>,
    /// Findings that only warn.
    pub warnings: Vec<Violation<'a>>,
    /// The checks that gave no result. An admission that has one is refused.
    pub unjudged: Vec<Unjudged<'a>>,
    /// The exceptions that excused something.
    pub exceptions: Vec<String>,
    /// Warnings about exceptions that have expired, or soon will.
    pub notices: Vec<String>,
    /// The file of the key that signed each image.
    pub(crate) signers: Vec<(ImageUse<'a>, String)>,
}

/// Something that is wrong with one image. It displays with its container and its remedy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Violation<'a> {
    /// The container or volume.
    pub subject: ImageUse<'a>,
    /// The check that failed.
    pub check: Check,
    /// What is wrong, in words that follow the image's name.
    pub problem: String,
    /// What to do about it.
    pub remedy: String,
    /// The `values` of an exception that would excuse it.
    pub values: Vec<String>,
}

/// A check that was not made for one image.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unjudged<'a> {
    /// The container or volume.
    pub subject: ImageUse<'a>,
    /// The check.
    pub check: Check,
    /// The lookup that failed, in words that quote no object. `None` if none was tried.
    pub failure: Option<String>,
}

impl Check {
    /// Its name in reports and exceptions.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Image => "image",
            Self::Tag => "tag",
            Self::Signature => "signature",
            Self::Findings => "findings",
        }
    }
}

impl<'a> Violation<'a> {
    pub(crate) fn new(
        subject: ImageUse<'a>,
        check: Check,
        problem: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self { subject, check, problem: problem.into(), remedy: remedy.into(), values: Vec::new() }
    }
}

impl fmt::Display for Violation<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}: {}", self.subject, self.problem, self.remedy)
    }
}

impl fmt::Display for Unjudged<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let why = self.failure.as_deref().unwrap_or("that needs its registry");
        write!(out, "{} was not checked for its {}: {why}", self.subject, self.check.as_str())
    }
}

/// The first `max` items, and how many more there are.
pub(crate) fn list(items: &[impl ToString], separator: &str, max: usize) -> String {
    let shown: Vec<_> = items.iter().take(max).map(ToString::to_string).collect();
    match items.len() - shown.len() {
        0 => shown.join(separator),
        more => format!("{}{separator}and {more} more", shown.join(separator)),
    }
}
