//! A judgement as the answer to a review.

use shared::{Failure, Status, Verdict};

use crate::judgement::{Judgement, list};

/// A pod may have thousands of containers, and an answer names only so many.
pub(super) const MAX_LISTED: usize = 32;

/// A violation is a 403. Without one, a failed lookup is a 500, and never a pass.
pub(super) fn of(judgement: &Judgement) -> Verdict {
    let Judgement { violations, warnings, unjudged, exceptions, notices, signers } = judgement;
    let mut verdict = if let Some(first) = violations.first() {
        let mut verdict = Verdict::deny(Status::new(403, list(violations, "; ", MAX_LISTED)));
        verdict.note = Some(format!("an image fails the check {}", first.check.as_str()));
        verdict
    } else if unjudged.is_empty() {
        Verdict::allow()
    } else {
        Verdict::deny(Status::internal_error(&list(unjudged, "; ", MAX_LISTED)))
    };
    if let Some(failure) = unjudged.iter().find_map(|it| it.failure.as_ref()) {
        verdict = verdict.caused_by(Failure::new(failure));
    }
    if !signers.is_empty() {
        let signed: Vec<_> =
            signers.iter().map(|(image, key)| format!("{image} by {key}")).collect();
        verdict = verdict.annotate("signed", list(&signed, "; ", MAX_LISTED));
    }
    let warnings = warnings.iter().take(MAX_LISTED).map(ToString::to_string);
    warnings.chain(notices.iter().cloned()).fold(verdict, Verdict::warn).excused_by(exceptions)
}
