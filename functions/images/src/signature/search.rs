//! Combines the results of several searches for a signature.

use std::pin::pin;

use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt, stream};

use super::key::Signer;
use crate::error::LookupError;
use crate::limits::{CANDIDATES_AT_ONCE, MAX_CANDIDATES};

/// `Ok(None)` says that everything was looked at, and that no listed key signed.
pub(crate) type Found = Result<Option<Signer>, LookupError>;

/// One valid signature is enough, whatever else failed. Without one, any failure is the result.
pub(super) async fn first_signer(searches: impl Stream<Item = Found>) -> Found {
    let (mut searches, mut outcome) = (pin!(searches), Ok(None));
    while let Some(found) = searches.next().await {
        if matches!(found, Ok(Some(_))) {
            return found;
        }
        outcome = outcome.and(found);
    }
    outcome
}

/// Examines the last candidates of a list, to which cosign appends, a few at a time.
pub(super) async fn signer_among<'a, T>(
    candidates: &'a [T],
    examine: impl Fn(&'a T) -> BoxFuture<'a, Found>,
) -> Found {
    let searches: Vec<_> = candidates.iter().rev().take(MAX_CANDIDATES).map(examine).collect();
    match first_signer(stream::iter(searches).buffer_unordered(CANDIDATES_AT_ONCE)).await? {
        None if candidates.len() > MAX_CANDIDATES => {
            Err(LookupError::TooMany(MAX_CANDIDATES, "signatures to examine"))
        }
        signer => Ok(signer),
    }
}
