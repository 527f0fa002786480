//! Narrow, read-only views of JSON, read the way an apiserver reads it.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::{Value, json};

/// Labels or annotations.
pub type StringMap = BTreeMap<String, String>;

/// Declares structs that read a few camelCase fields of a JSON object.
///
/// Unlike with a plain `#[derive(Deserialize)]`, `null` means absent, an absent field takes its
/// default, and an array is not accepted in place of the object. `#[serde(..)]` attributes work.
///
/// ```
/// shared::view! {
///     struct Spec {
///         host_network: bool,
///     }
/// }
///
/// let spec: Spec = serde_json::from_str(r#"{"hostNetwork": null, "other": 1}"#).unwrap();
/// assert!(!spec.host_network);
/// assert!(serde_json::from_str::<Spec>("[true]").is_err());
/// ```
#[macro_export]
macro_rules! view {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty),* $(,)?
        }
    )+) => {$(
        #[derive(Debug, Default, ::serde::Deserialize)]
        #[serde(remote = "Self", default, rename_all = "camelCase")]
        $(#[$attribute])*
        $visibility struct $name {$(
            #[serde(deserialize_with = "::shared::macro_support::null_as_default")]
            $(#[$field_attribute])*
            $field_visibility $field: $type,
        )*}

        impl $crate::macro_support::Fields for $name {
            fn read<'de, D: ::serde::Deserializer<'de>>(fields: D) -> Result<Self, D::Error> {
                // The inherent function that `remote = "Self"` derives, not the trait's.
                Self::deserialize(fields)
            }
        }

        impl<'de> ::serde::Deserialize<'de> for $name {
            fn deserialize<D: ::serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                $crate::macro_support::object(input)
            }
        }
    )+};
}

crate::view! {
    /// The parts of `metadata` that decisions rest on.
    #[non_exhaustive]
    pub struct Metadata {
        /// Empty at the mutating stage for an object with `generateName`.
        pub name: String,
        /// Empty for a cluster-scoped object. In a review, rely on the request's instead.
        pub namespace: String,
        /// Empty until the mutating stage of its creation is over.
        pub uid: String,
        /// The stored version. A patch that names it conflicts if the object has changed since.
        pub resource_version: String,
        /// The object's labels.
        pub labels: Strings,
        /// The object's annotations.
        pub annotations: Strings,
        /// The object's owners.
        pub owner_references: Vec<OwnerReference>,
        /// The keys that must all be removed before a deletion ends.
        pub finalizers: Vec<String>,
        /// Set, in RFC 3339, once the object's deletion has been requested.
        pub deletion_timestamp: Option<String>,
    }

    #[derive(PartialEq)]
    struct OwnerFields {
        api_version: String,
        kind: String,
        name: String,
        uid: String,
        controller: Option<bool>,
        block_owner_deletion: Option<bool>,
    }
}

impl Metadata {
    /// The first owner that is marked as the controller.
    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller)
    }
}

#[cfg(feature = "unstable")]
impl Metadata {
    /// The label's value, which is empty if there is no such label.
    pub fn label(&self, key: &str) -> &str {
        self.labels.get(key).map_or("", String::as_str)
    }

    /// The annotation's value, which is empty if there is no such annotation.
    pub fn annotation(&self, key: &str) -> &str {
        self.annotations.get(key).map_or("", String::as_str)
    }

    /// Whether the object is being deleted.
    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// The item of `ownerReferences` that makes this object, of this kind, another's controller.
    pub fn controller_reference(&self, api_version: &str, kind: &str) -> Value {
        json!({
            "apiVersion": api_version,
            "kind": kind,
            "name": self.name,
            "uid": self.uid,
            "controller": true,
            "blockOwnerDeletion": true,
        })
    }
}

