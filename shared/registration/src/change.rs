//! What was done to a cluster's webhook configurations.

use std::fmt;

use crate::object::WebhookConfiguration;
use crate::suspension;

/// What a caller is told as the work goes on, so that it is known even if a later step fails.
pub enum Event {
    /// An object is now as it should be.
    Change(Box<Change>),
    /// Something that does not stop the work, but that the operator should know.
    Warning(String),
}

/// What happened to one object. It displays as a line of kubectl's would. Not `Debug`, because of
/// the path token.
pub struct Change {
    pub(crate) outcome: Outcome,
    /// The object as it is now, or as it last was.
    pub(crate) object: WebhookConfiguration,
    /// What it replaced.
    pub(crate) previous: Option<WebhookConfiguration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Created,
    Configured,
    /// A registration had nothing to change.
    UpToDate,
    Deleted,
    Suspended,
    Resumed,
    /// A suspension or its end had nothing to change.
    Unchanged,
}

impl Change {
    pub(crate) fn new(object: WebhookConfiguration, outcome: Outcome) -> Self {
        Self { outcome, object, previous: None }
    }

    /// Whether a registration was written or deleted.
    pub fn has_effect(&self) -> bool {
        !matches!(self.outcome, Outcome::UpToDate | Outcome::Unchanged) && !self.object.is_probe()
    }
}

impl From<Change> for Event {
    fn from(change: Change) -> Self {
        Self::Change(change.into())
    }
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let outcome = match self.outcome {
            Outcome::Created => "created",
            Outcome::Configured => "configured",
            Outcome::UpToDate | Outcome::Unchanged => "unchanged",
            Outcome::Deleted => "deleted",
            Outcome::Suspended => "suspended",
            Outcome::Resumed => "resumed",
        };
        let keeps_suspension =
            matches!(self.outcome, Outcome::Created | Outcome::Configured | Outcome::UpToDate);
        let remark = if !keeps_suspension || !suspension::is_suspended(&self.object) {
            ""
        } else if self.object.webhooks.iter().all(suspension::is_entry_suspended) {
            " (suspended)"
        } else {
            " (partly suspended)"
        };
        write!(out, "{} {outcome}{remark}", self.object)
    }
}
