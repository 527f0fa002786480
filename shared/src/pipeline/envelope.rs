//! Reads the review around a request, and writes the one around its response.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use super::depth::{MAX_DEPTH, is_too_deep};
use crate::quote::Quoted;
use crate::review::{self, Incoming, OnWire, OnePass, Request};
use crate::{Endpoint, Mutation};

const KIND: &str = "AdmissionReview";
const VERSIONS: [&str; 2] = ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"];

/// A request, and the version that its response has to echo.
#[derive(Debug)]
pub(super) struct Review {
    api_version: &'static str,
    pub(super) request: Request,
}

/// Why a body is no review that can be answered.
#[derive(Debug, thiserror::Error)]
pub(super) enum BadReview {
    #[error("unable to decode the request: JSON is nested deeper than {MAX_DEPTH} levels")]
    TooDeep,
    #[error("unable to decode the request: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("unable to decode the request: {0}")]
    NotText(#[from] std::str::Utf8Error),
    #[error("unexpected AdmissionReview kind: apiVersion {}, kind {}", Quoted(.0), Quoted(.1))]
    OtherKind(String, String),
    #[error("the AdmissionReview has no request")]
    NoRequest,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outgoing<'a> {
    kind: &'static str,
    api_version: &'static str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<OnWire<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: &'a BTreeMap<String, String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
}

impl Review {
    pub(super) fn decode(
        body: &[u8],
        endpoint: &Endpoint,
        one_pass: Option<OnePass>,
    ) -> Result<Self, BadReview> {
        if !endpoint.takes_any_depth && is_too_deep(body) {
            return Err(BadReview::TooDeep);
        }
        // Checking the encoding once is quicker than serde_json's checking of each string.
        let Incoming { api_version, kind, request } =
            review::parse(str::from_utf8(body)?, one_pass)?;
        let (api_version, kind) = (api_version.unwrap_or_default(), kind.unwrap_or_default());
        let version = VERSIONS.into_iter().find(|&v| v == api_version || api_version.is_empty());
        match version {
            Some(api_version) if kind == KIND || kind.is_empty() => {
                Ok(Self { api_version, request: request.ok_or(BadReview::NoRequest)? })
            }
            _ => Err(BadReview::OtherKind(api_version, kind)),
        }
    }

    pub(super) fn respond(&self, Mutation { verdict, patch }: &Mutation) -> Vec<u8> {
        let patch = (verdict.denial.is_none() && !patch.is_empty())
            .then(|| BASE64_STANDARD.encode(serde_json::to_vec(patch).expect("a patch is JSON")));
        let response = Response {
            uid: &self.request.uid,
            allowed: verdict.denial.is_none(),
            status: verdict.denial.as_ref().map(|status| status.on_wire()),
            patch_type: patch.is_some().then_some("JSONPatch"),
            patch,
            audit_annotations: &verdict.audit_annotations,
            warnings: &verdict.warnings,
        };
        serde_json::to_vec(&Outgoing { kind: KIND, api_version: self.api_version, response })
            .expect("a response is strings and numbers")
    }
}
