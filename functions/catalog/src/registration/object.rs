//! A webhook configuration of either stage.

use std::fmt;

use k8s_openapi::api::admissionregistration::v1::{MutatingWebhook, WebhookClientConfig};
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use shared::description::Stage;

use crate::ENDPOINTS;

pub(super) const API_VERSION: &str = "admissionregistration.k8s.io/v1";
const OWNER_LABEL: (&str, &str) = ("app.kubernetes.io/managed-by", "ravelin");
const NAME_PREFIX: &str = "ravelin-";

/// A validating entry is a mutating one without `reinvocationPolicy`, so one type reads both.
pub(super) type Entry = MutatingWebhook;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WebhookConfiguration {
    /// Like `kind`, missing from the items of a list.
    #[serde(default)]
    pub(super) api_version: String,
    #[serde(default)]
    pub(super) kind: String,
    pub(super) metadata: ObjectMeta,
    #[serde(default)]
    pub(super) webhooks: Vec<Entry>,
}

pub(super) fn kind_of(stage: Stage) -> &'static str {
    match stage {
        Stage::Mutating => "MutatingWebhookConfiguration",
        Stage::Validating => "ValidatingWebhookConfiguration",
    }
}

impl WebhookConfiguration {
    /// An object of ours, named `ravelin-<suffix>`.
    pub(super) fn new(kind: &str, suffix: &str, webhooks: Vec<Entry>) -> Self {
        let metadata = ObjectMeta {
            name: Some(format!("{NAME_PREFIX}{suffix}")),
            labels: Some([(OWNER_LABEL.0.to_owned(), OWNER_LABEL.1.to_owned())].into()),
            ..Default::default()
        };
        Self { api_version: API_VERSION.to_owned(), kind: kind.to_owned(), metadata, webhooks }
    }

    pub(super) fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    /// The endpoint that an object of ours registers.
    pub(super) fn endpoint(&self) -> &str {
        self.name().strip_prefix(NAME_PREFIX).unwrap_or_default()
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.kind == other.kind && self.name() == other.name()
    }

    pub(super) fn is_ours(&self) -> bool {
        let owner = self.metadata.labels.as_ref().and_then(|labels| labels.get(OWNER_LABEL.0));
        owner.is_some_and(|owner| owner == OWNER_LABEL.1) && self.name().starts_with(NAME_PREFIX)
    }

    /// This object as an update of `current`, whose labels, annotations and version it keeps.
    pub(super) fn replacing(&self, current: Option<&Self>) -> Self {
        let metadata = current.map_or(&self.metadata, |current| &current.metadata).clone();
        Self { metadata, ..self.clone() }
    }

    /// `text` without this object's path tokens. An apiserver quotes whole URLs in its errors.
    pub(super) fn redact(&self, text: &str) -> String {
        self.path_tokens().fold(text.to_owned(), |text, token| text.replace(token, "<token>"))
    }

    pub(super) fn path_tokens(&self) -> impl Iterator<Item = &str> {
        self.webhooks.iter().filter_map(|entry| path_token(&entry.client_config))
    }

    /// Where its first entry calls, token included.
    pub(super) fn address(&self) -> String {
        let Some(Entry { client_config, .. }) = self.webhooks.first() else { return String::new() };
        match &client_config.service {
            Some(service) => {
                let path = service.path.as_deref().unwrap_or_default();
                format!("service {}/{} at {path}", service.namespace, service.name)
            }
            None => client_config.url.clone().unwrap_or_default(),
        }
    }
}

fn path_token(target: &WebhookClientConfig) -> Option<&str> {
    let address = target.url.as_ref().or_else(|| target.service.as_ref()?.path.as_ref())?;
    let (before_token, token) = address.rsplit_once('/')?;
    let (before_cluster, _) = before_token.rsplit_once('/')?;
    let has_token = ENDPOINTS.iter().any(|endpoint| before_cluster.ends_with(endpoint.path));
    (has_token && !token.is_empty()).then_some(token)
}

/// As kubectl names it.
impl fmt::Display for WebhookConfiguration {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.kind.to_lowercase(), self.name())
    }
}
