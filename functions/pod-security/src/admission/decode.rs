//! Reads a review's objects, and fails in upstream's words.

use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use shared::cluster::Resource;
use shared::review::ObjectView;
use shared::view::Metadata;
use shared::{Request, workload};

use crate::pod::Pod;

/// The kinds that upstream can decode besides workloads, by `apiVersion`. One of these in the wrong
/// place gets another message than an unknown kind.
const OTHER_KINDS: [(&str, &[&str]); 2] = [
    (
        "v1",
        &[
            "Binding",
            "ComponentStatus",
            "ConfigMap",
            "Endpoints",
            "Event",
            "LimitRange",
            "Namespace",
            "Node",
            "PersistentVolume",
            "PersistentVolumeClaim",
            "PodAttachOptions",
            "PodExecOptions",
            "PodLogOptions",
            "PodPortForwardOptions",
            "PodProxyOptions",
            "ResourceQuota",
            "Secret",
            "Service",
            "ServiceAccount",
        ],
    ),
    ("apps/v1", &["ControllerRevision"]),
];

shared::view! {
    pub(super) struct Namespace {
        api_version: String,
        kind: String,
        pub(super) metadata: Metadata,
    }

    /// Every place where a workload keeps its template.
    struct Workload {
        api_version: String,
        kind: String,
        template: Pod,
        spec: WorkloadSpec,
    }

    struct WorkloadSpec {
        template: Option<Pod>,
        job_template: JobTemplate,
    }

    struct JobTemplate {
        spec: JobSpec,
    }

    struct JobSpec {
        template: Pod,
    }
}

/// Upstream's messages. `qualifier` is what they put before the name of an old object.
#[derive(Debug, thiserror::Error)]
pub(super) enum DecodeError {
    #[error("failed to decode {qualifier}object")]
    Malformed { qualifier: &'static str, source: serde_json::Error },
    #[error("failed to decode {qualifier}object")]
    UnknownKind { qualifier: &'static str, source: UnknownKind },
    #[error("failed to decode {qualifier}{}", .expected.to_lowercase())]
    WrongKind { qualifier: &'static str, expected: &'static str },
    #[error("failed to extract pod template")]
    NoTemplate(#[from] NoTemplate),
}

#[derive(Debug, thiserror::Error)]
#[error("no kind {:?} is registered for version {:?}", .0.kind, .0.api_version)]
pub(super) struct UnknownKind(TypeMeta);

#[derive(Debug, thiserror::Error)]
pub(super) enum NoTemplate {
    #[error("the review has no object")]
    NoObject,
    #[error("unexpected object type: {0}")]
    NotWorkload(TypeMeta),
}

/// An object's type. It displays as Go's `GROUP/VERSION, Kind=KIND`.
#[derive(Debug)]
pub(super) struct TypeMeta {
    api_version: String,
    kind: String,
}

impl ObjectView for Pod {
    const RESOURCE: Resource = Resource::PODS;
}

pub(super) fn pod(request: &Request) -> Result<Arc<Pod>, DecodeError> {
    match request.viewed::<Pod>() {
        Some(pod) => expect_kind(request, &*pod, "Pod", "").map(|()| pod),
        None => expect(request, request.object.as_deref(), "Pod", "").map(Arc::new),
    }
}

pub(super) fn old_pod(request: &Request) -> Result<Pod, DecodeError> {
    expect(request, request.old_object.as_deref(), "Pod", "old ")
}

pub(super) fn namespace(request: &Request) -> Result<Namespace, DecodeError> {
    expect(request, request.object.as_deref(), "Namespace", "")
}

/// The doubled space is upstream's.
pub(super) fn old_namespace(request: &Request) -> Result<Namespace, DecodeError> {
    expect(request, request.old_object.as_deref(), "Namespace", " old ")
}

/// A workload's pod template. Only a ReplicationController can be without one.
pub(super) fn template(request: &Request) -> Result<Option<Pod>, DecodeError> {
    let raw = request.object.as_deref().ok_or(NoTemplate::NoObject)?;
    let workload: Workload = read(raw, "")?;
    let type_meta = known_type(request, &workload, "")?;
    let Workload { template, spec, .. } = workload;
    match type_meta.workload().map(|kind| kind.template) {
        Some(["template"]) => Ok(Some(template)),
        Some(["spec", "template"]) if type_meta.kind == "ReplicationController" => {
            Ok(spec.template)
        }
        Some(["spec", "template"]) => Ok(Some(spec.template.unwrap_or_default())),
        Some(["spec", "jobTemplate", "spec", "template"]) => {
            Ok(Some(spec.job_template.spec.template))
        }
        _ => Err(NoTemplate::NotWorkload(type_meta).into()),
    }
}

fn expect<T: Typed>(
    request: &Request,
    raw: Option<&RawValue>,
    expected: &'static str,
    qualifier: &'static str,
) -> Result<T, DecodeError> {
    let object = read(raw.ok_or(DecodeError::WrongKind { qualifier, expected })?, qualifier)?;
    expect_kind(request, &object, expected, qualifier).map(|()| object)
}

fn expect_kind(
    request: &Request,
    object: &impl Typed,
    expected: &'static str,
    qualifier: &'static str,
) -> Result<(), DecodeError> {
    let is_expected = known_type(request, object, qualifier)?.kind == expected;
    if is_expected { Ok(()) } else { Err(DecodeError::WrongKind { qualifier, expected }) }
}

fn read<T: Typed>(raw: &RawValue, qualifier: &'static str) -> Result<T, DecodeError> {
    serde_json::from_str(raw.get()).map_err(|source| DecodeError::Malformed { qualifier, source })
}

fn known_type(
    request: &Request,
    object: &impl Typed,
    qualifier: &'static str,
) -> Result<TypeMeta, DecodeError> {
    let type_meta = TypeMeta::of(object, request);
    if !type_meta.is_known() {
        return Err(DecodeError::UnknownKind { qualifier, source: UnknownKind(type_meta) });
    }
    Ok(type_meta)
}

impl TypeMeta {
    /// The object's own `apiVersion` and `kind`, or else the request's.
    fn of(object: &impl Typed, request: &Request) -> Self {
        let kind = if object.kind().is_empty() { &request.kind.kind } else { object.kind() };
        let api_version = match (object.api_version(), &*request.kind.group) {
            ("", "") => request.kind.version.clone(),
            ("", group) => format!("{group}/{}", request.kind.version),
            (own, _) => own.to_owned(),
        };
        Self { api_version, kind: kind.to_owned() }
    }

    fn workload(&self) -> Option<&'static workload::Kind> {
        workload::KINDS.iter().find(|it| it.api_version == self.api_version && it.name == self.kind)
    }

    fn is_known(&self) -> bool {
        self.workload().is_some()
            || OTHER_KINDS.iter().any(|(api_version, kinds)| {
                *api_version == self.api_version && kinds.contains(&&*self.kind)
            })
    }
}

impl fmt::Display for TypeMeta {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let no_group = if self.api_version.contains('/') { "" } else { "/" };
        write!(out, "{no_group}{}, Kind={}", self.api_version, self.kind)
    }
}

trait Typed: DeserializeOwned {
    fn api_version(&self) -> &str;
    fn kind(&self) -> &str;
}

macro_rules! typed {
    ($($view:ty),*) => {$(
        impl Typed for $view {
            fn api_version(&self) -> &str {
                &self.api_version
            }

            fn kind(&self) -> &str {
                &self.kind
            }
        }
    )*};
}
typed!(Pod, Namespace, Workload);
