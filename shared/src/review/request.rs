//! What an apiserver asks.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::Failure;

crate::view! {
    /// The `request` of an AdmissionReview. Objects stay raw: read them through a [`view!`].
    ///
    /// [`view!`]: crate::view!
    #[non_exhaustive]
    pub struct Request {
        /// Identifies this call, not the object. It changes on reinvocation.
        pub uid: String,
        /// The kind of `object`, which a subresource may change: `Scale`, `Eviction`.
        pub kind: GroupVersionKind,
        /// The resource, in the version that the registration asked for.
        pub resource: GroupVersionResource,
        /// The subresource, or empty.
        pub sub_resource: String,
        /// The kind of the user's request, before any conversion.
        pub request_kind: Option<GroupVersionKind>,
        /// The resource of the user's request, before any conversion.
        pub request_resource: Option<GroupVersionResource>,
        /// The subresource of the user's request, before any conversion, or empty.
        pub request_sub_resource: String,
        /// Empty under `generateName` at the mutating stage, and for collection deletes.
        pub name: String,
        /// Empty for cluster-scoped objects, except that a namespace has its own name here.
        pub namespace: String,
        /// What is being done.
        pub operation: Operation,
        /// Who the apiserver says is doing it.
        pub user_info: UserInfo,
        /// The object as it would be stored. Absent on DELETE.
        pub object: Option<Box<RawValue>>,
        /// The stored object, on UPDATE and DELETE.
        pub old_object: Option<Box<RawValue>>,
        /// Whether nothing will be stored, so that nothing may be written.
        pub dry_run: bool,
        /// The operation's options, such as `DeleteOptions`.
        pub options: Option<Box<RawValue>>,
        /// Takes the place of `object`, for an endpoint that has it read in one pass.
        #[serde(skip)]
        pub(crate) viewed: AssertUnwindSafe<Option<Arc<dyn Any + Send + Sync>>>,
    }

    /// A type of object.
    #[derive(Clone, PartialEq)]
    pub struct GroupVersionKind {
        /// Empty for the core group.
        pub group: String,
        /// Such as `v1`.
        pub version: String,
        /// Such as `Pod`.
        pub kind: String,
    }

    /// A collection in the API.
    #[derive(Clone, PartialEq)]
    pub struct GroupVersionResource {
        /// Empty for the core group.
        pub group: String,
        /// Such as `v1`.
        pub version: String,
        /// Such as `pods`.
        pub resource: String,
    }

    /// The user behind a request.
    #[non_exhaustive]
    pub struct UserInfo {
        /// The name that authentication gave.
        pub username: String,
        /// What tells this user from an earlier one of the same name, or empty.
        pub uid: String,
        /// The user's groups.
        pub groups: Vec<String>,
        /// Whatever else authentication gave.
        pub extra: BTreeMap<String, Option<Vec<String>>>,
    }
}

impl Request {
    /// The object, through the view `T`.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        // serde's own message may quote the object.
        let object = self.object.as_ref().and_then(|raw| serde_json::from_str(raw.get()).ok());
        object.ok_or_else(|| {
            Failure::new("the review's object is missing or has an unexpected shape")
        })
    }

    /// The object, if it was read into the view of [`Webhook::one_pass`](crate::Webhook::one_pass).
    #[cfg(any(test, feature = "unstable"))]
    pub fn viewed<V: Any + Send + Sync>(&self) -> Option<Arc<V>> {
        self.viewed.0.clone()?.downcast().ok()
    }

    /// The request's name, or else the object's, which a collection's deletion leaves out of the
    /// request, or else its `generateName`.
    #[cfg(feature = "unstable")]
    pub fn object_name(&self) -> String {
        crate::view! {
            struct Object {
                metadata: Names,
            }

            struct Names {
                name: String,
                generate_name: String,
            }
        }
        if !self.name.is_empty() {
            return self.name.clone();
        }
        let object = self.object.as_ref().or(self.old_object.as_ref());
        let object = object.and_then(|raw| serde_json::from_str::<Object>(raw.get()).ok());
        let Names { name, generate_name } = object.unwrap_or_default().metadata;
        if name.is_empty() { generate_name } else { name }
    }

    /// Whether this creates a pod, rather than a subresource of one or anything else.
    pub fn creates_pod(&self) -> bool {
        self.operation == Operation::Create
            && (&*self.resource.group, &*self.resource.resource) == ("", "pods")
            && self.sub_resource.is_empty()
    }
}

/// What a request does. A PATCH arrives as [`Update`](Self::Update).
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs, reason = "the names are the API's")]
#[non_exhaustive]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
    #[default]
    #[serde(other)]
    Unknown,
}

impl Operation {
    /// The name in a review or a rule.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
            Self::Unknown => "UNKNOWN",
        }
    }
}