/// One owner of an object.
#[derive(Debug, Default, PartialEq, serde::Deserialize)]
#[serde(from = "OwnerFields")]
#[non_exhaustive]
pub struct OwnerReference {
    /// The owner's uid.
    pub uid: String,
    /// Whether this is the managing owner.
    pub controller: bool,
    /// The fields besides `uid`, if any is set. Inline, they would triple the memory that a forged
    /// list of `{}` takes.
    rest: Option<Box<OwnerFields>>,
}

impl OwnerReference {
    /// Reads one owner. Every [`view!`](crate::view!) has such a function beside the trait's.
    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        <Self as Deserialize>::deserialize(input)
    }
}

#[cfg(feature = "unstable")]
impl OwnerReference {
    /// The owner's group and version, such as `apps/v1`.
    pub fn api_version(&self) -> &str {
        self.rest.as_ref().map_or("", |rest| &rest.api_version)
    }

    /// The owner's kind.
    pub fn kind(&self) -> &str {
        self.rest.as_ref().map_or("", |rest| &rest.kind)
    }

    /// The owner's name.
    pub fn name(&self) -> &str {
        self.rest.as_ref().map_or("", |rest| &rest.name)
    }

    /// The reference as an apiserver wrote it, for copying to another object.
    pub fn to_value(&self) -> Value {
        let mut value = json!({
            "apiVersion": self.api_version(),
            "kind": self.kind(),
            "name": self.name(),
            "uid": self.uid,
        });
        if let Some(controller) = self.rest.as_ref().and_then(|rest| rest.controller) {
            value["controller"] = controller.into();
        }
        if let Some(blocks) = self.rest.as_ref().and_then(|rest| rest.block_owner_deletion) {
            value["blockOwnerDeletion"] = blocks.into();
        }
        value
    }
}

impl From<OwnerFields> for OwnerReference {
    fn from(mut fields: OwnerFields) -> Self {
        Self {
            uid: std::mem::take(&mut fields.uid),
            controller: fields.controller.unwrap_or(false),
            rest: (fields != OwnerFields::default()).then(|| Box::new(fields)),
        }
    }
}

/// A [`StringMap`] in which a `null` value reads as the empty string, as it does in Go.
#[derive(Debug, Default)]
pub struct Strings(pub StringMap);

impl<'de> Deserialize<'de> for Strings {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(StringsVisitor)
    }
}

struct StringsVisitor;

impl<'de> Visitor<'de> for StringsVisitor {
    type Value = Strings;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Strings, A::Error> {
        let mut strings = StringMap::new();
        while let Some((key, value)) = entries.next_entry::<_, Option<String>>()? {
            strings.insert(key, value.unwrap_or_default());
        }
        Ok(Strings(strings))
    }
}

impl std::ops::Deref for Strings {
    type Target = StringMap;

    fn deref(&self) -> &StringMap {
        &self.0
    }
}

#[cfg(all(test, feature = "unstable"))]
mod tests {
    use super::*;

    #[test]
    fn an_owner_is_copied_with_exactly_the_flags_that_it_had() {
        for flags in [
            json!({}),
            json!({"controller": false}),
            json!({"blockOwnerDeletion": false}),
            json!({"controller": true, "blockOwnerDeletion": true}),
        ] {
            let mut written = json!({"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "1"});
            written.as_object_mut().unwrap().extend(flags.as_object().unwrap().clone());
            let owner = OwnerReference::deserialize(&written).unwrap();
            assert_eq!(owner.controller, flags["controller"] == true);
            assert_eq!(owner.to_value(), written);
        }
    }

    #[test]
    fn null_reads_as_absent_in_metadata() {
        let metadata: Metadata = serde_json::from_value(json!({
            "namespace": null,
            "resourceVersion": null,
            "finalizers": null,
            "deletionTimestamp": null,
            "ownerReferences": [null, {"kind": null, "controller": null}],
        }))
        .unwrap();
        assert!(!metadata.is_terminating());
        assert_eq!(metadata.owner_references, [OwnerReference::default(), Default::default()]);
    }
}
