//! `objectSelector` and `namespaceSelector`, decided as an apiserver decides them.

use std::sync::{Arc, OnceLock};

use serde_json::value::RawValue;

use crate::cluster::ClusterError;
use crate::description::LabelSelector;
use crate::review::Operation;
use crate::selector::{ExpressionExt, NAME_LABEL, expressions, matches};
use crate::view::{StringMap, Strings};
use crate::{Context, Request};

/// The labels that one review is selected by. Each set is read once, when it is first needed.
pub struct RequestLabels<'a> {
    request: &'a Request,
    registered: Option<&'a LabelSelector>,
    object: OnceLock<Labels>,
    old_object: OnceLock<Labels>,
    namespace: Option<Result<Arc<StringMap>, ClusterError>>,
}

enum Labels {
    /// There is no object, or it has no metadata.
    Absent,
    Read(StringMap),
    /// Every selector takes such an object, so that it cannot escape a check.
    Unreadable,
}

impl Labels {
    fn are_selected_by(&self, selector: &LabelSelector) -> bool {
        match self {
            Self::Absent => false,
            Self::Read(labels) => matches(selector, labels),
            Self::Unreadable => true,
        }
    }
}

impl<'a> RequestLabels<'a> {
    /// The labels of `request`. `registered` is the `namespaceSelector` of the entry that the
    /// apiserver called, if that is known: it has matched already, and so needs no lookup.
    pub fn new(request: &'a Request, registered: Option<&'a LabelSelector>) -> Self {
        Self {
            request,
            registered,
            object: OnceLock::new(),
            old_object: OnceLock::new(),
            namespace: None,
        }
    }

    /// Takes the labels of an object that a patch has changed.
    pub fn replace_object(&mut self, object: &RawValue) {
        self.object = labels_of(Some(object)).into();
    }

    /// Whether the new or the old object is selected. One without metadata never is.
    pub fn object_matches(&self, selector: &LabelSelector) -> bool {
        let old = || self.old_object.get_or_init(|| labels_of(self.request.old_object.as_deref()));
        expressions(selector).next().is_none()
            || self.object().are_selected_by(selector)
            || old().are_selected_by(selector)
    }

    /// Whether the namespace is selected, if the review itself shows that.
    fn namespace_matches_without_lookup(&self, selector: &LabelSelector) -> Option<bool> {
        let Request { resource, sub_resource, operation, namespace, .. } = self.request;
        let is_namespace = resource.resource == "namespaces";
        if namespace.is_empty() && !is_namespace {
            return Some(true);
        }
        // The stored namespace is about to be outdated, or is not there yet.
        if is_namespace
            && sub_resource.is_empty()
            && matches!(operation, Operation::Create | Operation::Update)
        {
            return Some(match self.object() {
                Labels::Absent => matches(selector, &StringMap::new()),
                labels => labels.are_selected_by(selector),
            });
        }
        if expressions(selector).any(|r| r.key() == NAME_LABEL && !r.admits(Some(namespace))) {
            return Some(false);
        }
        (self.registered == Some(selector) || !needs_namespace_lookup(selector)).then_some(true)
    }

    /// Whether the namespace is selected. A failed lookup is remembered like any other.
    pub async fn namespace_matches(
        &mut self,
        selector: &LabelSelector,
        context: &Context<'_>,
    ) -> Result<bool, ClusterError> {
        if let Some(is_selected) = self.namespace_matches_without_lookup(selector) {
            return Ok(is_selected);
        }
        let labels = match self.namespace.take() {
            Some(known) => known,
            None => context.namespace_labels(&self.request.namespace).await,
        };
        self.namespace.insert(labels).clone().map(|labels| matches(selector, &labels))
    }

    fn object(&self) -> &Labels {
        self.object.get_or_init(|| labels_of(self.request.object.as_deref()))
    }
}

/// Whether a `namespaceSelector` asks for more than the namespace's name, which a review has.
pub fn needs_namespace_lookup(selector: &LabelSelector) -> bool {
    expressions(selector).any(|wanted| wanted.key() != NAME_LABEL)
}

/// Reads the labels alone. If other metadata had to be well-formed too, a patch that broke an
/// annotation would hide the object from every later `objectSelector`.
fn labels_of(object: Option<&RawValue>) -> Labels {
    crate::view! {
        struct Object {
            metadata: Option<LabelsOnly>,
        }

        struct LabelsOnly {
            labels: Strings,
        }
    }
    match object.map(|object| serde_json::from_str(object.get())) {
        Some(Ok(Object { metadata: Some(metadata) })) => Labels::Read(metadata.labels.0),
        Some(Ok(_)) | None => Labels::Absent,
        Some(Err(_)) => Labels::Unreadable,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_is_selected_although_its_other_metadata_is_malformed() {
        let metadata = json!({"labels": {"team": "a"}, "annotations": {"count": 1}});
        let request = json!({"object": {"metadata": metadata}}).to_string();
        let request = serde_json::from_str(&request).unwrap();
        let selector = serde_json::from_value(json!({"matchLabels": {"team": "a"}})).unwrap();
        assert!(RequestLabels::new(&request, None).object_matches(&selector));
    }
}
