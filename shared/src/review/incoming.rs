//! The AdmissionReview around a request.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use crate::macro_support::{Fields, object};

/// Like a [`view!`](crate::view!), which cannot be generic.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Incoming<R> {
    pub(crate) api_version: Option<String>,
    pub(crate) kind: Option<String>,
    pub(crate) request: Option<R>,
}

impl<R> Default for Incoming<R> {
    fn default() -> Self {
        Self { api_version: None, kind: None, request: None }
    }
}

impl<R: DeserializeOwned> Fields for Incoming<R> {
    fn read<'de, D: Deserializer<'de>>(fields: D) -> Result<Self, D::Error> {
        Self::deserialize(fields)
    }
}

impl<R: DeserializeOwned> Incoming<R> {
    pub(super) fn parse(json: &str) -> serde_json::Result<Self> {
        let mut input = serde_json::Deserializer::from_str(json);
        let incoming = object(&mut input)?;
        input.end().map(|()| incoming)
    }
}
