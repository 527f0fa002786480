//! A network that a cloud's controller sets up from annotations on the pod. Nothing else is written.

use serde::de::DeserializeOwned;
use serde_json::Value;
use shared::cluster::{ClusterError, Resource};
use shared::description::Description;
use shared::quote::Quoted;
use shared::view::StringMap;

use crate::conf::Conf;
use crate::network::status::{self, State, StatusEdit};
use crate::network::{Admission, Edits, Plugin, PluginError, PluginFuture, explain_missing_crd};
use crate::objects::{Object, Pod};

/// One network type of this shape.
pub(crate) struct PodAnnotations {
    pub(crate) name: &'static str,
    /// What the pod asks the cloud for.
    pub(crate) annotations: fn(&Conf, &Pod) -> Result<StringMap, PluginError>,
    /// Whether that is written at every update, and not once when the pod is created.
    pub(crate) follows_changes: bool,
    /// The kind of object, named like the pod, in whose status the cloud answers. `None` if it
    /// answers in the pod's annotations.
    pub(crate) answer: Option<Resource>,
    /// The network status, from the pod and from that object's status.
    pub(crate) status: fn(&Pod, &Value) -> Progress,
}

/// `None` leaves the status alone, until the cloud has answered.
pub(crate) type Progress = Result<Option<StatusEdit>, PluginError>;

impl Plugin for PodAnnotations {
    fn name(&self) -> &'static str {
        self.name
    }

    fn describe(&self, description: Description) -> Description {
        self.answer.into_iter().fold(description, |so_far, it| so_far.needs(&["get"], it))
    }

    fn create<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        if self.follows_changes {
            return self.update(admission);
        }
        Box::pin(async {
            let annotations = (self.annotations)(&admission.conf, admission.pod)?;
            Ok(Edits { annotations, ..Edits::default() })
        })
    }

    fn update<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(self.reconcile(admission))
    }
}

impl PodAnnotations {
    async fn reconcile(&self, admission: &Admission<'_>) -> Result<Edits, PluginError> {
        let (pod, mut edits) = (admission.pod, Edits::default());
        if self.follows_changes && pod.metadata.is_terminating() {
            return Ok(edits);
        }
        if !status::is_present(pod) {
            return Ok(Edits::mark(State::Waiting));
        }
        if self.follows_changes {
            edits.annotations = (self.annotations)(&admission.conf, pod)?;
        }
        let mut answer = Object::default();
        if let Some(resource) = self.answer {
            match admission.context.get(resource, admission.namespace(), &pod.metadata.name).await {
                Ok(object) => answer = object,
                Err(error) => edits.warning = warning(resource, &pod.metadata.name, error),
            }
        }
        Ok(Edits { status: (self.status)(pod, &answer.status)?, ..edits })
    }
}

/// As upstream, a failed lookup refuses nothing. An object that the cloud has yet to make is normal.
fn warning(resource: Resource, name: &str, error: ClusterError) -> Option<String> {
    // An apiserver names a missing object, and not one of a kind that it does not have.
    let is_awaited = error.is_not_found() && error.to_string().contains(&Quoted(name).to_string());
    (!is_awaited).then(|| {
        format!("the network status was not updated: {}", explain_missing_crd(resource)(error))
    })
}

/// An annotation `<prefix><key>` for each `(parameter, key)` whose parameter is given.
pub(crate) fn copied(conf: &Conf, prefix: &str, keys: &[(&str, &str)]) -> StringMap {
    let copy = |(parameter, key): &(&str, &str)| {
        Some((format!("{prefix}{key}"), conf.last(parameter)?.to_owned()))
    };
    keys.iter().filter_map(copy).collect()
}

/// The JSON list in one of the pod's annotations, which may be absent. The message of an error leaves
/// out serde's own, which may quote the pod.
pub(crate) fn parse_list<T: DeserializeOwned>(pod: &Pod, key: &str) -> Result<Vec<T>, String> {
    let text = Some(pod.metadata.annotation(key)).filter(|text| !text.is_empty());
    let items: Option<_> = serde_json::from_str(text.unwrap_or("null")).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        format!(
            "the annotation {key} is not a JSON list of addresses (line {line}, column {column})"
        )
    })?;
    Ok(items.unwrap_or_default())
}
