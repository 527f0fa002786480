//! What is known about a call once it is over.

use shared::quote::Quoted;

use crate::apply::ApplyError;
use crate::downstream::Outcome;
use crate::hook::Downstream;

pub(crate) struct FinishedCall<'a> {
    pub(crate) hook: &'a Downstream,
    /// 1 for a reinvocation, and otherwise 0.
    pub(crate) round: usize,
    /// The hook's position in its round, as in an apiserver's annotations.
    pub(crate) index: usize,
    pub(crate) outcome: Outcome,
    pub(crate) patch: Result<PatchEffect, PatchError>,
}

/// What a hook's patch did to the object, or for a shadow hook would have done.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PatchEffect {
    /// There was no patch, or it made no difference.
    Unchanged,
    Changed,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum PatchError {
    #[error(
        "admission webhook {} attempted to modify the object, which is not supported for this \
         operation",
        Quoted(.hook)
    )]
    NoObject { hook: String },
    #[error(
        "the patch of webhook {} cannot be applied, because Ravelin cannot parse the object: it may \
         be nested too deeply",
        Quoted(.hook)
    )]
    Unreadable { hook: String },
    #[error("the patch of webhook {} does not apply: {source}", Quoted(.hook))]
    DoesNotApply { hook: String, source: ApplyError },
    #[error(
        "the patch of webhook {} does not apply: {source}. After an earlier hook's patch, Ravelin \
         adds only some of an apiserver's defaults: if this hook needs another, have the earlier one \
         set that field, or register this one outside the dispatcher",
        Quoted(.hook)
    )]
    MayLackDefault { hook: String, source: ApplyError },
}
