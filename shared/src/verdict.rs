//! What a webhook answers.

use std::collections::BTreeMap;

use crate::finding::Finding;
use crate::metrics::Sample;
use crate::{Failure, Status};

/// An answer that allows or denies, and cannot change the object.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Verdict {
    /// Why the request is refused, or `None` to allow it.
    pub denial: Option<Status>,
    /// Shown to the user either way. The apiserver drops one that holds a control character.
    pub warnings: Vec<String>,
    /// Stored in the audit log under the hook's name. Keys follow the syntax of label names.
    pub audit_annotations: BTreeMap<String, String>,
    /// A few words for the log, which must not quote the object.
    pub note: Option<String>,
    /// Set when Ravelin itself failed, whatever it answered. It is logged and alarmed on.
    pub failure: Option<Failure>,
    /// What this decision adds to the metrics.
    pub(crate) samples: Vec<Sample>,
    /// Why the request would be refused without `warnOnly`, in words that quote no object.
    pub(crate) would_deny: Option<String>,
    /// The exceptions that excused something.
    pub(crate) exceptions: Vec<String>,
    /// What is said in place of a denial, if a command asks for its report.
    pub(crate) findings: Vec<Finding>,
}

impl Verdict {
    /// Lets the request through.
    pub fn allow() -> Self {
        Self {
            denial: None,
            warnings: Vec::new(),
            audit_annotations: BTreeMap::new(),
            note: None,
            failure: None,
            samples: Vec::new(),
            would_deny: None,
            exceptions: Vec::new(),
            findings: Vec::new(),
        }
    }

    /// Refuses the request.
    pub fn deny(status: Status) -> Self {
        Self { denial: Some(status), ..Self::allow() }
    }

    /// Adds a warning, with a space for each control character.
    pub fn warn(mut self, warning: impl Into<String>) -> Self {
        self.warnings.push(warning.into().replace(char::is_control, " "));
        self
    }

    /// Sets an audit annotation.
    pub fn annotate(mut self, key: &str, value: impl Into<String>) -> Self {
        self.audit_annotations.insert(key.to_owned(), value.into());
        self
    }

    /// Adds to a metric.
    #[cfg(feature = "unstable")]
    pub fn count(mut self, sample: Sample) -> Self {
        self.samples.push(sample);
        self
    }

    /// What this decision adds to the metrics.
    #[cfg(feature = "unstable")]
    pub fn samples_mut(&mut self) -> &mut Vec<Sample> {
        &mut self.samples
    }

    /// What is said in place of a denial, [for a report](crate::Context::is_for_report).
    #[cfg(feature = "unstable")]
    pub fn findings_mut(&mut self) -> &mut Vec<Finding> {
        &mut self.findings
    }

    /// The exceptions that excused something.
    #[cfg(feature = "unstable")]
    pub fn exceptions(&self) -> &[String] {
        &self.exceptions
    }

    /// Records the exceptions that excused something: in the audit log, our log and the metrics.
    #[cfg(feature = "unstable")]
    pub fn excused_by(mut self, exceptions: impl IntoIterator<Item: ToString>) -> Self {
        self.exceptions.extend(exceptions.into_iter().map(|exception| exception.to_string()));
        if !self.exceptions.is_empty() {
            self.audit_annotations.insert("exceptions".to_owned(), self.exceptions.join(", "));
        }
        self
    }

    /// What `warnOnly` makes of this verdict: a denial becomes a warning, and is logged and counted.
    #[cfg(feature = "unstable")]
    pub fn only_warning(mut self) -> Self {
        let Some(Status { message, reason, .. }) = self.denial.take() else { return self };
        // The message may quote the object, so it stays out of our log.
        let cause = self.failure.as_ref().map(ToString::to_string);
        self.would_deny = Some(cause.or_else(|| self.note.clone()).unwrap_or(reason));
        self.warn(format!("would be denied without warnOnly: {message}"))
            .annotate("would-deny", message)
    }

    /// Records that this answer comes from a failure of our own.
    pub fn caused_by(mut self, failure: Failure) -> Self {
        self.failure = Some(failure);
        self
    }
}

/// Fails closed. An HTTP error would not: under `failurePolicy: Ignore` it becomes an allow.
impl From<Failure> for Verdict {
    fn from(failure: Failure) -> Self {
        Self::deny(Status::internal_error(&failure.to_string())).caused_by(failure)
    }
}
