//! Mutation: edit a copy of the object as it was received, and answer with the difference.
//!
//! Nothing passes through a typed model, so a field that Ravelin has never heard of survives.

mod diff;
mod edit;
#[cfg(feature = "unstable")]
mod pod;
#[cfg(feature = "unstable")]
pub mod strategic;
mod without;

pub use json_patch::Patch;
use serde::de::{DeserializeOwned, DeserializeSeed};
use serde_json::Value;

use crate::{Request, Status, Verdict};
pub use edit::{Edit, WrongShape};
#[cfg(feature = "unstable")]
pub use pod::{MountClash, check_mounts, items, named, text};
use without::Without;
unstable_use!(diff::diff);
unstable_use!(edit::set_variables);

/// An answer that may also change the object. A denial's patch is not sent.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Mutation {
    /// Whether the request goes on, with its warnings and annotations.
    pub verdict: Verdict,
    /// What it changes. [`Draft::finish`] makes it.
    pub patch: Patch,
}

/// Changes nothing.
impl From<Verdict> for Mutation {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, patch: Patch::default() }
    }
}

/// A request's object, open for editing.
#[derive(Clone, Debug)]
pub struct Draft {
    received: Value,
    /// The copy to change, with [`Edit`] or by hand.
    pub object: Value,
}

impl Draft {
    /// Fails with a 400 unless the request holds a JSON object.
    ///
    /// The copy lacks `metadata.managedFields`, which can be half of a pod. The patch leaves that
    /// field as it is.
    pub fn of(request: &Request) -> Result<Self, Status> {
        let mut json =
            request.object.as_ref().map(|raw| serde_json::Deserializer::from_str(raw.get()));
        match json.as_mut().map(|json| Without(&["metadata", "managedFields"]).deserialize(json)) {
            Some(Ok(received)) => Ok(Self { object: received.clone(), received }),
            _ => Self::with_every_field(request),
        }
    }

    /// Like [`of`](Self::of), with every field, for an object that is passed on.
    #[cfg(feature = "unstable")]
    pub fn whole(request: &Request) -> Result<Self, Status> {
        Self::with_every_field(request)
    }

    fn with_every_field(request: &Request) -> Result<Self, Status> {
        let received = request.object.as_ref().and_then(|raw| serde_json::from_str(raw.get()).ok());
        let received = received.filter(Value::is_object);
        let received = received.ok_or_else(|| Status::new(400, "the review holds no object"))?;
        Ok(Self { object: received.clone(), received })
    }

    /// The copy as it now stands, through a [`view!`](crate::view!).
    pub fn view<T: DeserializeOwned>(&self) -> Result<T, WrongShape> {
        // Only an error pays for tracking the path. serde's own message would quote the object.
        T::deserialize(&self.object).or_else(|_| {
            serde_path_to_error::deserialize(&self.object)
                .map_err(|error| WrongShape(error.path().to_string()))
        })
    }

    /// `verdict`, with a patch of whatever was changed.
    pub fn finish(&self, verdict: Verdict) -> Mutation {
        Mutation { verdict, patch: diff(&self.received, &self.object) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lean(object: Value) -> Result<Draft, Status> {
        let request = serde_json::from_str(&json!({"object": object}).to_string()).unwrap();
        Draft::of(&request)
    }

    #[test]
    fn managed_fields_stay_out_of_the_copy_and_of_the_patch() {
        let spec = json!({"managedFields": 1, "metadata": {"managedFields": 2}});
        let metadata = json!({"managedFields": [{"manager": "kubectl"}], "name": "web"});
        let mut draft = lean(json!({"metadata": metadata, "spec": spec})).unwrap();
        assert_eq!(draft.object, json!({"metadata": {"name": "web"}, "spec": spec}));

        draft.object["metadata"] = json!({"name": "db"});
        let patch = [json!({"op": "replace", "path": "/metadata/name", "value": "db"})];
        assert_eq!(json!(draft.finish(Verdict::allow()).patch), json!(patch));
    }

    #[test]
    fn an_object_without_a_map_for_metadata_is_read_whole() {
        for object in [json!({}), json!({"metadata": null}), json!({"metadata": [1]})] {
            assert_eq!(lean(object.clone()).unwrap().object, object);
        }
        for other in [json!(null), json!([])] {
            assert_eq!(lean(other).unwrap_err().message, "the review holds no object");
        }
    }
}
