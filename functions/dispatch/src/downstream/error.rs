//! Why a call gave no valid answer.

use shared::quote::Quoted;

use super::review::KIND;
use crate::transport::TransportError;

/// A failed call, which falls to the hook's failure policy. Never print its sources: they may
/// quote a URL or the response.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CallError {
    #[error(
        "a dispatcher cannot convert the object to a version that it takes: run `ravelin register` \
         so that the apiserver does, or list this version in the hook's apiVersions"
    )]
    NeedsConversion,
    #[error("failed to call webhook: {0}")]
    Transport(#[from] TransportError),
    #[error("failed to call webhook: the response is not an AdmissionReview")]
    Undecodable(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("received invalid webhook response: {0}")]
    InvalidResponse(#[from] InvalidResponse),
    #[error("received undecodable patch in webhook response: it is not a JSON Patch")]
    UndecodablePatch(#[source] serde_json::Error),
    #[error("unsupported patch type: it must be JSONPatch")]
    UnsupportedPatchType,
}

/// An AdmissionReview that an apiserver would not accept as a response.
#[derive(Debug, thiserror::Error)]
pub(crate) enum InvalidResponse {
    #[error("webhook response was absent")]
    Absent,
    #[error("expected response.uid={}, got another", Quoted(.expected))]
    WrongUid { expected: String },
    #[error("expected webhook response of {expected_version}, Kind={KIND}")]
    WrongType { expected_version: &'static str },
    #[error("validating webhook may not return response.patch")]
    PatchFromValidator,
    #[error("validating webhook may not return response.patchType")]
    PatchTypeFromValidator,
    #[error("webhook returned response.patch but not response.patchType")]
    PatchWithoutType,
    #[error("webhook returned response.patchType but not response.patch")]
    TypeWithoutPatch,
    #[error("webhook returned an empty response.patchType")]
    EmptyPatchType,
}

impl CallError {
    /// The `code` label of the call's metrics.
    pub(crate) fn code(&self) -> u16 {
        match self {
            Self::Transport(
                TransportError::Status(code) | TransportError::ProxyStatus { code, .. },
            ) => *code,
            _ => 503,
        }
    }
}
