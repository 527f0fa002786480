//! The names that an apiserver gives an expression.

use serde_json::value::RawValue;
use shared::Request;
use shared::review::Attributes;

use crate::value::Value;

/// One of the names in [`Inputs`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "documented on Inputs")]
pub enum Input {
    Object,
    OldObject,
    Request,
    NamespaceObject,
    Params,
}

/// What expressions read. Whatever a request does not have is null.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// The object as it would be stored.
    pub object: Value,
    /// The stored object.
    pub old_object: Value,
    /// The request, without its uid and objects.
    pub request: Value,
    /// The object's namespace.
    pub namespace_object: Value,
    /// The policy's param.
    pub params: Value,
}

impl Inputs {
    /// The inputs of `request`, with `object` for its object, which a mutator may have changed.
    pub fn of(request: &Request, object: Option<&RawValue>) -> Self {
        let read = |raw: Option<&RawValue>| {
            let value = raw.map_or(Ok(Value::Null), |raw| serde_json::from_str(raw.get()));
            value.unwrap_or(Value::Unknown(Value::UNREADABLE))
        };
        let attributes = serde_json::to_value(Attributes::of(request)).unwrap_or_default();
        Self {
            object: read(object),
            old_object: read(request.old_object.as_deref()),
            request: (&attributes).into(),
            ..Self::default()
        }
    }

    /// What match conditions see: the converted kind but the user's own resource, and no namespace.
    pub fn for_conditions(&self) -> Self {
        let original = self.request.field("requestResource").cloned();
        let request = original.map(|resource| self.request.with_field("resource", resource));
        let request = request.unwrap_or_else(|| self.request.clone());
        Self { request, namespace_object: Value::Null, ..self.clone() }
    }

    pub(crate) fn get(&self, input: Input) -> &Value {
        match input {
            Input::Object => &self.object,
            Input::OldObject => &self.old_object,
            Input::Request => &self.request,
            Input::NamespaceObject => &self.namespace_object,
            Input::Params => &self.params,
        }
    }
}

impl Input {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "object" => Self::Object,
            "oldObject" => Self::OldObject,
            "request" => Self::Request,
            "namespaceObject" => Self::NamespaceObject,
            "params" => Self::Params,
            _ => return None,
        })
    }

    /// The fields that an apiserver declares under `path`, or `None` where it allows any.
    pub(crate) fn declared_fields(self, path: &[&str]) -> Option<&'static str> {
        Some(match (self, path) {
            (Self::Request, []) => {
                "kind resource subResource requestKind requestResource requestSubResource name \
                 namespace operation userInfo dryRun options"
            }
            (Self::Request, ["kind" | "requestKind"]) => "group version kind",
            (Self::Request, ["resource" | "requestResource"]) => "group version resource",
            (Self::Request, ["userInfo"]) => "username uid groups extra",
            (Self::NamespaceObject, []) => "metadata spec status",
            (Self::NamespaceObject, ["metadata"]) => {
                "name generateName namespace labels annotations UID creationTimestamp generation \
                 deletionGracePeriodSeconds deletionTimestamp resourceVersion finalizers"
            }
            (Self::NamespaceObject, ["spec"]) => "finalizers",
            (Self::NamespaceObject, ["status"]) => "conditions phase",
            _ => return None,
        })
    }
}
