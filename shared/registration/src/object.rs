//! A webhook configuration of either stage.

use std::fmt;
use std::time::{Duration, SystemTime};

use k8s_openapi::api::admissionregistration::v1::MutatingWebhook;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use shared::description::Stage;
use shared::matching::rules_meet;

pub(crate) const API_VERSION: &str = "admissionregistration.k8s.io/v1";
const OWNER_LABEL: (&str, &str) = ("app.kubernetes.io/managed-by", "ravelin");
const NAME_PREFIX: &str = "ravelin-";
/// Follows `NAME_PREFIX` in the name of a probe's temporary hook.
pub(crate) const PROBE_PREFIX: &str = "probe-";
/// Holds the digest of the settings from which an object was registered.
pub(crate) const SETTINGS_ANNOTATION: &str = "ravelin/settings";

/// A validating entry is a mutating one without `reinvocationPolicy`, so one type reads both.
pub(crate) type Entry = MutatingWebhook;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WebhookConfiguration {
    /// Like `kind`, missing from the items of a list.
    #[serde(default)]
    pub(crate) api_version: String,
    #[serde(default)]
    pub(crate) kind: String,
    pub(crate) metadata: ObjectMeta,
    #[serde(default)]
    pub(crate) webhooks: Vec<Entry>,
}

pub(crate) fn kind_of(stage: Stage) -> &'static str {
    match stage {
        Stage::Mutating => "MutatingWebhookConfiguration",
        Stage::Validating => "ValidatingWebhookConfiguration",
    }
}

/// Whether some request meets a rule of each entry.
pub(crate) fn share_a_rule(a: &Entry, b: &Entry) -> bool {
    a.rules.iter().flatten().any(|a| b.rules.iter().flatten().any(|b| rules_meet(a, b)))
}

impl WebhookConfiguration {
    /// An object of ours, named `ravelin-<suffix>`.
    pub(crate) fn new(kind: &str, suffix: &str, webhooks: Vec<Entry>) -> Self {
        let metadata = ObjectMeta {
            name: Some(format!("{NAME_PREFIX}{suffix}")),
            labels: Some([(OWNER_LABEL.0.to_owned(), OWNER_LABEL.1.to_owned())].into()),
            ..Default::default()
        };
        Self { api_version: API_VERSION.to_owned(), kind: kind.to_owned(), metadata, webhooks }
    }

    pub(crate) fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    /// The endpoint that an object of ours registers.
    pub(crate) fn endpoint(&self) -> &str {
        self.name().strip_prefix(NAME_PREFIX).unwrap_or_default()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.kind == other.kind && self.name() == other.name()
    }

    pub(crate) fn is_ours(&self) -> bool {
        let owner = self.metadata.labels.as_ref().and_then(|labels| labels.get(OWNER_LABEL.0));
        owner.is_some_and(|owner| owner == OWNER_LABEL.1) && self.name().starts_with(NAME_PREFIX)
    }

    pub(crate) fn is_probe(&self) -> bool {
        self.is_ours() && self.endpoint().starts_with(PROBE_PREFIX)
    }

    /// Whether it registers an endpoint of ours.
    pub(crate) fn is_registration(&self) -> bool {
        self.is_ours() && !self.is_probe()
    }

    pub(crate) fn is_mutating(&self) -> bool {
        self.kind == kind_of(Stage::Mutating)
    }

    /// The time since it was created.
    pub(crate) fn age(&self) -> Option<Duration> {
        SystemTime::from(self.metadata.creation_timestamp.as_ref()?.0).elapsed().ok()
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    pub(crate) fn set_annotation(&mut self, key: &str, value: Option<String>) {
        let mut annotations = self.metadata.annotations.take().unwrap_or_default();
        match value {
            Some(value) => annotations.insert(key.to_owned(), value),
            None => annotations.remove(key),
        };
        self.metadata.annotations = (!annotations.is_empty()).then_some(annotations);
    }

    /// This object as an update of `current`, whose labels, annotations and version it keeps.
    pub(crate) fn replacing(&self, current: Option<&Self>) -> Self {
        let metadata = current.map_or(&self.metadata, |current| &current.metadata).clone();
        let mut next = Self { metadata, ..self.clone() };
        next.set_annotation(
            SETTINGS_ANNOTATION,
            self.annotation(SETTINGS_ANNOTATION).map(Into::into),
        );
        next
    }

    /// This object without the metadata that an apiserver gave it.
    pub(crate) fn as_new(&self) -> Self {
        let ObjectMeta { name, labels, annotations, .. } = self.metadata.clone();
        let metadata = ObjectMeta { name, labels, annotations, ..Default::default() };
        Self { metadata, ..self.clone() }
    }

    /// Where its first entry calls, token included.
    pub(crate) fn address(&self) -> String {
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

/// As kubectl names it.
impl fmt::Display for WebhookConfiguration {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.kind.to_lowercase(), self.name())
    }
}
