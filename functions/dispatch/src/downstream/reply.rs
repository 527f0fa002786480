//! Verifies a downstream's response as an apiserver does.

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::StatusDetails;
use serde_json::{Map, Value};
use shared::Status;
use shared::description::Stage;
use shared::quote::Quoted;
use shared::view::{StringMap, Strings};

use super::error::{CallError, InvalidResponse};
use super::review::{KIND, V1};
use crate::hook::Downstream;

/// A valid response.
#[derive(Debug, Default)]
pub(crate) struct Reply {
    /// The refusal, as the user would get it from an apiserver.
    pub(crate) denial: Option<Status>,
    pub(crate) warnings: Vec<String>,
    pub(crate) annotations: StringMap,
    pub(crate) patch: Vec<Map<String, Value>>,
}

shared::view! {
    struct Review {
        api_version: String,
        kind: String,
        response: Option<Response>,
    }

    struct Response {
        uid: String,
        allowed: bool,
        status: Refusal,
        patch: Option<Patch>,
        patch_type: Option<String>,
        warnings: Vec<Option<String>>,
        audit_annotations: Strings,
    }

    struct Refusal {
        code: i32,
        reason: String,
        message: String,
        details: Option<Box<StatusDetails>>,
    }
}

/// Go reads bytes in either form, and kube-rs writes the second.
#[derive(Debug, serde::Deserialize)]
#[serde(untagged)]
enum Patch {
    Base64(String),
    Numbers(Vec<u8>),
}

impl Reply {
    pub(super) fn no_dry_run(hook: &str) -> Self {
        let message = format!("admission webhook {} does not support dry run", Quoted(hook));
        Self { denial: Some(Status::new(400, message)), ..Self::default() }
    }
}

/// Many webhooks send the request back. Beyond that, only a patch is large.
pub(super) fn max_bytes(stage: Stage, review_bytes: usize) -> usize {
    review_bytes + if stage == Stage::Mutating { 4 << 20 } else { 1 << 20 }
}

pub(super) fn verify(hook: &Downstream, uid: &str, body: &[u8]) -> Result<Reply, CallError> {
    let review: Review =
        serde_json::from_slice(body).map_err(|error| CallError::Undecodable(error.into()))?;
    let mut response = review.response.ok_or(InvalidResponse::Absent)?;
    let patch = match response.patch.take() {
        Some(Patch::Base64(text)) => BASE64_STANDARD
            .decode(text.replace(['\r', '\n'], ""))
            .map_err(|error| CallError::Undecodable(error.into()))?,
        Some(Patch::Numbers(bytes)) => bytes,
        None => Vec::new(),
    };

    let is_v1 = hook.review_version == V1;
    if is_v1 && response.uid != uid {
        return Err(InvalidResponse::WrongUid { expected: uid.to_owned() }.into());
    }
    let is_stated = |stated: &str, wanted| stated == wanted || (!is_v1 && stated.is_empty());
    if !is_stated(&review.api_version, hook.review_version) || !is_stated(&review.kind, KIND) {
        return Err(InvalidResponse::WrongType { expected_version: hook.review_version }.into());
    }
    let patch_type = response.patch_type.as_deref().filter(|_| is_v1);
    if is_v1 {
        check_patch_type(hook.stage, &patch, patch_type)?;
    }

    let is_applied = hook.stage == Stage::Mutating && response.allowed && !patch.is_empty();
    Ok(Reply {
        patch: if is_applied { decode_patch(&patch, patch_type)? } else { Vec::new() },
        denial: (!response.allowed).then(|| response.status.into_status(&hook.name)),
        warnings: response.warnings.into_iter().flatten().collect(),
        annotations: response.audit_annotations.0,
    })
}

fn check_patch_type(
    stage: Stage,
    patch: &[u8],
    patch_type: Option<&str>,
) -> Result<(), InvalidResponse> {
    match (stage, patch, patch_type) {
        (Stage::Validating, [_, ..], _) => Err(InvalidResponse::PatchFromValidator),
        (Stage::Validating, _, Some(_)) => Err(InvalidResponse::PatchTypeFromValidator),
        (_, [_, ..], None) => Err(InvalidResponse::PatchWithoutType),
        (_, [], Some(_)) => Err(InvalidResponse::TypeWithoutPatch),
        (_, _, Some("")) => Err(InvalidResponse::EmptyPatchType),
        _ => Ok(()),
    }
}

fn decode_patch(
    patch: &[u8],
    patch_type: Option<&str>,
) -> Result<Vec<Map<String, Value>>, CallError> {
    // Go writes an empty list of operations as `null`.
    let operations =
        serde_json::from_slice::<Option<Vec<_>>>(patch).map_err(CallError::UndecodablePatch)?;
    let operations = operations.unwrap_or_default();
    if !operations.is_empty() && patch_type.is_some_and(|name| name != "JSONPatch") {
        return Err(CallError::UnsupportedPatchType);
    }
    Ok(operations)
}

impl Refusal {
    fn into_status(self, hook: &str) -> Status {
        let denied = format!("admission webhook {} denied the request", Quoted(hook));
        let message = match [&self.message, &self.reason].into_iter().find(|t| !t.is_empty()) {
            Some(explanation) => format!("{denied}: {explanation}"),
            None => format!("{denied} without explanation"),
        };
        let mut status = Status::new(self.code.clamp(400, 999) as u16, message);
        status.reason = self.reason;
        *status.details_mut() = self.details;
        status
    }
}
