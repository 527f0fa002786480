//! What was done to a cluster's webhook configurations.

use std::fmt;

use crate::object::WebhookConfiguration;

/// What happened to one object. It displays as a line of kubectl's would.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    object: String,
    outcome: Outcome,
    is_still_suspended: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Created,
    Configured,
    Unchanged,
    Deleted,
    Suspended,
    Resumed,
}

impl Change {
    pub(crate) fn new(object: &WebhookConfiguration, outcome: Outcome) -> Self {
        Self { object: object.to_string(), outcome, is_still_suspended: false }
    }

    pub(crate) fn still_suspended(self, is_still_suspended: bool) -> Self {
        Self { is_still_suspended, ..self }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let outcome = match self.outcome {
            Outcome::Created => "created",
            Outcome::Configured => "configured",
            Outcome::Unchanged => "unchanged",
            Outcome::Deleted => "deleted",
            Outcome::Suspended => "suspended",
            Outcome::Resumed => "resumed",
        };
        let remark = if self.is_still_suspended { " (suspended)" } else { "" };
        write!(out, "{} {outcome}{remark}", self.object)
    }
}
